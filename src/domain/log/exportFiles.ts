/** The formats of exports and proofs. This file uses no Node API, so that the dashboard can export too. */
import type { Leaf, Proof } from "./query.ts"

export const RECEIPTS = "receipts.jsonl"
export const CHECKPOINT = "checkpoint"
export const HASHES = "hashes"
/** Only an export that leaves receipts out has this file. */
export const LEFT_OUT = "left-out.json"

export const leftOutFile = (signedSize: number, size: number): string =>
  `${JSON.stringify({ unsigned: size - signedSize, fromIndex: signedSize, why: "These receipts were not signed yet." })}\n`

export const PROOF_HEADER = "c2sp.org/tlog-proof@v1"

/** `disclosed` is a line of JSON with the arguments and salt behind the receipt's digest. */
export const formatProof = ({ leaf, index, hashes, checkpoint }: Proof, disclosed?: string): string => {
  const bytes = new TextEncoder().encode(disclosed === undefined ? leaf : `${leaf}\n${disclosed}`)
  const extra = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""))
  return [PROOF_HEADER, `extra ${extra}`, `index ${index}`, ...hashes, "", checkpoint].join("\n")
}

/** Returns the lines that one page of leaves adds to the receipts file and to the hashes file. */
export const linesFor = (page: ReadonlyArray<Leaf>, pruned: number) => ({
  receipts: page.map(({ index, leaf }) => (leaf === null || index < pruned ? "" : `${leaf}\n`)).join(""),
  hashes: page.map(({ hash }) => `${hash}\n`).join("")
})
