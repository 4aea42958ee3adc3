/** A kill of all agents. It is one record, the fleet's, and each account takes it on when it is next read. */
import type { LogAppender } from "../log/appender.ts"
import { EVERY_AGENT } from "../log/receipt.ts"
import type { AccountRecord, FleetRecord, Kill } from "./record.ts"

interface Copy {
  readonly fleet: FleetRecord
  readonly log: LogAppender
  readonly nowMillis: number
}

/** For a kill that was made earlier, and is only written now. */
export type MadeEarlier = Pick<Kill, "receiptId" | "atMillis">

export const killAll = ({ fleet, log, nowMillis }: Copy, reason: string, made?: MadeEarlier): void => {
  const receiptId = log.note({ type: "kill", agent: EVERY_AGENT, note: reason || undefined }, made?.receiptId)
  fleet.killAll = fleet.lastKillAll = { reason, atMillis: made?.atMillis ?? nowMillis, receiptId }
  fleet.killAlls++
}

export const reviveAll = ({ fleet, log }: Copy): void => {
  if (fleet.killAll) log.note({ type: "revive", agent: EVERY_AGENT, follows: [fleet.killAll.receiptId] })
  fleet.killAll = null
}

/**
 * Applies the kill-alls that the account has not seen, and lifts one that is over. An account that was killed by name
 * stays so, and one that was revived by name stays alive until the next kill-all.
 */
export const followKillAll = (account: AccountRecord, { killAll, lastKillAll, killAlls }: FleetRecord): void => {
  const unseen = killAlls - account.killAllsSeen
  // The fleet's record was read before the account's.
  if (unseen < 0) return
  account.killAllsSeen = killAlls
  const { kill } = account
  if (unseen > 0 && lastKillAll && (!kill?.active || kill.all))
    account.kill = { serial: (kill?.serial ?? 0) + unseen, active: true, ...lastKillAll, all: true }
  if (account.kill?.active && account.kill.all && !killAll) account.kill = { ...account.kill, active: false }
}
