/** Verifies an exported log in one pass and constant memory. A log that fails is read again to locate the problem. */
import { type Checkpoint, openCheckpoint, type Verifier } from "./checkpoint.ts"
import { failed } from "./errors.ts"
import { isHash, leafHash, CompactRange, rootOf, type TreeHead } from "./merkle.ts"
import type { Receipt } from "./receipt.ts"

/** Reads a file's non-blank lines in batches. */
export type Lines = () => AsyncIterable<ReadonlyArray<string>>

export interface ExportedLog {
  readonly checkpoint: string
  readonly receipts: Lines
  /** The hash of each leaf. Pruned leaves need it. For other leaves it only helps to locate a change. */
  readonly hashes: Lines | undefined
}

/** Weaknesses that the log itself records, and that an auditor should know about. */
export interface Caveats {
  /** Receipts that were written without the key, and signed afterwards. */
  signedLate: number
  /** Receipts of stopped steps that were dropped in an outage. */
  dropped: number
  /** Changes of key that the old key did not sign. */
  unvouchedKeys: number
}

export interface Verified extends Checkpoint, Caveats {
  readonly pruned: number
  /** The size of the earlier checkpoint. */
  readonly since: number | null
}

const indexIn = (line: string): number => Number(/"index":(\d+)/.exec(line)?.[1])

const isAboutTheLog = /"type":"(?:late|gap|key|prune)"/

const parsed = (line: string): Partial<Receipt> => {
  try {
    return JSON.parse(line) ?? {}
  } catch {
    return {}
  }
}

class LogPass {
  readonly range = new CompactRange()
  readonly caveats: Caveats = { signedLate: 0, dropped: 0, unvouchedKeys: 0 }
  /** The index that the first line claims. */
  first: number | undefined
  lines = 0
  /** The root at the size of the earlier checkpoint. */
  earlierRoot = rootOf([])
  private prunings: Array<{ readonly index: number; readonly before: number }> = []
  private readonly earlierSize: number | undefined

  constructor(earlier: TreeHead | undefined) {
    this.earlierSize = earlier?.size
  }

  /** The index before which the log's own `prune` receipts say that receipts were erased. */
  get prunedBefore(): number {
    return this.prunings.reduce((most, { before }) => Math.max(most, before), 0)
  }

  addHash(hash: string): void {
    this.range.append(hash)
    if (this.range.to === this.earlierSize) this.earlierRoot = rootOf(this.range.peaks)
  }

  addLine(line: string): void {
    this.lines++
    this.addHash(leafHash(line))
    if (!isAboutTheLog.test(line)) return
    // Anyone who can write to the store can add receipts that get signed late, so do not trust their indexes or ranges.
    const [receipt, index] = [parsed(line) as Receipt, this.range.to - 1]
    const upTo = (most: number, figure: number) => Math.max(0, Math.min(most, Math.floor(figure) || 0))
    if (receipt.type === "prune") this.prunings.push({ index, before: upTo(index, receipt.before) })
    if (receipt.type === "gap") this.caveats.dropped += upTo(Infinity, receipt.count)
    if (receipt.type === "key" && !receipt.vouched) this.caveats.unvouchedKeys++
    if (receipt.type !== "late") return
    const from = upTo(index, receipt.from)
    this.caveats.signedLate += index - from
    this.prunings = this.prunings.filter((pruning) => pruning.index < from)
  }
}

async function* oneByOne(lines: Lines, skip = 0) {
  for await (const batch of lines()) for (const line of batch) if (skip-- <= 0) yield line
}

const read = async ({ receipts, hashes }: ExportedLog, earlier: TreeHead | undefined): Promise<LogPass> => {
  const pass = new LogPass(earlier)
  for await (const batch of receipts()) {
    if (pass.first === undefined && batch.length > 0) {
      const first = (pass.first = indexIn(batch[0]!) || 0)
      for await (const pruned of first > 0 && hashes ? hashes() : []) {
        for (const hash of pruned) if (pass.range.to < first && isHash(hash)) pass.addHash(hash)
        if (pass.range.to === first) break
      }
    }
    for (const line of batch) pass.addLine(line)
  }
  return pass
}

/** Returns the exported hashes, if they produce the checkpoint's root. */
const signedHashes = async ({ hashes }: ExportedLog, { size, root }: TreeHead): Promise<Lines | undefined> => {
  const range = new CompactRange()
  for await (const batch of hashes?.() ?? []) for (const hash of batch) if (isHash(hash)) range.append(hash)
  return range.to === size && rootOf(range.peaks) === root ? hashes : undefined
}

const diagnose = async (exported: ExportedLog, tree: TreeHead, pass: LogPass): Promise<string> => {
  const start = Math.min(pass.first ?? 0, pass.prunedBefore)
  const surplus = start + pass.lines - tree.size
  const hashes = await signedHashes(exported, tree)
  const expected = hashes && oneByOne(hashes, start)

  let index = start
  for await (const line of oneByOne(exported.receipts)) {
    const claimed = indexIn(line)
    if (index === tree.size || claimed !== index || (expected && (await expected.next()).value !== leafHash(line))) {
      await expected?.return()
      const where = `Receipt ${index}, on line ${index - start + 1},`
      if (surplus > 0)
        return `Line ${index - start + 1} was added or changed: the checkpoint does not cover it, and the file has ${surplus} too many.`
      if (surplus < 0 && claimed > index) return `${where} was removed: the next is ${claimed}.`
      const isMoved = surplus === 0 && claimed !== index && claimed >= start && claimed < tree.size
      return isMoved ? `${where} is out of order: one that says ${claimed} is in its place.` : `${where} was changed.`
    }
    index++
  }
  await expected?.return()
  if (surplus < 0)
    return `The log was cut short: it ends before receipt ${index}, and the checkpoint covers ${tree.size}.`
  if (start > 0)
    return `The receipts before ${start} were pruned, and either the file of their hashes is missing or changed, or a later receipt was changed.`
  return "A receipt was changed: together they do not give the checkpoint's root. The export's file of hashes would say which, but it is missing or changed too."
}

export const checkExtends = (checkpoint: Checkpoint, earlier: Checkpoint, isConsistent: boolean): void => {
  if (earlier.origin !== checkpoint.origin) throw failed("The earlier checkpoint is of another log.")
  if (earlier.size > checkpoint.size)
    throw failed(
      `The log was rolled back: it has ${checkpoint.size} receipts, and the earlier checkpoint covers ${earlier.size}.`
    )
  if (!isConsistent)
    throw failed(
      `The log was rewritten: its first ${earlier.size} receipts are not those that the earlier checkpoint covers.`
    )
}

/** Rejects with `AuditFailed`. `earlier` is a checkpoint of the same log that the auditor has kept. */
export const verifyLog = async (
  exported: ExportedLog,
  trusted: ReadonlyArray<Verifier>,
  earlier?: Checkpoint
): Promise<Verified> => {
  const checkpoint = openCheckpoint(exported.checkpoint, trusted)

  const pass = await read(exported, earlier)
  const { range, first: pruned = 0 } = pass
  const isWhole = range.to === checkpoint.size && rootOf(range.peaks) === checkpoint.root
  if (!isWhole || pruned > pass.prunedBefore) throw failed(await diagnose(exported, checkpoint, pass))
  if (earlier) checkExtends(checkpoint, earlier, pass.earlierRoot === earlier.root)
  return { ...checkpoint, pruned, since: earlier?.size ?? null, ...pass.caveats }
}
