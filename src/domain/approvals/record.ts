/** A request as a store keeps it. This shape is the stored format: changing it takes a migration. */
import * as Schema from "effect/Schema"
import type { Items } from "../fleet/items.ts"
import { type ApprovalRequest, states } from "./request.ts"

const { Number, String, optional } = Schema

const Fields = Schema.Struct({
  id: String,
  agent: optional(String),
  tool: String,
  rule: String,
  reason: String,
  state: Schema.Literals(states),
  /** Empty once no call can match it. A used one keeps it, in case it is given back. */
  binding: String,
  requestedAtMillis: Number,
  expiresAtMillis: Number,
  /** The last of its receipts. */
  receiptId: String,
  note: optional(String),
  /** That of the step that used it. */
  ticket: optional(String)
})

export type Approval = typeof Fields.Type

const decode = Schema.decodeSync(Schema.fromJsonString(Fields))

const decodeShown = Schema.decodeSync(
  Schema.fromJsonString(Schema.Struct({ args: Schema.Json, cwd: optional(String) }))
)

const PREFIX = "approval "

/** For this long after its end, deciding a request says what became of it. */
const REMEMBERED_MILLIS = 7 * 86_400_000

export const approvalName = (id: string): string => PREFIX + id

/** The arguments are an item of their own, so that they are read only for a person, and erased alone. */
export const shownName = (id: string): string => `arguments ${id}`

export const collectionOf = (agent = ""): string => `approvals ${agent}`

export const approvalIn = (items: Items, id: string): Approval | undefined => {
  const record = items.get(approvalName(id))
  return record === undefined ? undefined : decode(record)
}

/** Those that a call can still match, on the shelves that were read. */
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
  tool: approval.tool,
  args,
  ...(cwd !== undefined && { cwd }),
  rule: approval.rule,
  reason: approval.reason,
  requestedAt: new Date(approval.requestedAtMillis).toISOString(),
  expiresAt: new Date(approval.expiresAtMillis).toISOString(),
  receiptId: approval.receiptId
})
