/**
 * Appends one transaction's receipts to the log.
 *
 * The head stores the Merkle tree in two parts: the part that the last checkpoint covers, and an unsigned tail added by
 * processes that lack the key. A signer extends only a tree that its key has signed, so it cannot be tricked into
 * signing a rewritten history.
 */

import * as Schema from "effect/Schema"
import { type Signer, signCheckpoint } from "./checkpoint.ts"
import { leafOf } from "./leaf.ts"
import { type Hash, leafHash, CompactRange, rootOf } from "./merkle.ts"
import type { Draft } from "./receipt.ts"
import { isReceiptId, newReceiptId } from "./receiptId.ts"
import { type Span, subtreesOf } from "./spans.ts"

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
  /** The earliest time when an approval may expire. It is stored here because every commit reads the head. */
  sweepAtMillis: NullOr(Number),
  /** Lets a writer change the head without adding to the log. */
  revision: Number
})

export type Head = { -readonly [Key in keyof typeof HeadFields.Type]: (typeof HeadFields.Type)[Key] }

/** The name of the head's record. Account names cannot start with a space, so it cannot clash with one. */
export const LOG = " log"

const decode = Schema.decodeSync(Schema.fromJsonString(HeadFields))

export const headFrom = (text: string | undefined): Head =>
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
        sweepAtMillis: null,
        revision: 0
      }
    : decode(text)

/** A receipt as a store keeps it. Pruning leaves only `index` and `hash`. */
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

export const subtreeName = ({ from, to }: Span): string => `subtree ${from} ${to}`

/** Whether `name` is a stored subtree whose parent ends by `index`. No proof for a leaf from `index` on needs it. */
export const isSubtreeBefore = (name: string, index: number): boolean => {
  const [, from, to] = name.split(" ").map(globalThis.Number)
  return name.startsWith("subtree ") && 2 * to! - from! <= index
}

/** Returns the keys that sign a log with this head. The first becomes the log's key. */
export type LogSigner = (head: Head) => ReadonlyArray<Signer>

type WithoutId<Each> = Each extends unknown ? Omit<Each, "id"> : never

export class LogAppender {
  logSigner: LogSigner
  /** The operator who makes this transaction's changes. */
  by: string | undefined
  /** Forces a new signature even if no receipt is added. */
  mustSign = false
  private readonly drafts: Array<Draft> = []
  private readonly stored: string | undefined
  private decoded: Head | undefined

  constructor(stored: string | undefined, logSigner: LogSigner) {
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
  note(draft: WithoutId<Draft>): string {
    const id = newReceiptId()
    this.add({ by: this.by, ...draft, id })
    return id
  }

  /** Appends the added receipts under one signature. The result has a `head` only if the head changed. */
  seal(nowMillis: number) {
    const { head, drafts } = this
    const rows: Array<Row> = []
    const subtrees: Array<readonly [name: string, hash: Hash]> = []
    const keep = (subtree: Span, hash: Hash) =>
      subtree.to - subtree.from >= STORED_SUBTREE && subtrees.push([subtreeName(subtree), hash])

    const signers = drafts.length > 0 || this.mustSign ? this.logSigner(head) : []
    let range = new CompactRange({ from: head.signedSize, to: head.size }, head.tail)
    if (signers.length > 0) {
      const tail = range
      range = new CompactRange({ from: 0, to: head.signedSize }, head.peaks)
      subtreesOf(tail).forEach(({ from, to }, each) => range.append(tail.peaks[each]!, to - from, keep))
      if (tail.to > tail.from) drafts.unshift({ type: "late", id: newReceiptId(), from: tail.from })
    }

    const at = new Date(nowMillis).toISOString()
    for (const draft of drafts) {
      const { id, agent = null, follows: [nearest = ""] = [] } = draft
      const index = range.to
      const leaf = leafOf(draft, index, at)
      const salt = (draft.type === "decision" && draft.salt) || null
      const hash = leafHash(leaf)
      rows.push({
        index,
        hash,
        leaf,
        id,
        agent,
        follows: isReceiptId(nearest) ? nearest : null,

        salt
      })
      range.append(hash, 1, keep)
    }

    head.size = range.to
    head.tail = signers[0] ? [] : range.peaks
    if (signers[0]) {
      head.key = signers[0].text
      head.signedSize = range.to
      head.peaks = range.peaks
      head.checkpoint = signCheckpoint({ origin: signers[0].name, size: range.to, root: rootOf(range.peaks) }, signers)
    }
    const text = JSON.stringify(head)
    return { head: text === this.stored ? undefined : text, rows, subtrees }
  }
}
