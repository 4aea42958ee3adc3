/** Seeded logs of many sizes, tampered with in every way that the verifier must catch. */
import { createHash, generateKeyPairSync } from "node:crypto"
import canonicalize from "canonicalize"
import { describe, expect, it } from "vitest"
import { LogAppender } from "../../src/domain/log/appender.ts"
import { openCheckpoint, parseVerifier, signCheckpoint, signerOf } from "../../src/domain/log/checkpoint.ts"
import * as Merkle from "../../src/domain/log/merkle.ts"
import { consistencyPath, inclusionPath } from "../../src/domain/log/treeShape.ts"
import { verifyLog } from "../../src/domain/log/verify.ts"
import { seeded } from "../support/random.ts"

const newSigner = () => signerOf("breakwater/test", generateKeyPairSync("ed25519").privateKey)
const signer = newSigner()

const sha256 = (...parts) =>
  createHash("sha256")
    .update(Buffer.concat(parts.map((part) => Buffer.from(part))))
    .digest()

/** The definition in RFC 6962, word for word. */
const treeHash = (leaves) => {
  if (leaves.length <= 1) return leaves.length === 0 ? sha256() : sha256([0], leaves[0])
  const half = 2 ** Math.ceil(Math.log2(leaves.length) - 1)
  return sha256([1], treeHash(leaves.slice(0, half)), treeHash(leaves.slice(half)))
}
const headOf = (leaves) => ({ origin: signer.name, size: leaves.length, root: treeHash(leaves).toString("base64") })

class Log {
  lines = []
  head = undefined

  append(drafts, signers = [signer]) {
    const journal = new LogAppender(this.head, () => signers)
    for (const draft of drafts) journal.note(draft)
    const { head, receipts: rows } = journal.append(0)
    this.head = head
    this.lines.push(...rows.map(({ leaf }) => leaf))
    return (this.checkpoint = journal.head.checkpoint)
  }
}

const kills = (count) => Array.from({ length: count }, () => ({ type: "kill", agent: "é", note: 'a "type":"prune"' }))

/** Some batches are written without the key. */
const randomLog = (random) => {
  const log = new Log()
  const first = log.append(kills(random.int(2, 9)))
  for (let batch = random.int(0, 8); batch > 0; batch--)
    log.append(kills(random.int(1, 12)), random.chance(0.4) ? [] : undefined)
  log.append(kills(1))
  return Object.assign(log, { first })
}

const listing = (lines) =>
  lines &&
  async function* () {
    for (let start = 0; start < lines.length; start += 7) yield lines.slice(start, start + 7)
  }

const verdict = (log, { lines = log.lines, checkpoint = log.checkpoint, keys = [signer], since, hashes } = {}) =>
  verifyLog(
    { checkpoint, receipts: listing(lines), hashes: listing(hashes) },
    keys,
    since && openCheckpoint(since, [signer])
  ).then(
    () => "verified",
    ({ message }) => message
  )

