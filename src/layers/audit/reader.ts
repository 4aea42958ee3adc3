/** Finds receipts, and builds proofs from the stored hashes. */
import * as Effect from "effect/Effect"
import { LOG, type Row, STORED_SUBTREE, subtreeName } from "../../domain/log/appender.ts"
import { type AuditFailed, failed, notFound } from "../../domain/log/errors.ts"
import { type Hash, leafHash, provesInclusion, CompactRange, rootOf } from "../../domain/log/merkle.ts"
import { type LogState, MAX_PAGE, type ReceiptQuery } from "../../domain/log/query.ts"
import { EVERY_AGENT, type Receipt } from "../../domain/log/receipt.ts"
import { isReceiptId } from "../../domain/log/receiptId.ts"
import { consistencyPath, inclusionPath, type LeafRange, subtreesOf } from "../../domain/log/treeShape.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { inQuotes } from "../../domain/util/text.ts"
import type { Audit } from "../../services/Audit.ts"
import type { RowQuery } from "../../services/Store.ts"
import type { FleetParts } from "../fleet/parts.ts"
import { readLeaves } from "./prunedHashes.ts"

const DEFAULT_PAGE = 50
const MAX_CHAIN = 100
/** SQLite blocks the event loop for as long as a query runs. */
const SCANNED_AT_ONCE = 10_000

type Reader = Pick<Audit["Service"], "list" | "chain" | "leaves" | "prove" | "proveConsistency">

export const makeReader = (
  { access }: FleetParts,
  catchUp: Effect.Effect<void, GuardUnavailable>,
  state: Effect.Effect<LogState, GuardUnavailable>
): Reader => {
  const rows = (query: RowQuery) => access.run(access.store.receipts(query))

  const receipts = (query: RowQuery) =>
    access.run(
      Effect.map(access.store.receipts(query), (found) =>
        found.flatMap(({ leaf }) => (leaf === null ? [] : (JSON.parse(leaf) as Receipt)))
      )
    )

  const find = Effect.fnUntraced(function* (given: string): Effect.fn.Return<Row, AuditFailed | GuardUnavailable> {
    yield* catchUp
    const reference = given.trim().toLowerCase()
    const index = /^#?\d{1,15}$/.test(reference) ? Number(reference.replace("#", "")) : undefined
    const query = index === undefined ? { id: reference } : { from: index, to: index + 1 }
    const [row] = index !== undefined || isReceiptId(reference) ? yield* rows({ ...query, limit: 1 }) : []
    if (row?.leaf) return row
    const pruned = yield* access.read([LOG], ({ log }) => log.head.pruned)
    return yield* notFound(
      (index ?? Infinity) < pruned ? `Receipt ${index} has been pruned.` : `There is no receipt ${inQuotes(given)}.`
    )
  })

  const chain = Effect.fnUntraced(function* (reference: string) {
    const { index } = yield* find(reference)
    const [start] = yield* receipts({ from: index, limit: 1 })
    const found = new Map([[start!.id, start!]])
    for (const receipt of found.values()) {
      // A kill is linked to each step that it stopped. Those steps are unrelated, so the chain does not go on through it.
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

  /** The index of the first receipt that is not older than this. The log is in the order of time. */
  const firstSince = Effect.fnUntraced(function* (millis: number, { from, to }: LeafRange) {
    while (from < to) {
      const middle = Math.floor((from + to) / 2)
      const [receipt] = yield* receipts({ from: middle, to: middle + 1, limit: 1 })
      if (receipt && Date.parse(receipt.at) >= millis) to = middle
      else from = middle + 1
    }
    return from
  })

  /** Goes back through the log a stretch at a time, and skips the stretches in which the agent has no receipt. */
  const search = Effect.fnUntraced(function* (query: RowQuery, { from, to }: LeafRange) {
    const found: Array<Receipt> = []
    while (true) {
      const start = Math.max(from, to - SCANNED_AT_ONCE)
      found.push(...(yield* receipts({ ...query, from: start, to, newestFirst: true })))
      if (found.length >= query.limit || start === from) return found
      yield* access.pause
      const [earlier] = yield* rows({ agent: query.agent, from, to: start, limit: 1, newestFirst: true })
      if (!earlier) return found
      to = earlier.index + 1
    }
  })

  const list = Effect.fnUntraced(function* (query: ReceiptQuery) {
    const { agent, type, outcome, tool, session, stopped, shadow, since, until, limit = DEFAULT_PAGE } = query
    yield* catchUp
    const { size, pruned } = yield* access.read([LOG], ({ log }) => log.head)
    // A leaf is flat, canonical JSON, so searching for this text matches the field exactly, and nothing else.
    const leafHas = Object.entries({ type, outcome, tool, session }).flatMap(([field, value]) =>
      value === undefined ? [] : `"${field}":${JSON.stringify(value)}`
    )
    if (stopped) leafHas.push('"reason":"')
    if (shadow) leafHas.push('"shadow":"')
    const range = { from: Math.max(pruned, (query.after ?? -1) + 1), to: Math.min(size, query.before ?? size) }
    const first = since === undefined ? range.from : yield* firstSince(Date.parse(since), range)
    const end = until === undefined ? range.to : yield* firstSince(Date.parse(until) + 1, range)
    const found = yield* Effect.forEach(new Set([agent, agent && EVERY_AGENT]), (each) =>
      search({ agent: each, leafHas, limit }, { from: first, to: end })
    )
    return found
      .flat()
      .toSorted((a, b) => b.index - a.index)
      .slice(0, limit)
  })

  const hashesOf = Effect.fnUntraced(function* (path: ReadonlyArray<LeafRange>) {
    const names = path.flatMap(subtreesOf).map(subtreeName)
    const stored = yield* access.read([], ({ items }) => items, { names })
    const hashOf = Effect.fnUntraced(function* (subtree: LeafRange) {
      const size = subtree.to - subtree.from
      const range = new CompactRange({ ...subtree, to: subtree.from })
      if (size < STORED_SUBTREE) for (const { hash } of yield* readLeaves(access, subtree, size)) range.append(hash)
      const hash: Hash | undefined = range.to === subtree.to ? range.peaks[0] : stored.get(subtreeName(subtree))
      return (
        hash ?? (yield* failed(`The store has lost hashes of the receipts from ${subtree.from} to ${subtree.to - 1}.`))
      )
    })
    return yield* Effect.forEach(path, (range) => Effect.map(Effect.forEach(subtreesOf(range), hashOf), rootOf))
  })

  return {
    chain,
    list,
    leaves: (range) => readLeaves(access, range, MAX_PAGE),
    prove: Effect.fnUntraced(function* (reference) {
      const { index, leaf, salt } = yield* find(reference)
      const { checkpoint, signedSize, problem } = yield* state
      if (checkpoint === null || index >= signedSize)
        return yield* failed(`Receipt ${index} is not signed yet. ${problem}`)
      const hashes = yield* hashesOf(inclusionPath(index, signedSize))
      const tree = { size: signedSize, root: checkpoint.split("\n")[2] ?? "" }
      if (!provesInclusion(leafHash(leaf!), index, tree, hashes))
        return yield* failed(
          `Receipt ${index} is not as it was signed, so the store was changed. See \`breakwater audit export\`.`
        )
      return { leaf: leaf!, index, hashes, checkpoint, salt }
    }),
    proveConsistency: (earlier, size) =>
      earlier > 0 && earlier <= size ? hashesOf(consistencyPath(earlier, size)) : Effect.succeed([])
  }
}
