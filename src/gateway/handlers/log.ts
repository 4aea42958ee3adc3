/** Receipts and checkpoints. */
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import { type Key, mayUse } from "../../domain/access/key.ts"
import { failed } from "../../domain/log/errors.ts"
import { EVERY_AGENT, type Receipt } from "../../domain/log/receipt.ts"
import { FleetParts } from "../../layers/fleet/parts.ts"
import { refused } from "../../protocol/problems.ts"
import { Audit } from "../../services/Audit.ts"
import { type Handlers, authorize } from "./handler.ts"

/**
 * How long receipt ids are kept to detect duplicates. A client retries when the gateway is back, perhaps days later.
 */
const REMEMBERED_MILLIS = 7 * 86_400_000

const mayRead = (key: Key, { agent }: Receipt): boolean =>
  key.role !== "agent" || (agent !== undefined && (agent === EVERY_AGENT || mayUse(key, agent)))

const notOwnReceipt = refused("Forbidden", "That receipt is not this key's agent's.")

export const logHandlers: Handlers<
  "decisions" | "receipts" | "chain" | "prove" | "log" | "leaves" | "consistency" | "prune" | "rotate"
> = {
  decisions: Effect.fnUntraced(function* ({ receipts, dropped }, key) {
    if (receipts.some(({ agent, outcome, check }) => agent === undefined || (outcome === "allow" && !check)))
      return yield* refused(
        "InvalidOptions",
        "Each receipt needs an agent, and one that allows a step comes with its hold."
      )
    yield* authorize(key, ...receipts.map(({ agent }) => agent))
    const nameOf = ({ id }: { readonly id: string }) => `written ${id}`
    yield* (yield* FleetParts).batch.run({ names: receipts.map(nameOf) }, ({ items, log, nowMillis }) => {
      for (const receipt of receipts) {
        if (items.get(nameOf(receipt)) !== undefined) continue
        items.put(nameOf(receipt), "", { forgetAtMillis: nowMillis + REMEMBERED_MILLIS })
        if (dropped && receipt === receipts[0]) log.note({ type: "gap", agent: receipt.agent, count: dropped })
        log.add({ ...receipt, by: undefined })
      }
    })
    return {}
  }),
  receipts: (query, key) =>
    Effect.andThen(
      authorize(key, query.agent ?? key.agent),
      Fleet.receipts({ ...query, agent: query.agent ?? key.agent })
    ),
  chain: Effect.fnUntraced(function* ({ receipt: reference }, key) {
    const { receipt, chain } = yield* Audit.use((audit) => audit.chain(reference))
    return mayRead(key, receipt) ? { receipt, chain: chain.filter((each) => mayRead(key, each)) } : yield* notOwnReceipt
  }),
  prove: Effect.fnUntraced(function* ({ receipt }, key) {
    const proof = yield* Audit.use((audit) => audit.prove(receipt))
    if (!mayRead(key, JSON.parse(proof.leaf))) return yield* notOwnReceipt
    // Withhold the salt from an approver, who could use it to guess arguments that were masked.
    return key.role === "approver" ? { ...proof, salt: null } : proof
  }),
  log: () => Audit.use((audit) => audit.state({ start: true })),
  leaves: (span) => Audit.use((audit) => audit.leaves(span)),
  consistency: Effect.fnUntraced(function* ({ earlier, size }) {
    const audit = yield* Audit
    if (size > (yield* audit.state()).signedSize)
      return yield* failed(`The log has fewer than ${size} signed receipts.`)
    return yield* audit.proveConsistency(earlier, size)
  }),
  prune: ({ beforeMillis }) => Audit.use((audit) => Effect.map(audit.prune(beforeMillis), (pruned) => ({ pruned }))),
  rotate: ({ lost = false }) => Audit.use((audit) => Effect.map(audit.rotate({ lost }), (key) => ({ key })))
}
