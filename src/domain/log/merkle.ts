/** The Merkle tree of RFC 6962, section 2.1. */
import { hash } from "node:crypto"
import { consistencyPath, inclusionPath, type LeafRange } from "./treeShape.ts"

/** SHA-256, in base64. */
export type Hash = string

export const isHash = (text: string): boolean => /^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$/.test(text)

export const leafHash = (leaf: string): Hash => hash("sha256", `\0${leaf}`, "base64")

const pair = Buffer.alloc(65, 1)

/** Both arguments must pass `isHash`. */
const nodeHash = (left: Hash, right: Hash): Hash => {
  pair.write(left, 1, 32, "base64")
  pair.write(right, 33, 32, "base64")
  return hash("sha256", pair, "base64")
}

/** Computes the root hash from the hashes of a tree's perfect subtrees, which are called its peaks. */
export const rootOf = (peaks: ReadonlyArray<Hash>): Hash =>
  peaks.length === 0 ? hash("sha256", "", "base64") : peaks.reduceRight((right, left) => nodeHash(left, right))

/** A compact range: a growing run of leaves, stored as the hashes of its perfect subtrees. */
export class CompactRange implements LeafRange {
  readonly from: number
  to: number
  readonly peaks: Array<Hash>

  constructor({ from, to }: LeafRange = { from: 0, to: 0 }, peaks: ReadonlyArray<Hash> = []) {
    this.from = from
    this.to = to
    this.peaks = [...peaks]
  }

  /** Appends a leaf, or a perfect subtree of `size` leaves. Calls `onSubtree` for each larger subtree it completes. */
  append(peak: Hash, size = 1, onSubtree?: (subtree: LeafRange, hash: Hash) => void): void {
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

const isSize = (size: number): boolean => Number.isSafeInteger(size) && size >= 0

export const provesInclusion = (leaf: Hash, index: number, tree: TreeHead, proof: ReadonlyArray<Hash>): boolean => {
  if (!(isSize(index) && isSize(tree.size) && index < tree.size && [leaf, ...proof].every(isHash))) return false
  const path = inclusionPath(index, tree.size)
  const climb = (below: Hash, { from }: LeafRange, step: number) =>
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
