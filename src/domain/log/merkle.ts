/** The Merkle tree of RFC 6962, section 2.1. */
import { hash } from "node:crypto"

/** SHA-256, in base64. */
export type Hash = string

export const isHash = (text: string): boolean => /^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$/.test(text)

export const leafHash = (leaf: string): Hash => hash("sha256", `\0${leaf}`, "base64")

const pair = Buffer.alloc(65, 1)

/** Both must pass `isHash`. */
const nodeHash = (left: Hash, right: Hash): Hash => {
  pair.write(left, 1, 32, "base64")
  pair.write(right, 33, 32, "base64")
  return hash("sha256", pair, "base64")
}

/** The leaves from `from`, up to but not including `to`. */
export interface Span {
  readonly from: number
  readonly to: number
}

/** The fewest perfect subtrees that cover a span, from left to right. */
export const subtreesOf = ({ from, to }: Span): Array<Span> => {
  const subtrees = []
  while (from < to) {
    let size = 1
    while (from % (size * 2) === 0 && from + size * 2 <= to) size *= 2
    subtrees.push({ from, to: (from += size) })
  }
  return subtrees
}

/** The root over a tree's perfect subtrees. */
export const rootOf = (peaks: ReadonlyArray<Hash>): Hash =>
  peaks.length === 0 ? hash("sha256", "", "base64") : peaks.reduceRight((right, left) => nodeHash(left, right))

/** A growing span of leaves, kept as the hashes of its perfect subtrees. */
export class Range implements Span {
  readonly from: number
  to: number
  readonly peaks: Array<Hash>

  constructor({ from, to }: Span = { from: 0, to: 0 }, peaks: ReadonlyArray<Hash> = []) {
    this.from = from
    this.to = to
    this.peaks = [...peaks]
  }

  /** Adds a leaf, or a perfect subtree of `size` leaves. `onSubtree` hears of each larger one that this completes. */
  append(peak: Hash, size = 1, onSubtree?: (subtree: Span, hash: Hash) => void): void {
    this.to += size
    for (size *= 2; this.to % size === 0 && this.to - size >= this.from; size *= 2) {
      peak = nodeHash(this.peaks.pop()!, peak)
      onSubtree?.({ from: this.to - size, to: this.to }, peak)
    }
    this.peaks.push(peak)
  }
}

export interface TreeHead {
  readonly size: number
  readonly root: Hash
}

/** Walks down from the root until `isGoal`, toward the leaf before `edge`. Gives that span, and its siblings upward. */
const descend = (edge: number, size: number, isGoal: (span: Span) => boolean) => {
  const siblings: Array<Span> = []
  let span = { from: 0, to: size }
  while (!isGoal(span)) {
    let half = 1
    while (half * 2 < span.to - span.from) half *= 2
    const [left, right] = [
      { ...span, to: span.from + half },
      { ...span, from: span.from + half }
    ]
    span = edge <= left.to ? left : right
    siblings.unshift(span === left ? right : left)
  }
  return { span, siblings }
}

/** The spans whose roots prove that a leaf is in a tree. */
export const inclusionPath = (index: number, size: number): Array<Span> =>
  descend(index + 1, size, ({ from, to }) => to - from === 1).siblings

/** The spans whose roots prove that a tree begins with an earlier one, which is not empty. */
export const consistencyPath = (earlier: number, size: number): Array<Span> => {
  const { span, siblings } = descend(earlier, size, ({ to }) => to === earlier)
  return span.from === 0 ? siblings : [span, ...siblings]
}

const isSize = (size: number): boolean => Number.isSafeInteger(size) && size >= 0

export const provesInclusion = (leaf: Hash, index: number, tree: TreeHead, proof: ReadonlyArray<Hash>): boolean => {
  if (!(isSize(index) && isSize(tree.size) && index < tree.size && [leaf, ...proof].every(isHash))) return false
  const path = inclusionPath(index, tree.size)
  const climb = (below: Hash, { from }: Span, step: number) =>
    from > index ? nodeHash(below, proof[step]!) : nodeHash(proof[step]!, below)
  return path.length === proof.length && path.reduce(climb, leaf) === tree.root
}

export const provesConsistency = (earlier: TreeHead, tree: TreeHead, proof: ReadonlyArray<Hash>): boolean => {
  if (!(isSize(earlier.size) && isSize(tree.size) && earlier.size > 0 && earlier.size <= tree.size)) return false
  if (earlier.size === tree.size) return proof.length === 0 && earlier.root === tree.root
  const path = consistencyPath(earlier.size, tree.size)
  if (path.length !== proof.length || ![earlier.root, ...proof].every(isHash)) return false

  let [before, after] = [earlier.root, earlier.root]
  path.forEach(({ from, to }, step) => {
    const given = proof[step]!
    if (to === earlier.size) before = after = given
    else if (from >= earlier.size) after = nodeHash(after, given)
    else [before, after] = [nodeHash(given, before), nodeHash(given, after)]
  })
  return before === earlier.root && after === tree.root
}
