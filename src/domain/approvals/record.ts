/** A request as a store keeps it. This shape is the stored format: changing it takes a migration. */
import * as Schema from "effect/Schema"
import type { Items } from "../fleet/items.ts"
import { type ApprovalRequest, states } from "./request.ts"

const { Number, String, optional } = Schema

const Fields = Schema.Struct({
  id: String,
  agent: optional(String),
  accounts: optional(Schema.Array(String)),
  runId: optional(String),
  /** The serial number of the last lifted kill at the time of the request, for the agent and then for each account. */
  killSerials: optional(Schema.Array(Number)),
  tool: String,
  rule: String,
  reason: String,
  state: Schema.Literals(states),
  /** The hash that a call must match. It is emptied when the request can no longer be used. A used approval keeps it, in case it is released. */
  binding: String,
  requestedAtMillis: Number,
  expiresAtMillis: Number,
  /** The id of its latest receipt. */
  receiptId: String,
  note: optional(String),
  /** Who approved or rejected it. */
  by: optional(String),
  /** Identifies the step that used it. Only that step can release it. */
  ticket: optional(String)
})

export type Approval = typeof Fields.Type

const decode = Schema.decodeSync(Schema.fromJsonString(Fields))

const decodeShown = Schema.decodeSync(
  Schema.fromJsonString(Schema.Struct({ args: Schema.Json, cwd: optional(String) }))
)

const PREFIX = "approval "

/** For this long after a request ends, an attempt to decide it is told how it ended. */
const REMEMBERED_MILLIS = 7 * 86_400_000

export const approvalName = (id: string): string => PREFIX + id

/** The arguments are a separate item, so that they are read only for a person, and can be erased on their own. */
export const shownName = (id: string): string => `arguments ${id}`

export const isApprovalItem = (name: string): boolean => name.startsWith(PREFIX) || name.startsWith(shownName(""))

export const collectionOf = (agent = ""): string => `approvals ${agent}`

/** The accounts whose kill ends a request. */
export const accountsOf = ({ agent, accounts = [] }: Pick<ApprovalRequest, "agent" | "accounts">): Array<string> =>
  agent === undefined ? [] : [agent, ...accounts]

export const approvalIn = (items: Items, id: string): Approval | undefined => {
  const record = items.get(approvalName(id))
  return record === undefined ? undefined : decode(record)
}

/** The approvals that a call can still match, among the collections that were read. */
export const openIn = (items: Items, collection?: string): Array<Approval> =>
  items.inCollections
    .filter((item) => item.name.startsWith(PREFIX) && item.collection === (collection ?? item.collection))
    .map(({ record }) => decode(record!))

export const isOpen = ({ binding, state }: Approval): boolean => binding !== "" && state !== "used"

export const save = (items: Items, approval: Approval): Approval => {
  const place = isOpen(approval)
    ? { collection: collectionOf(approval.agent) }
    : { forgetAtMillis: approval.expiresAtMillis + REMEMBERED_MILLIS }
  items.put(approvalName(approval.id), JSON.stringify(approval), place)
  return approval
}

export const shownIn = (items: Items, id: string): Pick<ApprovalRequest, "args" | "cwd"> | undefined => {
  const record = items.get(shownName(id))
  return record === undefined ? undefined : decodeShown(record)
}

export const requestOf = (
  approval: Approval,
  { args, cwd }: Pick<ApprovalRequest, "args" | "cwd">
): ApprovalRequest => ({
  id: approval.id,
  ...(approval.agent !== undefined && { agent: approval.agent }),
  ...(approval.accounts && { accounts: approval.accounts }),
  ...(approval.runId !== undefined && { runId: approval.runId }),
  tool: approval.tool,
  args,
  ...(cwd !== undefined && { cwd }),
  rule: approval.rule,
  reason: approval.reason,
  requestedAt: new Date(approval.requestedAtMillis).toISOString(),
  expiresAt: new Date(approval.expiresAtMillis).toISOString(),
  receiptId: approval.receiptId
})
