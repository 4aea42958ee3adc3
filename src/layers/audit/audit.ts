import * as Effect from "effect/Effect"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import type { Audit } from "../../services/Audit.ts"
import type { Fleet } from "../fleet/fleet.ts"
import { makeCustody } from "./custody.ts"
import { makeReader } from "./reader.ts"

/** A loop that spins on a block must not fill the heap during an outage. */
export const MAX_UNWRITTEN_STOPS = 10_000

export const makeAudit = (fleet: Fleet): Audit["Service"] => {
  const { clerk } = fleet
  const custody = makeCustody(fleet)
  const unwritten = new Set<string>()
  let dropped = 0

  const reportGap = () => {
    const id = newReceiptId()
    let count: number | undefined
    return clerk.tell([], (books) => {
      if (count === undefined) [count, dropped] = [dropped, 0]
      clerk.outbox.write(books, { type: "gap", id, count })
    })
  }

  return {
    ...custody,
    ...makeReader(fleet, custody.state()),
    record: (decision) => clerk.ask([], (books) => clerk.outbox.write(books, decision)),
    recordStop: (decision) =>
      Effect.suspend(() => {
        // Nothing was decided, unless a commit that allowed the step may have happened after all.
        if (decision.reason === "GuardUnavailable" && !clerk.isInDoubt && !clerk.outbox.has(decision.id))
          return Effect.void
        if (clerk.isAway && unwritten.size >= MAX_UNWRITTEN_STOPS) return dropped++ === 0 ? reportGap() : Effect.void
        unwritten.add(decision.id)
        return clerk.tell([], (books) => {
          unwritten.delete(decision.id)
          clerk.outbox.write(books, decision)
        })
      }).pipe(Effect.ignore)
  }
}
