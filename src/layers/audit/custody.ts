/** What takes the log's key: signing its tail, pruning it, and changing the key. */
import * as Effect from "effect/Effect"
import type { Signer } from "../../domain/log/checkpoint.ts"
import { AuditFailed, failed } from "../../domain/log/errors.ts"
import { type Head, LOG } from "../../domain/log/journal.ts"
import type { LogState } from "../../domain/log/query.ts"
import type { Audit } from "../../services/Audit.ts"
import type { Fleet } from "../fleet/fleet.ts"
import { operate } from "../fleet/operate.ts"

/** Small enough not to hold up the fleet's commits. */
const PRUNED_AT_ONCE = 2000

export const makeCustody = (fleet: Fleet): Pick<Audit["Service"], "state" | "prune" | "rotate"> => {
  const { access, keyring, upkeep } = fleet
  const { store } = access
  const look = access.look([LOG], (books) => books.log.head)

  const problemWith = (head: Head) => [keyring.signerFor(head)].find((signer) => typeof signer === "string") ?? null

  const state = Effect.fnUntraced(function* ({ start = false } = {}) {
    yield* upkeep.catchUp
    let head = yield* look
    const isBehind = head.size > head.signedSize || (start && head.key === null)
    if (isBehind && problemWith(head) === null) {
      head = yield* operate(fleet, "log", ({ log }) => Effect.sync(() => ((log.mustSign = true), log.head)))
    }
    const { key, checkpoint, signedSize, size, pruned } = head
    return {
      key,
      checkpoint,
      signedSize,
      size,
      pruned,
      problem: isBehind || key ? problemWith(head) : null
    } satisfies LogState
  })

  const prune = Effect.fnUntraced(function* (beforeMillis: number) {
    const { pruned, signedSize, problem } = yield* state()
    if (problem) return yield* failed(`Only the log's key can prune it. ${problem}`)
    // A page at a time, since a clock that was set back leaves the times out of order.
    let before = pruned
    for (let kept; !kept && before < signedSize;) {
      const to = Math.min(signedSize, before + PRUNED_AT_ONCE)
      ;[kept] = yield* access.run(store.receipts({ from: before, to, sinceMillis: beforeMillis, limit: 1 }))
      before = kept?.index ?? to
    }
    if (before > pruned) {
      yield* operate(fleet, "log", ({ log }) => {
        const problem = problemWith(log.head)
        if (problem) return Effect.fail(failed(problem))
        log.head.pruned = Math.max(log.head.pruned, before)
        return Effect.succeed(log.note({ type: "prune", before: log.head.pruned }))
      })
    }
    // From the first that still has its text, so that a pruning which was cut short is finished.
    const [first] = yield* access.run(store.receipts({ to: before, sinceMillis: 0, limit: 1 }))
    for (let from = first?.index ?? before; from < before; from += PRUNED_AT_ONCE) {
      yield* access.run(store.prune({ from, to: Math.min(before, from + PRUNED_AT_ONCE) }))
    }
    return before - pruned
  })

  const rotate: Audit["Service"]["rotate"] = Effect.fnUntraced(function* ({ to, lost }) {
    let next: Signer | undefined
    const oldKey = yield* operate(
      fleet,
      "log",
      Effect.fnUntraced(function* ({ log }) {
        const { key } = log.head
        const old = key === null ? undefined : keyring.signerFor(log.head)
        if (typeof old === "string" && !lost) return yield* failed(`The old key must sign the change. ${old}`)
        const signer = (next ??= yield* Effect.try({
          try: () => keyring.successor(key, to),
          catch: (error) => new AuditFailed({ message: `The new key could not be saved: ${(error as Error).message}` })
        }))
        if (signer.text === key) return yield* failed("That is the log's key already.")
        const signers = typeof old === "object" ? [signer, old] : [signer]
        log.notary = () => signers
        log.note({ type: "key", key: signer.text, oldKey: key ?? undefined, vouched: typeof old !== "string" })
        return key
      })
    )
    if (oldKey !== null) keyring.retire(oldKey)
    return next!.text
  })

  return { state, prune, rotate }
}
