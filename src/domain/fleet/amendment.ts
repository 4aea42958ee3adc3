/**
 * Lets many processes write one account without waiting for each other.
 *
 * Most commits only replace their own lease and add their own spend, and such changes can be applied in any order. So a
 * store may append one to the record as a line of text, although the record has changed since the commit read it. The
 * commit's decisions still stand if both of these hold, which the store checks as it writes:
 *
 * - The record's `epoch` is the same. Every other kind of change, such as a kill or a new budget, starts a new one.
 * - The headroom covers what the commit `uses`. The store sets it when it writes a whole record that it knows to be
 *   current, and lowers it with each amendment. So no limit or alert can have been reached meanwhile.
 *
 * No money is set aside for a process, so an idle one keeps nothing from the others.
 */
import { isDeepStrictEqual } from "node:util"
import { type Returnable, returnable } from "../amount.ts"
import { book, heldOn, usagesOf } from "./account.ts"
import { hasAlerts } from "./notices.ts"
import { accountCodec, type AccountRecord, type Amendment, type Cost, decodeAmendment } from "./record.ts"

/** What a store needs to merge a change into a record that others have changed since it was read. */
export interface Merge {
  readonly epoch: number
  /** After this change. */
  readonly headroom: Cost
  /** Missing if the change needs the record to be exactly as it was read. */
  readonly amendment?: { readonly line: string; readonly uses: Cost } | undefined
}

const apply = (
  account: AccountRecord,
  { writer, lease, spent, atMillis, holdsEnded, activeAtMillis }: Amendment
): void => {
  account.leases = [...account.leases.filter((other) => other.writer !== writer), ...(lease ? [lease] : [])]
  for (const entry of spent) book(account, entry, atMillis)
  account.holdsEnded += holdsEnded
  account.activeAtMillis = activeAtMillis ?? account.activeAtMillis
}

/** A stored account is a line with its record, and then a line for each amendment. */
export const decodeAmended = (text: string, name: string): AccountRecord => {
  const [record, ...lines] = text.split("\n")
  const account = accountCodec.decode(record!, name)
  for (const line of lines) apply(account, decodeAmendment(line))
  account.revision += lines.length
  return account
}

const costBy = (figure: (dimension: Returnable) => number): Cost => ({
  nanoUsd: figure("nanoUsd"),
  tokens: figure("tokens"),
  modelCalls: figure("modelCalls")
})

/** How much more can be held or spent before any limit or alert is reached. It must cover every limit of the account. */
const headroomOf = (account: AccountRecord): Cost => {
  const { budget, refused, waiters } = account
  const windows = usagesOf(account).map((usage) => ({ usage, held: heldOn(account, usage.startMillis) }))
  return costBy((dimension) => {
    if (refused || waiters.length > 0) return -1
    const rooms = windows.flatMap(({ usage, held }) => {
      const [limit, used] = [usage.limits[dimension], usage.spent[dimension]]
      const alerts = hasAlerts(usage) ? budget.alertAt.filter((share) => !(used / limit >= share)) : []
      return [limit - used - held[dimension], ...alerts.map((share) => Math.floor(share * limit) - 1 - used)]
    })
    return Math.floor(Math.min(Number.MAX_SAFE_INTEGER, ...rooms))
  })
}

/** One process's part in a commit. It `uses` all that it asked room for, and all that it charged. */
export interface OwnChange extends Pick<Amendment, "writer" | "lease" | "spent" | "atMillis"> {
  readonly uses: Cost
}

const amendmentFor = (before: AccountRecord, after: AccountRecord, { uses: exact, ...own }: OwnChange) => {
  const uses = costBy((dimension) => Math.ceil(exact[dimension]))
  const headroom = headroomOf(before)
  if (returnable.some((dimension) => uses[dimension] > headroom[dimension])) return undefined
  const amendment: Amendment = {
    ...own,
    holdsEnded: after.holdsEnded - before.holdsEnded,
    activeAtMillis: after.activeAtMillis === before.activeAtMillis ? null : after.activeAtMillis
  }
  // Whatever else the commit changed would be lost, so the amendment must give exactly the record that was decided on.
  const amended = { ...before }
  apply(amended, amendment)
  return isDeepStrictEqual(amended, after) ? { line: JSON.stringify(amendment), uses } : undefined
}

/** Starts a new epoch in `after`, unless the change from `before` is an amendment. */
export const mergeOf = (before: AccountRecord | undefined, after: AccountRecord, own: OwnChange | undefined): Merge => {
  const amendment = before && own && amendmentFor(before, after, own)
  if (!amendment) after.epoch++
  return { epoch: after.epoch, headroom: headroomOf(after), amendment }
}