describe.each(Array.from({ length: 40 }, (_, seed) => seed))("seed %i", (seed) => {
  const random = seeded(seed)
  const log = randomLog(random)
  const { lines } = log
  const hashes = lines.map(Merkle.leafHash)
  const at = random.int(0, lines.length - 2)

  it("has the root of the RFC, and proofs that hold for it alone", async () => {
    const tree = headOf(lines)
    expect(log.checkpoint).toBe(signCheckpoint(tree, [signer]))
    expect(await verdict(log, { since: log.first })).toBe("verified")
    const rootsOf = (path) => path.map(({ from, to }) => headOf(lines.slice(from, to)).root)
    const inclusion = rootsOf(inclusionPath(at, tree.size))
    expect([at, at + 1].map((index) => Merkle.provesInclusion(hashes[index], at, tree, inclusion))).toEqual([
      true,
      false
    ])
    const consistency = rootsOf(consistencyPath(at + 1, tree.size))
    const earlier = [lines.slice(0, at + 1), lines.slice(1, at + 2)].map(headOf)
    expect(earlier.map((each) => Merkle.provesConsistency(each, tree, consistency))).toEqual([true, false])
  })

  it("names a changed, removed, reordered or added receipt, and a cut tail", async () => {
    const place = random.int(0, lines[at].length - 1)
    const changed = `${lines[at].slice(0, place)}~${lines[at].slice(place + 1)}`
    const cases = [
      [lines.with(at, changed), `Receipt ${at}, on line ${at + 1}, was changed`],
      [lines.toSpliced(at, 1), `Receipt ${at}, on line ${at + 1}, was removed`],
      [lines.toSpliced(at, 2, lines[at + 1], lines[at]), `Receipt ${at}, on line ${at + 1}, is out of order`],
      [lines.toSpliced(at, 0, lines[at].replace('"at":"1', '"at":"2')), `Line ${at + 1} was added`],
      [[...lines, lines[at]], `Line ${lines.length + 1} was added`],
      [lines.slice(0, at), `cut short: it ends before receipt ${at}`],
      [lines.slice(at + 1), "Receipt 0, on line 1, was removed"]
    ]
    for (const [tampered, named] of cases) {
      expect(await verdict(log, { lines: tampered, hashes })).toContain(named)
      expect(await verdict(log, { lines: tampered })).not.toBe("verified")
      expect(await verdict(log, { lines: tampered, hashes: tampered.map(Merkle.leafHash) })).not.toBe("verified")
    }
  })

  it("refuses a wrong key, and a checkpoint with any character changed", async () => {
    const forger = newSigner()
    expect(await verdict(log, { keys: [forger] })).toContain("not signed by the key given")
    expect(await verdict(log, { checkpoint: signCheckpoint(headOf(lines), [{ ...forger, id: signer.id }]) })).toContain(
      "was changed"
    )
    const characters = [...log.checkpoint]
    const place = random.int(0, characters.length - 1)
    const checkpoint = characters.with(place, characters[place] === "B" ? "C" : "B").join("")
    expect(await verdict(log, { checkpoint })).toMatch(/^The checkpoint/)
  })

  it("shows a log that its own key has rewritten or cut only against an earlier checkpoint", async () => {
    for (const [forged, named] of [
      [lines.with(at, lines[at].replace('"at":"1', '"at":"2')), "rewritten"],
      [lines.slice(0, at), "rolled back"]
    ]) {
      const signedAgain = { lines: forged, checkpoint: signCheckpoint(headOf(forged), [signer]) }
      expect(await verdict(signedAgain)).toBe("verified")
      expect(await verdict(signedAgain, { since: log.checkpoint })).toContain(named)
    }
  })

  it("verifies a pruned log, but not a removal that is passed off as pruning", async () => {
    const pruned = (signers, first) => {
      const copy = Object.assign(new Log(), log, { lines: [...lines] })
      copy.append([{ type: "prune", before: at + 1 }], signers)
      copy.append(kills(1))
      return verdict(copy, {
        lines: copy.lines.slice(first),
        hashes: copy.lines.map(Merkle.leafHash),
        since: log.first
      })
    }
    expect(await pruned([signer], at + 1)).toBe("verified")
    expect(await pruned([signer], at + 2)).toContain(`Receipt ${at + 1}, on line 1, was removed`)
    expect(await pruned([], at + 1)).toContain("Receipt 0, on line 1, was removed")
  })
})

it("believes no line about its own place, so a forger can neither hide late signing nor fake a pruning", async () => {
  const log = new Log()
  log.append(kills(4))
  const forged = ['{"before":3,"index":0,"type":"prune"}', '{"from":7,"index":5,"type":"late"}']
  const lines = [...log.lines, ...forged, '{"from":4,"index":6,"type":"late"}']
  const evidence = { checkpoint: signCheckpoint(headOf(lines), [signer]), hashes: listing(lines.map(Merkle.leafHash)) }
  expect(await verifyLog({ ...evidence, receipts: listing(lines) }, [signer])).toMatchObject({ signedLate: 2 })
  await expect(verifyLog({ ...evidence, receipts: listing(lines.slice(3)) }, [signer])).rejects.toThrow("was removed")
})

it("writes leaves as RFC 8785 does, whatever a name holds", () => {
  const log = new Log()
  const name = 'é"\\ud800\u2028\0😀'
  log.append([
    { type: "decision", outcome: "allow", tool: name, name: "\ud800", holdUsd: 1e-9, follows: ["\udc00"], salt: "s" },
    { type: "outcome", outcome: "failed", costUsd: 1e21, tokens: 0, confirmed: false, model: name, reason: undefined }
  ])
  expect(log.lines.map((line) => canonicalize(JSON.parse(line)))).toEqual(log.lines)
  expect(JSON.parse(log.lines[0])).toMatchObject({ tool: name, name: "\ufffd", follows: ["\ufffd"] })
})

it("reads a verifier key only if its parts agree", () => {
  expect(parseVerifier(` ${signer.text}\r\n`).text).toBe(signer.text)
  expect([signer.text.replace("test", "best"), signer.text.slice(0, -1), ""].map(parseVerifier)).toEqual([
    undefined,
    undefined,
    undefined
  ])
})
