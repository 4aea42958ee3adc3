/**
 * Appends one transaction's receipts to the log, or puts them in the store's queue for a sequencer to append.
 *
 * The head stores the Merkle tree in two parts: the part that the last checkpoint covers, and an unsigned tail added by
 * processes that lack the key. A signer extends only a tree that its key has signed, so it cannot be tricked into
 * signing a rewritten history.
 */

import * as Schema from "effect/Schema"
import type { Mutable } from "effect/Types"
import { storable } from "../fleet/holdTotals.ts"
import { recordCodec } from "../recordCodec.ts"
import { type Signer, signCheckpoint } from "./checkpoint.ts"
import { leafOf } from "./leaf.ts"
import { type Hash, leafHash, CompactRange, rootOf } from "./merkle.ts"
import { decodeBatch, encodeBatch, type QueuedBatch } from "./queue.ts"
import type { Draft } from "./receipt.ts"
import { isReceiptId, newReceiptId } from "./receiptId.ts"
import { type LeafRange, subtreesOf } from "./treeShape.ts"

const { NullOr, Number, String } = Schema

const HeadFields = Schema.Struct({
  /** The verifier key that signs the log. */
  key: NullOr(String),
  checkpoint: NullOr(String),
  signedSize: Number,
  peaks: Schema.Array(String),
  size: Number,
  tail: Schema.Array(String),
  /** Receipts before this index have been pruned. */
  pruned: Number,
  /** A signature over `pruned`, so that the key never signs a pruning that somebody else started. */
  prunedSeal: NullOr(String),
  /** Where format 1 kept the earliest time when an approval may expire. */
  sweepAtMillis: NullOr(Number)
})

export type Head = Mutable<typeof HeadFields.Type>

/** The name of the head's record. Account names cannot start with a space, so it cannot clash with one. */
export const LOG = " log"

const headCodec = recordCodec(HeadFields)

const headFrom = (text: string | undefined): Head =>
  text === undefined
    ? {
        key: null,
        checkpoint: null,
        signedSize: 0,
        peaks: [],
        size: 0,
        tail: [],
        pruned: 0,
        prunedSeal: null,
        sweepAtMillis: null
      }
    : headCodec.decode(text)

/** A receipt as a store keeps it. One that 0.1.0 pruned has only `index` and `hash`. */
export interface Row {
  readonly index: number
  readonly hash: Hash
  readonly leaf: string | null
  readonly id: string | null
  readonly agent: string | null
  readonly follows: string | null
  readonly salt: string | null
}

/** Subtrees of this many leaves or more are stored. Smaller ones are hashed again for each proof. */
export const STORED_SUBTREE = 256

export const subtreeName = ({ from, to }: LeafRange): string => `subtree ${from} ${to}`

/** Whether `name` is a stored subtree whose parent ends by `index`. No proof for a leaf from `index` on needs it. */
export const isSubtreeBefore = (name: string, index: number): boolean => {
  const [, from, to] = name.split(" ").map(globalThis.Number)
  return name.startsWith("subtree ") && 2 * to! - from! <= index
}

/** Returns the keys that sign a log with this head. The first becomes the log's key. */
export type LogSigner = (head: Head) => ReadonlyArray<Signer>

type WithoutId<Each> = Each extends unknown ? Omit<Each, "id"> : never

/** What a transaction must write for its receipts. */
export interface Appended {
  readonly receipts: ReadonlyArray<Row>
  /** The text of a batch to add to the queue. */
  readonly enqueued?: string | undefined
  /** The ids of the batches to remove from it. */
  readonly dequeued?: ReadonlyArray<number> | undefined
  /** Missing if the head has not changed. */
  readonly head?: string | undefined
  readonly subtrees: ReadonlyArray<readonly [name: string, hash: Hash]>
}

/** For this long, a process without the key leaves the batches of those that have it for them to sign. */
const LEFT_FOR_SIGNERS_MILLIS = 5000

