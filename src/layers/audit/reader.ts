/** Finds receipts, and builds proofs from the stored hashes. */
import * as Effect from "effect/Effect"
import { type AuditFailed, failed } from "../../domain/log/errors.ts"
import { type Row, STORED_SUBTREE, subtreeName } from "../../domain/log/journal.ts"
import {
  consistencyPath,
  type Hash,
  inclusionPath,
  Range,
  rootOf,
  type Span,
  subtreesOf
} from "../../domain/log/merkle.ts"
import { type LogState, MAX_PAGE } from "../../domain/log/query.ts"
import { EVERY_AGENT, type Receipt } from "../../domain/log/receipt.ts"
import { isReceiptId } from "../../domain/log/receiptId.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { quote } from "../../domain/text.ts"
import type { Audit } from "../../services/Audit.ts"
import type { Fleet } from "../fleet/fleet.ts"
import type { RowQuery } from "../store/Store.ts"

const DEFAULT_PAGE = 50
const MAX_CHAIN = 100

type Reader = Pick<Audit["Service"], "list" | "chain" | "leaves" | "prove" | "proveConsistency">

export const makeReader = ({ access, upkeep }: Fleet, state: Effect.Effect<LogState, GuardUnavailable>): Reader => {
  const rows = (query: RowQuery) => access.run(access.store.receipts(query))

  const receipts = (query: RowQuery) =>
    access.run(
      Effect.map(access.store.receipts(query), (found) =>
        found.flatMap(({ leaf }) => (leaf === null ? [] : (JSON.parse(leaf) as Receipt)))
      )
    )

  const find = Effect.fnUntraced(function* (given: string): Effect.fn.Return<Row, AuditFailed | GuardUnavailable> {
    yield* upkeep.catchUp
    const reference = given.trim().toLowerCase()
    const index = /^#?\d{1,15}$/.test(reference) ? Number(reference.replace("#", "")) : undefined
    const query = index === undefined ? { id: reference } : { from: index, to: index + 1 }
    const [row] = index !== undefined || isReceiptId(reference) ? yield* rows({ ...query, limit: 1 }) : []
    if (row?.leaf) return row
    return yield* failed(row ? `Receipt ${row.index} has been pruned.` : `There is no receipt ${quote(given)}.`)
  })

  const chain = Effect.fnUntraced(function* (reference: string) {
    const { index } = yield* find(reference)
    const [start] = yield* receipts({ from: index, limit: 1 })
    const found = new Map([[start!.id, start!]])
    for (const receipt of found.values()) {
      // A kill leads to each step that it stopped, and those have nothing else to do with each other.
      const spreads = receipt === start || receipt.type !== "kill"
      const queries = [
        ...(receipt.follows ?? []).filter(isReceiptId).map((id) => ({ id })),
        ...(spreads ? [{ follows: receipt.id }] : [])
      ]
      for (const query of found.size < MAX_CHAIN ? queries : []) {
        for (const linked of yield* receipts({ ...query, limit: MAX_CHAIN }))
          if (found.size < MAX_CHAIN && !found.has(linked.id)) found.set(linked.id, linked)
      }
    }
    return { receipt: start!, chain: [...found.values()].toSorted((a, b) => a.index - b.index) }
  })

  const hashesOf = Effect.fnUntraced(function* (path: ReadonlyArray<Span>) {
    const names = path.flatMap(subtreesOf).map(subtreeName)
    const stored = yield* access.look([], ({ items }) => items, { names })
    const hashOf = Effect.fnUntraced(function* (subtree: Span) {
      const size = subtree.to - subtree.from
      const range = new Range({ ...subtree, to: subtree.from })
      if (size < STORED_SUBTREE) for (const { hash } of yield* rows({ ...subtree, limit: size })) range.append(hash)
      const hash: Hash | undefined = range.to === subtree.to ? range.peaks[0] : stored.get(subtreeName(subtree))
      return (
        hash ?? (yield* failed(`The store has lost hashes of the receipts from ${subtree.from} to ${subtree.to - 1}.`))
      )
    })
    return yield* Effect.forEach(path, (span) => Effect.map(Effect.forEach(subtreesOf(span), hashOf), rootOf))
  })

  return {
    chain,
    list: Effect.fnUntraced(function* ({ agent, type, outcome, tool, before, limit = DEFAULT_PAGE }) {
      yield* upkeep.catchUp
      // A leaf is canonical and flat, so each field is there as this very text, and nothing else is.
      const leafHas = Object.entries({ type, outcome, tool }).flatMap(([field, value]) =>
        value === undefined ? [] : `"${field}":${JSON.stringify(value)}`
      )
      const query = { leafHas, to: before, limit, newestFirst: true }
      const own = yield* receipts({ ...query, agent })
      if (agent === undefined || agent === EVERY_AGENT) return own
      const ofAll = yield* receipts({ ...query, agent: EVERY_AGENT })
      return [...own, ...ofAll].toSorted((a, b) => b.index - a.index).slice(0, limit)
    }),
    leaves: (span) =>
      Effect.map(rows({ ...span, limit: MAX_PAGE }), (found) =>
        found.map(({ index, hash, leaf }) => ({ index, hash, leaf }))
      ),
    prove: Effect.fnUntraced(function* (reference) {
      const { index, leaf, salt } = yield* find(reference)
      const { checkpoint, signedSize, problem } = yield* state
      if (checkpoint === null || index >= signedSize)
        return yield* failed(`Receipt ${index} is not signed yet. ${problem}`)
      return { leaf: leaf!, index, hashes: yield* hashesOf(inclusionPath(index, signedSize)), checkpoint, salt }
    }),
    proveConsistency: (earlier, size) =>
      earlier > 0 && earlier <= size ? hashesOf(consistencyPath(earlier, size)) : Effect.succeed([])
  }
}
