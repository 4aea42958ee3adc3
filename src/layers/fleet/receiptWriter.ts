/** Writes each receipt once, even when a write is decided again after a commit whose reply was lost. */
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import { withCost, type Draft } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { noCharge } from "../../domain/tally.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"

/** More than one commit can carry. */
const MAX_REMEMBERED = 200_000

export class ReceiptWriter {
  /** By id, the receipts of lost commits that turned out to have happened. One that allowed a step may need an outcome. */
  private readonly committed = new BoundedMap<string, { readonly endingId?: string }>(MAX_REMEMBERED)

  markCommitted(draft: Draft): void {
    const allowsStep = draft.type === "decision" && draft.outcome === "allow"
    if (!this.isCommitted(draft.id)) this.committed.set(draft.id, allowsStep ? { endingId: newReceiptId() } : {})
  }

  isCommitted(id: string): boolean {
    return this.committed.has(id)
  }

  /** It changes nothing but the copy, since this commit may fail too. */
  write(copy: WorkingCopy, draft: Draft | undefined): void {
    if (!draft) return
    const committed = this.committed.get(draft.id)
    if (!committed) return copy.log.add(draft)
    if (!committed.endingId || draft.type !== "decision" || draft.outcome === "allow") return
    // The step was refused this time, but the log already says that it was allowed. So add that it never started.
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
