/** The life of a request: pending, then approved and used once, or rejected, expired or withdrawn. */
import { randomBytes } from "node:crypto"
import type { Books } from "../fleet/books.ts"
import { type Approval, approvalIn, isOpen, openIn, requestOf, save, shelfOf, shownIn, shownName } from "./record.ts"
import {
  type Answer,
  type ApprovalRequest,
  type Asking,
  type Grant,
  NotPending,
  sealOf,
  type Standing
} from "./request.ts"

const MAX_OPEN = 1000
const DEFAULT_LIFE_MILLIS = 3_600_000

const sweepBy = ({ log: { head } }: Books, millis: number): void => {
  head.sweepAtMillis = Math.min(head.sweepAtMillis ?? Infinity, millis)
}

/** Ends the wait for a person, which erases the arguments. */
const conclude = (
  books: Books,
  approval: Approval,
  outcome: "approved" | "rejected" | "expired" | "withdrawn",
  { reason: note, by }: Partial<Answer> = {}
): Approval => {
  const { id, agent, tool, binding, requestedAtMillis, expiresAtMillis } = approval
  books.items.put(shownName(id), null)
  const follows = [approval.receiptId]
  const receiptId = books.log.note({ type: "approval", outcome, approvalId: id, agent, tool, follows, note, by })
  // An answer stands for as long as the request could have, so that a late one is still of use.
  const answered = { expiresAtMillis: books.nowMillis + expiresAtMillis - requestedAtMillis, binding, note }
  const isAnswer = outcome === "approved" || outcome === "rejected"
  return save(books.items, { ...approval, state: outcome, receiptId, ...(isAnswer ? answered : { binding: "" }) })
}

const upToDate = (books: Books, approval: Approval): Approval => {
  if (!isOpen(approval) || books.nowMillis < approval.expiresAtMillis) return approval
  if (approval.state === "rejected") return save(books.items, { ...approval, binding: "" })
  return conclude(books, approval, "expired")
}

const current = (books: Books, id: string | undefined): Approval | undefined => {
  const approval = id === undefined ? undefined : approvalIn(books.items, id)
  return approval && upToDate(books, approval)
}

const stillOpen = (books: Books, shelf?: string): Array<Approval> =>
  openIn(books.items, shelf)
    .map((approval) => upToDate(books, approval))
    .filter(isOpen)

/** For books that have every shelf. */
export const sweep = (books: Books): void => {
  books.log.head.sweepAtMillis = null
  for (const { expiresAtMillis } of stillOpen(books)) sweepBy(books, expiresAtMillis)
}

const file = (books: Books, asking: Asking): Approval => {
  const { agent, tool, rule, reason, args, cwd, receipt, lifeMillis = DEFAULT_LIFE_MILLIS } = asking
  const id = randomBytes(6).toString("hex")
  const times = { requestedAtMillis: books.nowMillis, expiresAtMillis: books.nowMillis + lifeMillis }
  books.items.put(shownName(id), JSON.stringify({ args, cwd }))
  sweepBy(books, times.expiresAtMillis)
  return save(books.items, {
    id,
    agent,
    tool,
    rule,
    reason,
    binding: sealOf(asking),
    state: "pending",
    receiptId: receipt.id,
    ...times
  })
}

/** Uses up the answer to this call if there is one. Otherwise the call shares the request for it, or makes one. */
export const claim = (books: Books, asking: Asking): Standing => {
  const open = stillOpen(books, shelfOf(asking.agent))
  const awaited = current(books, asking.awaited)
  const isRefused = awaited?.agent === asking.agent && (awaited?.state === "expired" || awaited?.state === "rejected")
  const seal = sealOf(asking)
  const found = isRefused ? awaited : open.find(({ binding }) => binding === seal)

  if (found?.state === "approved") {
    const ticket = crypto.randomUUID()
    save(books.items, { ...found, state: "used", ticket })
    return { _tag: "Granted", id: found.id, receiptId: found.receiptId, ticket }
  }
  if (found && found.state !== "pending") {
    const { id, receiptId, state, note = "" } = save(books.items, { ...found, binding: "" })
    return state === "rejected" ? { _tag: "Rejected", id, receiptId, note } : { _tag: "Expired", id, receiptId }
  }
  if (!found && open.length >= MAX_OPEN)
    return { _tag: "Unasked", why: `The agent already has ${MAX_OPEN} open requests. Decide some of them first.` }

  const approval = found ?? file(books, asking)
  const follows = [...(found ? [found.receiptId] : []), ...(asking.receipt.follows ?? [])]
  books.log.add({ ...asking.receipt, approvalId: approval.id, ...(found && { follows: [...new Set(follows)] }) })
  const expiresInMillis = approval.expiresAtMillis - books.nowMillis
  return { _tag: "Pending", request: requestOf(approval, asking), expiresInMillis }
}

/** The first answer stands. Gives the request as it was shown. */
export const decide = (books: Books, id: string, answer: Answer): ApprovalRequest | NotPending => {
  const approval = current(books, id)
  if (approval?.state !== "pending") return new NotPending({ id, state: approval?.state ?? "unknown" })
  const request = requestOf(approval, shownIn(books.items, id) ?? { args: null })
  conclude(books, approval, answer.approved ? "approved" : "rejected", answer)
  return request
}

/** The step that used it never started. Saying so twice changes nothing, even if another step has used it since. */
export const giveBack = (books: Books, { id, agent, ticket }: Grant): void => {
  const approval = approvalIn(books.items, id)
  if (approval?.state !== "used" || approval.agent !== agent || approval.ticket !== ticket) return
  save(books.items, { ...approval, state: "approved" })
  sweepBy(books, approval.expiresAtMillis)
}

export const withdraw = (books: Books, { id, agent }: Pick<ApprovalRequest, "id" | "agent">): void => {
  const approval = current(books, id)
  if (approval?.state === "pending" && approval.agent === agent) conclude(books, approval, "withdrawn")
}
