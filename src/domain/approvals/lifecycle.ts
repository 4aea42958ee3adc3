/** The life of a request: pending, then approved and used once, or rejected, expired or withdrawn. */
import { randomBytes } from "node:crypto"
import type { WorkingCopy } from "../fleet/workingCopy.ts"
import {
  accountsOf,
  type Approval,
  approvalIn,
  isOpen,
  openIn,
  requestOf,
  save,
  collectionOf,
  shownIn,
  shownName
} from "./record.ts"
import {
  type Answer,
  type ApprovalRequest,
  type ApprovalClaim,
  type Grant,
  NotPending,
  sealOf,
  type ApprovalStatus
} from "./request.ts"

const MAX_OPEN = 1000
const DEFAULT_LIFE_MILLIS = 3_600_000

const scheduleSweep = ({ approvals }: WorkingCopy, millis: number): void => {
  approvals.sweepAtMillis = Math.min(approvals.sweepAtMillis ?? Infinity, millis)
}

/** Ends the wait for a person, which erases the arguments. */
const conclude = (
  copy: WorkingCopy,
  approval: Approval,
  outcome: "approved" | "rejected" | "expired" | "withdrawn",
  { reason: note, by }: Partial<Answer> = {}
): Approval => {
  const { id, agent, tool, binding, requestedAtMillis, expiresAtMillis } = approval
  copy.items.put(shownName(id), null)
  const follows = [approval.receiptId]
  const receiptId = copy.log.note({ type: "approval", outcome, approvalId: id, agent, tool, follows, note, by })
  // An answer is valid for as long as the request was, so that a late one can still be used.
  const answered = { expiresAtMillis: copy.nowMillis + expiresAtMillis - requestedAtMillis, binding, note, by }
  const isAnswer = outcome === "approved" || outcome === "rejected"
  return save(copy.items, { ...approval, state: outcome, receiptId, ...(isAnswer ? answered : { binding: "" }) })
}

const lastKillOf = (copy: WorkingCopy, name: string) => (copy.has(name) ? copy.account(name).kill : null)

/** A kill ends a pending request, even if it has been lifted since. Only accounts that the working copy has read are checked. */
export const wasKilled = (copy: WorkingCopy, approval: Approval): boolean =>
  approval.state === "pending" &&
  accountsOf(approval).some((name, index) => {
    const [kill, serial] = [lastKillOf(copy, name), approval.killSerials?.[index]]
    return kill && (serial === undefined ? kill.atMillis >= approval.requestedAtMillis : kill.serial > serial)
  })

const upToDate = (copy: WorkingCopy, approval: Approval): Approval => {
  if (wasKilled(copy, approval)) return conclude(copy, approval, "withdrawn", { reason: "killed" })
  if (!isOpen(approval) || copy.nowMillis < approval.expiresAtMillis) return approval
  if (approval.state === "rejected") return save(copy.items, { ...approval, binding: "" })
  return conclude(copy, approval, "expired")
}

const current = (copy: WorkingCopy, id: string | undefined): Approval | undefined => {
  const approval = id === undefined ? undefined : approvalIn(copy.items, id)
  return approval && upToDate(copy, approval)
}

const stillOpen = (copy: WorkingCopy, collection?: string): Array<Approval> =>
  openIn(copy.items, collection)
    .map((approval) => upToDate(copy, approval))
    .filter(isOpen)

/** Expires the overdue requests. The copy must have been read with every collection. */
export const sweep = (copy: WorkingCopy): void => {
  copy.approvals.sweepAtMillis = null
  for (const { expiresAtMillis } of stillOpen(copy)) scheduleSweep(copy, expiresAtMillis)
}

