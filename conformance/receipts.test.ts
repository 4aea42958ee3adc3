/** The vectors of transparency-dev/merkle and cyberphone/json-canonicalization, both Apache-2.0. */
import canonicalize from "canonicalize"
import { expect, it } from "vitest"
import { provesConsistency, provesInclusion } from "../src/domain/log/merkle.ts"
import { readLines } from "./data.ts"

it.each(readLines("receipts/merkle-inclusion.jsonl"))("inclusion $name", (row) => {
  const tree = { size: row.treeSize, root: row.root ?? "" }
  expect(provesInclusion(row.leafHash ?? "", row.leafIdx, tree, row.proof ?? [])).toBe(!row.wantErr)
})

it.each(readLines("receipts/merkle-consistency.jsonl"))("consistency $name", (row) => {
  const [earlier, tree] = [1, 2].map((which) => ({ size: row[`size${which}`], root: row[`root${which}`] ?? "" }))
  expect(provesConsistency(earlier, tree, row.proof ?? [])).toBe(!row.wantErr)
})

it.each(readLines("receipts/canonical-json.jsonl"))("canonical JSON $name", ({ input, output }) =>
  expect(canonicalize(JSON.parse(input))).toBe(output)
)
