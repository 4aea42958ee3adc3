/** Queries on the log, and the shapes of their results. */
import * as Schema from "effect/Schema"
import { agentName } from "../fleet/options.ts"
import * as Check from "../options/validation.ts"
import type { Hash } from "./merkle.ts"
import { type Receipt, receiptOutcomes, receiptTypes } from "./receipt.ts"

export const MAX_PAGE = 10_000

/** A receipt must match every field that is given. */
export interface ReceiptQuery {
  readonly agent?: string | undefined
  readonly type?: Receipt["type"] | undefined
  /** Such as `deny`, `interrupted` or `approved`. */
  readonly outcome?: string | undefined
  readonly tool?: string | undefined
  /** Only the decisions of the session with this id. */
  readonly session?: string | undefined
  /** The earliest and the latest time, as `2027-01-31T09:00:00Z`. */
  readonly since?: string | undefined
  readonly until?: string | undefined
  /** Only those before this index, for the next page. */
  readonly before?: number | undefined
  /** Only those after this index. */
  readonly after?: number | undefined
  /** Only steps that were stopped or cut off. */
  readonly stopped?: boolean | undefined
  /** Only steps that shadow mode let through, and would otherwise have stopped. */
  readonly shadow?: boolean | undefined
  /** By default 50. */
  readonly limit?: number | undefined
}

const instant = Check.option(
  "a time with its offset, such as 2027-01-31T09:00:00Z",
  (time) =>
    typeof time === "string" && /^\d{4}-\d\d-\d\dT.+(Z|[+-]\d\d:\d\d)$/.test(time) && Date.parse(time) > -Infinity
)

export const checkReceiptQuery = Check.validator("receipt query", {
  agent: agentName,
  type: Check.option(`one of ${receiptTypes.join(", ")}`, (type) => receiptTypes.includes(type as Receipt["type"])),
  outcome: Check.option(`one of ${receiptOutcomes.join(", ")}`, (outcome) =>
    receiptOutcomes.includes(outcome as string)
  ),
  tool: Check.name,
  session: Check.name,
  since: instant,
  until: instant,
  before: Check.wholeNumber(0),
  after: Check.wholeNumber(0),
  stopped: Check.flag,
  shadow: Check.flag,
  limit: Check.wholeNumber(1, MAX_PAGE)
})

const { NullOr, Finite: Number, String } = Schema

/** A pruned receipt has only its hash. */
export const Leaf = Schema.Struct({ index: Number, hash: String, leaf: NullOr(String) })
export type Leaf = typeof Leaf.Type

/** An inclusion proof: one receipt, and the hashes that link it to a checkpoint. */
export interface Proof {
  readonly leaf: string
  readonly index: number
  readonly hashes: ReadonlyArray<Hash>
  readonly checkpoint: string
}

export const LogState = Schema.Struct({
  /** The verifier key, as the store has it. */
  key: NullOr(String),
  checkpoint: NullOr(String),
  /** How many receipts the checkpoint covers, how many there are, and how many have been pruned. */
  signedSize: Number,
  size: Number,
  pruned: Number,
  /** The reason why this process cannot sign, or `null` if it can. */
  problem: NullOr(String)
})
export type LogState = typeof LogState.Type
