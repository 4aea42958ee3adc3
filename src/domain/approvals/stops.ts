/** The reasons why a tool call is blocked. They never tell the model how to approve, since it may have a shell. */
import { type Decision, NO_OTHER_ROUTE } from "../firewall/policy/decision.ts"
import { ApprovalExpired, ApprovalRejected, ApprovalRequired, PolicyDenied } from "../reasons.ts"

const fieldsOf = ({ rule, reason, challenge = reason, safePath, receiptId }: Decision) => ({
  rule,
  reason,
  challenge,
  safePath,
  receiptId
})

export const denied = (decision: Decision): PolicyDenied => new PolicyDenied(fieldsOf(decision))

export const required = (decision: Decision, next: string, approvalId?: string): ApprovalRequired => {
  const fields = fieldsOf(decision)
  if (approvalId === undefined) return new ApprovalRequired({ ...fields, next })
  const challenge = `${fields.challenge} Tell the user that request ${approvalId} is waiting. Once it is approved, exactly the same call will run.`
  return new ApprovalRequired({ ...fields, challenge, next, approvalId })
}

export const rejected = (decision: Decision, { id, note }: { readonly id: string; readonly note: string }) =>
  new ApprovalRejected({
    ...fieldsOf(decision),
    challenge: `This call was not run, because a person rejected it${note && `: ${JSON.stringify(note)}`}. ${NO_OTHER_ROUTE}`,
    approvalId: id,
    note
  })

export const expired = (decision: Decision, approvalId: string): ApprovalExpired =>
  new ApprovalExpired({
    ...fieldsOf(decision),
    challenge: `This call was not run, because nobody approved it in time. ${decision.reason} ${NO_OTHER_ROUTE}`,
    approvalId
  })
