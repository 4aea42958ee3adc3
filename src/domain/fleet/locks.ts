/** Items have no locks of their own. A transaction that may change one locks a record that stands for it. */
import { hash } from "node:crypto"
import { isApprovalItem } from "../approvals/record.ts"
import type { ItemQuery } from "./items.ts"
import { APPROVALS } from "./record.ts"

/** A request is reached both by its id and through its agent's collection, so all requests share one lock. */
export const approvalsLockFor = ({ names = [], collections = [] }: ItemQuery): Array<string> =>
  collections.length > 0 || names.some(isApprovalItem) ? [APPROVALS] : []

/** The other items, such as a gateway's holds, are spread over 256 locks. */
export const itemLocksFor = ({ names = [] }: ItemQuery): Array<string> =>
  names.filter((name) => !isApprovalItem(name)).map((name) => ` items ${hash("sha256", name).slice(0, 2)}`)
