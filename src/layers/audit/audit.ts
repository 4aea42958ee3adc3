import * as Effect from "effect/Effect"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import type { Audit } from "../../services/Audit.ts"
import type { FleetParts } from "../fleet/parts.ts"
import { makeMaintenance } from "./maintenance.ts"
import { makeReader } from "./reader.ts"

/** An agent that retries a blocked step in a loop must not fill the heap during an outage. */
export const MAX_UNWRITTEN_STOPS = 10_000

export const makeAudit = (fleet: FleetParts): Audit["Service"] => {
  const { commitLoop } = fleet
  const { catchUp, ...maintenance } = makeMaintenance(fleet)
  const unwritten = new Set<string>()
  let dropped = 0

  const reportGap = () => {
    const id = newReceiptId()
    let count: number | undefined
    return commitLoop.persist([], (copy) => {
      if (count === undefined) [count, dropped] = [dropped, 0]
      commitLoop.receiptWriter.write(copy, { type: "gap", id, count })
    })
  }

  return {
    ...maintenance,
    ...makeReader(fleet, catchUp, maintenance.state()),
    record: (decision) => commitLoop.request([], (copy) => commitLoop.receiptWriter.write(copy, decision)),
    recordStop: (decision) =>
      Effect.suspend(() => {
        // An outage needs no receipt, unless a commit that allowed the step may have happened after all.
        if (
          decision.reason === "GuardUnavailable" &&
          !commitLoop.isInDoubt &&
          !commitLoop.receiptWriter.isCommitted(decision.id)
        )
          return Effect.void
        if (commitLoop.isInOutage && unwritten.size >= MAX_UNWRITTEN_STOPS)
          return dropped++ === 0 ? reportGap() : Effect.void
        unwritten.add(decision.id)
        return commitLoop.persist([], (copy) => {
          unwritten.delete(decision.id)
          commitLoop.receiptWriter.write(copy, decision)
        })
      }).pipe(Effect.ignore)
  }
}
