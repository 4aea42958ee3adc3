/** Writes each of a process's receipts once, although an errand is decided again after a commit whose answer was lost. */
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import { withCost, type Draft } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { noCharge } from "../../domain/tally.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"

/** Above what one commit carries. */
const MAX_REMEMBERED = 200_000

export class ReceiptWriter {
  /** By id, each receipt of a commit that turned out to have happened. One that let a step through may need an ending. */
  private readonly committed = new BoundedMap<string, { readonly endingId?: string }>(MAX_REMEMBERED)

  markCommitted(id: string, leaf: string): void {
    if (!this.isCommitted(id))
      this.committed.set(id, JSON.parse(leaf).outcome === "allow" ? { endingId: newReceiptId() } : {})
  }

  isCommitted(id: string): boolean {
    return this.committed.has(id)
  }

  /** It changes nothing but the books, since this commit may not happen either. */
  write(copy: WorkingCopy, draft: Draft | undefined): void {
    if (!draft) return
    const committed = this.committed.get(draft.id)
    if (!committed) return copy.log.add(draft)
    if (!committed.endingId || draft.type !== "decision" || draft.outcome === "allow") return
    // The log already says that this step was allowed, so it must go on to say that it never started.
    const { agent, reason, id } = draft
    const ending = {
      type: "outcome",
      outcome: "not-started",
      id: committed.endingId,
      agent,
      reason,
      follows: [id]
    } as const
    this.write(copy, withCost(ending, noCharge))
  }
}
