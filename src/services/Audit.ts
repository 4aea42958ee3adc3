import type { KeyObject } from "node:crypto"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { AuditFailed } from "../domain/log/errors.ts"
import type { Hash } from "../domain/log/merkle.ts"
import type { Leaf, LogState, Proof, ReceiptQuery } from "../domain/log/query.ts"
import type { DecisionDraft, Receipt } from "../domain/log/receipt.ts"
import type { LeafRange } from "../domain/log/treeShape.ts"
import type { GuardUnavailable } from "../domain/reasons.ts"

type AuditEffect<A, E = never> = Effect.Effect<A, E | GuardUnavailable>

/** The signed log of receipts. A `reference` is a receipt's id or its index. */
export class Audit extends Context.Service<
  Audit,
  {
    /** Succeeds once the receipt of a check is durable. */
    readonly record: (decision: DecisionDraft) => AuditEffect<void>
    /** Records a block. The step is blocked in any case, so during an outage the receipt is written later. */
    readonly recordStop: (decision: DecisionDraft) => Effect.Effect<void>
    /** Newest first. It waits for this process's writes in flight. */
    readonly list: (query: ReceiptQuery) => AuditEffect<ReadonlyArray<Receipt>>
    /** A receipt, and all the receipts that are linked to it, oldest first. */
    readonly chain: (
      reference: string
    ) => AuditEffect<{ readonly receipt: Receipt; readonly chain: ReadonlyArray<Receipt> }, AuditFailed>
    /** Signs any unsigned receipts, if this process has the key. It begins a new log only with `start`. */
    readonly state: (options?: { readonly start?: boolean }) => AuditEffect<LogState>
    readonly leaves: (range: LeafRange) => AuditEffect<ReadonlyArray<Leaf>>
    /** Also returns the salt of the receipt's digest, which is not part of the proof. */
    readonly prove: (reference: string) => AuditEffect<Proof & { readonly salt: string | null }, AuditFailed>
    readonly proveConsistency: (earlier: number, size: number) => AuditEffect<ReadonlyArray<Hash>, AuditFailed>
    /** Erases the receipts from before a time, and returns how many there were. */
    readonly prune: (beforeMillis: number) => AuditEffect<number, AuditFailed>
    /**
     * Changes the signing key to `to`, or to a new one, and returns its verifier key. With `lost`, the old key is not
     * needed.
     */
    readonly rotate: (options: {
      readonly to?: KeyObject | undefined
      readonly lost: boolean
    }) => AuditEffect<string, AuditFailed>
  }
>()("breakwater/Audit") {}
