/** Writes each of a process's receipts once, although an errand is decided again after a commit whose answer was lost. */
import type { Books } from "../../domain/fleet/books.ts"
import { costed, type Draft } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { Recent } from "../../domain/recent.ts"
import { noCharge } from "../../domain/tally.ts"

/** Above what one commit carries. */
const MAX_SURVIVORS = 200_000

export class Outbox {
  /** By id, each receipt of a commit that turned out to have happened, and whether it let a step through. */
  private readonly survivors = new Recent<string, boolean>(MAX_SURVIVORS)

  survived(id: string, leaf: string): void {
    this.survivors.set(id, JSON.parse(leaf).outcome === "allow")
  }

  has(id: string): boolean {
    return this.survivors.has(id)
  }

  write(books: Books, draft: Draft | undefined): void {
    if (!draft) return
    const wasAllowed = this.survivors.get(draft.id)
    if (wasAllowed === undefined) return books.log.add(draft)
    if (!wasAllowed || draft.type !== "decision" || draft.outcome === "allow") return
    // The log already says that this step was allowed, so it must go on to say that it never started.
    const { agent, reason, id } = draft
    this.survivors.set(id, false)
    books.log.add(
      costed({ type: "outcome", outcome: "not-started", id: newReceiptId(), agent, reason, follows: [id] }, noCharge)
    )
  }
}
