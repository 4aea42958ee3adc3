/** Removes a named account and its history. Its receipts stay, since a signed log cannot be edited. */
import { endOpenOf } from "../approvals/lifecycle.ts"
import { toUsd } from "../money.ts"
import { invalid } from "../options/validation.ts"
import { inQuotes } from "../util/text.ts"
import type { AccountRecord } from "./record.ts"
import type { WorkingCopy } from "./workingCopy.ts"

/** The copy must have been read with every collection of approvals. */
export const removeAccount = (copy: WorkingCopy, account: AccountRecord): void => {
  const { name, leases, lifetime, revision, epoch } = account
  // Their costs would bring the account back, with no budget.
  if (leases.length > 0)
    throw invalid("removal", `${inQuotes(name)} has steps in flight. Kill it, and remove it once they have ended`)
  endOpenOf(copy, name)
  copy.fleet.firstRevision = Math.max(copy.fleet.firstRevision, revision + 1, epoch + 1)
  copy.log.note({ type: "removal", agent: name, lifetimeUsd: toUsd(lifetime.nanoUsd) })
  copy.remove(name)
}
