import type { KeyObject } from "node:crypto"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { AuditFailed } from "../domain/log/errors.ts"
import type { Hash } from "../domain/log/merkle.ts"
import type { Leaf, LogState, Proof, ReceiptQuery } from "../domain/log/query.ts"
import type { DecisionDraft, Receipt } from "../domain/log/receipt.ts"
import type { Span } from "../domain/log/spans.ts"
import type { GuardUnavailable } from "../domain/reasons.ts"

type Answer<A, E = never> = Effect.Effect<A, E | GuardUnavailable>

/** The signed log of receipts. A `reference` is a receipt's id or its index. */
export class Audit extends Context.Service<
  Audit,
  {
    /** Succeeds once the receipt of a check is durable. */
    readonly record: (decision: DecisionDraft) => Answer<void>
    /** The step is stopped whatever happens, so in an outage its receipt is written later. */
    readonly recordStop: (decision: DecisionDraft) => Effect.Effect<void>
    /** Newest first. */
    readonly list: (query: ReceiptQuery) => Answer<ReadonlyArray<Receipt>>
    /** A receipt, and with it those that it follows from or that follow from it, oldest first. */
    readonly chain: (
      reference: string
    ) => Answer<{ readonly receipt: Receipt; readonly chain: ReadonlyArray<Receipt> }, AuditFailed>
    /** Signs what is unsigned, if this process can. Only with `start` does it begin a log that does not exist. */
    readonly state: (options?: { readonly start?: boolean }) => Answer<LogState>
    readonly leaves: (span: Span) => Answer<ReadonlyArray<Leaf>>
    /** With the salt of its digest, which is no part of the proof. */
    readonly prove: (reference: string) => Answer<Proof & { readonly salt: string | null }, AuditFailed>
    readonly proveConsistency: (earlier: number, size: number) => Answer<ReadonlyArray<Hash>, AuditFailed>
    /** Erases the receipts from before a time, and gives how many there were. */
    readonly prune: (beforeMillis: number) => Answer<number, AuditFailed>
    /** Gives the new verifier key. Without `to`, the new key is made. `lost` goes ahead without the old one. */
    readonly rotate: (options: {
      readonly to?: KeyObject | undefined
      readonly lost: boolean
    }) => Answer<string, AuditFailed>
  }
>()("breakwater/Audit") {}