const rowOf = (draft: Draft, index: number, at: string): Row => {
  const { id, agent, follows: [nearest = ""] = [] } = draft
  const leaf = leafOf(draft, index, at)
  return {
    index,
    hash: leafHash(leaf),
    leaf,
    id,
    agent: agent === undefined ? null : storable(agent),
    follows: isReceiptId(nearest) ? nearest : null,
    salt: (draft.type === "decision" && draft.salt) || null
  }
}

export class LogAppender {
  logSigner: LogSigner
  /** The operator who makes this transaction's changes. */
  by: string | undefined
  /** Forces a new signature even if no receipt is added. */
  mustSign = false
  /** The oldest batches of the store's queue. They come before this transaction's own receipts. */
  queued: ReadonlyArray<QueuedBatch> = []
  readonly drafts: Array<Draft> = []
  private readonly stored: string | undefined
  private decoded: Head | undefined

  constructor(stored: string | undefined, logSigner: LogSigner = () => []) {
    this.stored = stored
    this.logSigner = logSigner
  }

  get head(): Head {
    return (this.decoded ??= headFrom(this.stored))
  }

  add(draft: Draft): void {
    this.drafts.push(draft)
  }

  /** Adds a receipt with a new id and this transaction's operator, and returns the id. */
  note(draft: WithoutId<Draft>, id = newReceiptId()): string {
    this.add({ by: this.by, ...draft, id })
    return id
  }

  /** Makes a batch of the added receipts. */
  enqueue(atMillis: number): Appended {
    const { drafts } = this
    const enqueued = drafts.length > 0 ? encodeBatch({ atMillis, drafts }, this.logSigner(this.head)[0]) : undefined
    return { receipts: [], subtrees: [], enqueued }
  }

  /** Appends the queued and the added receipts under one signature. */
  append(nowMillis: number): Appended {
    const { head, drafts, queued } = this
    const receipts: Array<Row> = []
    const dequeued: Array<number> = []
    const subtrees: Array<readonly [name: string, hash: Hash]> = []
    const keep = (subtree: LeafRange, hash: Hash) =>
      subtree.to - subtree.from >= STORED_SUBTREE && subtrees.push([subtreeName(subtree), hash])

    const signers = drafts.length > 0 || queued.length > 0 || this.mustSign ? this.logSigner(head) : []
    let range = new CompactRange({ from: head.signedSize, to: head.size }, head.tail)
    /** Where the latest run of receipts that were written without the key starts. */
    let lateFrom = range.to > range.from ? range.from : undefined
    if (signers.length > 0) {
      const tail = range
      range = new CompactRange({ from: 0, to: head.signedSize }, head.peaks)
      subtreesOf(tail).forEach(({ from, to }, each) => range.append(tail.peaks[each]!, to - from, keep))
    }

    const add = (some: ReadonlyArray<Draft>, atMillis: number) => {
      const at = new Date(atMillis).toISOString()
      for (const draft of some) {
        const row = rowOf(draft, range.to, at)
        receipts.push(row)
        range.append(row.hash, 1, keep)
      }
    }
    const endLateRun = () => {
      if (lateFrom !== undefined && signers[0]) add([{ type: "late", id: newReceiptId(), from: lateFrom }], nowMillis)
      lateFrom = undefined
    }

    for (const { id, text } of queued) {
      const batch = decodeBatch(text, signers, nowMillis)
      if (!signers[0] && batch.hasMac && Math.abs(nowMillis - batch.atMillis) < LEFT_FOR_SIGNERS_MILLIS) break
      if (batch.isAuthentic) endLateRun()
      else lateFrom ??= range.to
      add(batch.drafts, batch.atMillis)
      dequeued.push(id)
    }
    endLateRun()
    add(drafts, nowMillis)

    head.size = range.to
    head.tail = signers[0] ? [] : range.peaks
    if (signers[0]) {
      head.key = signers[0].text
      head.signedSize = range.to
      head.peaks = range.peaks
      head.checkpoint = signCheckpoint({ origin: signers[0].name, size: range.to, root: rootOf(range.peaks) }, signers)
    }
    const text = headCodec.encode(head)
    return { head: text === this.stored ? undefined : text, receipts, subtrees, dequeued }
  }
}
