/** The operations that need the log's key: signing new receipts, pruning, and changing the key. */
import { sign } from "node:crypto"
import * as Effect from "effect/Effect"
import { type Head, LOG } from "../../domain/log/appender.ts"
import type { Signer } from "../../domain/log/checkpoint.ts"
import { AuditFailed, failed } from "../../domain/log/errors.ts"
import { leafHash } from "../../domain/log/merkle.ts"
import type { LogState } from "../../domain/log/query.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { objectOf, parseJson } from "../../domain/wire/json.ts"
import type { Audit } from "../../services/Audit.ts"
import { operate } from "../fleet/operate.ts"
import type { FleetParts } from "../fleet/parts.ts"
import { PACK, pack, packName } from "./prunedHashes.ts"

/** Small enough not to hold up the fleet's commits. */
const PRUNED_AT_ONCE = 2000

/** Ed25519 signatures are deterministic, so a seal is checked by making it again. */
const sealOf = (pruned: number, { name, privateKey }: Signer): string =>
  sign(null, Buffer.from(`${name} is pruned before ${pruned}`), privateKey).toString("base64")

const isSealed = ({ pruned, prunedSeal }: Head, signer: Signer): boolean =>
  pruned === 0 || prunedSeal === sealOf(pruned, signer)

const changedAt = (index: number) =>
  failed(`The store was changed at or after receipt ${index}, so nothing was pruned. See \`breakwater audit export\`.`)

const onLog = { log: "sequences" } as const

interface Maintenance extends Pick<Audit["Service"], "state" | "prune" | "rotate"> {
  /** Waits until the log has this process's receipts, and all others too if this process can sign them. */
  readonly catchUp: Effect.Effect<void, GuardUnavailable>
}

export const makeMaintenance = (fleet: FleetParts): Maintenance => {
  const { access, keyring, sequencer, otherChanges } = fleet
  const { store } = access
  const readHead = access.read([LOG], (copy) => copy.log.head)

  const problemWith = (head: Head) => [keyring.signerFor(head)].find((signer) => typeof signer === "string") ?? null

  const catchUp = Effect.gen(function* () {
    yield* fleet.awaitWrites
    if (!store.queueEnds) return
    if (sequencer.isWaiting() || [yield* readHead].some((head) => head.key !== null && problemWith(head) === null))
      yield* sequencer.flush
  })

  const state = Effect.fnUntraced(function* ({ start = false } = {}) {
    yield* catchUp
    let head = yield* readHead
    const isBehind = head.size > head.signedSize || (start && head.key === null)
    if (isBehind && problemWith(head) === null) {
      head = yield* operate(fleet, onLog, ({ log }) => Effect.sync(() => ((log.mustSign = true), log.head)))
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

  /** The index of the first receipt to keep. Each one before it must exist, be old enough, and match its hash. */
  const firstKept = Effect.fnUntraced(function* (from: number, to: number, beforeMillis: number) {
    while (from < to) {
      const page = yield* access.run(store.receipts({ from, to, limit: PRUNED_AT_ONCE }))
      for (const { index, leaf, hash } of page) {
        if (index !== from || leaf === null || leafHash(leaf) !== hash) return yield* changedAt(from)
        if (!(Date.parse(String(objectOf(parseJson(leaf))["at"])) < beforeMillis)) return from
        from++
      }
      if (page.length === 0) return yield* changedAt(from)
      yield* access.pause
    }
    return from
  })

  /** Starts at the first receipt that still has a row, so that an interrupted pruning is finished. */
  const erase = Effect.fnUntraced(function* (before: number) {
    while (true) {
      const page = yield* access.run(store.receipts({ to: before, limit: PACK }))
      if (page.length === 0) return
      const from = page[0]!.index
      const rows = page.filter(({ index }, offset) => index === from + offset && packName(index) === packName(from))
      if (!(yield* otherChanges.run({ names: [packName(from)] }, ({ items }) => pack(items, rows))))
        return yield* failed(`The store has lost hashes of the receipts before ${from}, so no more were erased.`)
      yield* access.run(store.prune({ from, to: from + rows.length }))
    }
  })

  const prune = Effect.fnUntraced(function* (beforeMillis: number) {
    const { pruned, signedSize, problem } = yield* state()
    if (problem) return yield* failed(`Only the log's key can prune it. ${problem}`)
    const before = yield* firstKept(pruned, signedSize, beforeMillis)
    if (signedSize > 0) {
      yield* operate(
        fleet,
        onLog,
        Effect.fnUntraced(function* ({ log }) {
          const { head } = log
          const signer = keyring.signerFor(head)
          if (typeof signer === "string") return yield* failed(signer)
          if (head.pruned !== pruned || !isSealed(head, signer)) return yield* changedAt(0)
          if (before === pruned) return
          Object.assign(head, { pruned: before, prunedSeal: sealOf(before, signer) })
          log.note({ type: "prune", before, olderThan: new Date(beforeMillis).toISOString() })
        })
      )
    }
    yield* erase(before)
    return before - pruned
  })

  const rotate: Audit["Service"]["rotate"] = Effect.fnUntraced(function* ({ to, lost }) {
    let next: Signer | undefined
    yield* catchUp
    const oldKey = yield* operate(
      fleet,
      // No batch that the old key authenticated may arrive after it has been retired.
      { ...onLog, isExclusive: true },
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
        if (typeof old !== "object" || isSealed(log.head, old)) log.head.prunedSeal = sealOf(log.head.pruned, signer)
        log.logSigner = () => signers
        log.note({ type: "key", key: signer.text, oldKey: key ?? undefined, vouched: typeof old !== "string" })
        return key
      })
    )
    if (oldKey !== null) keyring.retire(oldKey)
    return next!.text
  })

  return { catchUp, state, prune, rotate }
}