const fileRequest = (copy: WorkingCopy, claim: ApprovalClaim): Approval => {
  const { agent, accounts, runId, tool, rule, reason, args, cwd, receipt, lifeMillis = DEFAULT_LIFE_MILLIS } = claim
  const id = randomBytes(6).toString("hex")
  const times = { requestedAtMillis: copy.nowMillis, expiresAtMillis: copy.nowMillis + lifeMillis }
  copy.items.put(shownName(id), JSON.stringify({ args, cwd }))
  scheduleSweep(copy, times.expiresAtMillis)
  const kills = accountsOf(claim).map((name) => lastKillOf(copy, name))
  return save(copy.items, {
    id,
    agent,
    accounts,
    runId,
    killSerials: kills.map((kill) => (kill ? kill.serial - Number(kill.active) : 0)),
    tool,
    rule,
    reason,
    binding: sealOf(claim),
    state: "pending",
    receiptId: receipt.id,
    ...times
  })
}

/** Uses up the answer to this call if there is one. Otherwise joins the pending request for the same call, or files one. */
export const claim = (copy: WorkingCopy, claim: ApprovalClaim): ApprovalStatus => {
  const open = stillOpen(copy, collectionOf(claim.agent))
  const awaited = current(copy, claim.awaited)
  const isRefused = awaited?.agent === claim.agent && (awaited?.state === "expired" || awaited?.state === "rejected")
  const seal = sealOf(claim)
  const found = isRefused ? awaited : open.find(({ binding }) => binding === seal)

  if (found?.state === "approved") {
    const ticket = crypto.randomUUID()
    save(copy.items, { ...found, state: "used", ticket })
    return { _tag: "Granted", id: found.id, receiptId: found.receiptId, ticket }
  }
  if (found && found.state !== "pending") {
    const { id, receiptId, state, note = "" } = save(copy.items, { ...found, binding: "" })
    return state === "rejected" ? { _tag: "Rejected", id, receiptId, note } : { _tag: "Expired", id, receiptId }
  }
  if (!found && open.length >= MAX_OPEN)
    return { _tag: "Unasked", why: `The agent already has ${MAX_OPEN} open requests. Decide some of them first.` }

  const approval = found ?? fileRequest(copy, claim)
  const follows = [...(found ? [found.receiptId] : []), ...(claim.receipt.follows ?? [])]
  copy.log.add({ ...claim.receipt, approvalId: approval.id, ...(found && { follows: [...new Set(follows)] }) })
  const expiresInMillis = approval.expiresAtMillis - copy.nowMillis
  return { _tag: "Pending", request: requestOf(approval, claim), expiresInMillis }
}

/** Only the first answer counts. Returns the request as the person saw it. */
export const decide = (copy: WorkingCopy, id: string, answer: Answer): ApprovalRequest | NotPending => {
  const approval = current(copy, id)
  if (approval?.state !== "pending")
    return new NotPending({ id, state: approval?.state ?? "unknown", by: approval?.by })
  const request = requestOf(approval, shownIn(copy.items, id) ?? { args: null })
  conclude(copy, approval, answer.approved ? "approved" : "rejected", answer)
  return request
}

/** Ends the requests and answers of an account that is removed, so that a new one of its name cannot use them. */
export const endOpenOf = (copy: WorkingCopy, account: string): void => {
  for (const approval of openIn(copy.items).filter((each) => accountsOf(each).includes(account))) {
    if (approval.state === "rejected") save(copy.items, { ...approval, binding: "" })
    else conclude(copy, approval, "withdrawn", { reason: "removed" })
  }
}

/** Makes an approval usable again. A repeat changes nothing, even if another step has used the approval since. */
export const release = (copy: WorkingCopy, { id, agent, ticket }: Grant): void => {
  const approval = approvalIn(copy.items, id)
  if (approval?.state !== "used" || approval.agent !== agent || approval.ticket !== ticket) return
  save(copy.items, { ...approval, state: "approved" })
  scheduleSweep(copy, approval.expiresAtMillis)
}

export const withdraw = (copy: WorkingCopy, { id, agent }: Pick<ApprovalRequest, "id" | "agent">): void => {
  const approval = current(copy, id)
  if (approval?.state === "pending" && approval.agent === agent) conclude(copy, approval, "withdrawn")
}
