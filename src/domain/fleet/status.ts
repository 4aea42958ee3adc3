/** The status of a named account, as it is shown to people and programs. */
import { toUsd } from "../money.ts"
import { heldOn, isExhausted, isOverspent, usagesOf } from "./account.ts"
import { copyOf, versionOf } from "./budget.ts"
import type { BudgetMode } from "./options.ts"
import type { AccountRecord, FurtherLimit, Kill } from "./record.ts"
import { isEndedRun, isRunName } from "./runs.ts"
import type { Period } from "./window.ts"
import type { WorkingCopy } from "./workingCopy.ts"

export interface KillStatus {
  readonly reason: string
  readonly at: string
  /**
   * `requested` while an operation is still running, and `confirmed` once none is. It is `unknown` if a process went
   * silent with operations running.
   */
  readonly stop: "requested" | "confirmed" | "unknown"
}

/** Figures are for the current window. Times are in ISO 8601. */
export interface AgentStatus {
  /** The name of the agent or shared account. */
  readonly agent: string
  readonly state: "alive" | "killed" | "exhausted"
  /** More is spent than a budget in shadow mode allows. That does not change its `state`. */
  readonly overShadowBudget: boolean
  readonly spentUsd: number
  /** Reserved for steps in flight. */
  readonly heldUsd: number
  /** The part of `spentUsd` that is worst cases, charged because the real cost was never learnt. */
  readonly unconfirmedUsd: number
  readonly tokens: number
  readonly modelCalls: number
  /** Operations that have started and not ended, in all processes. */
  readonly running: number
  /** A limit of `null` is none. */
  readonly budget: {
    readonly usd: number | null
    readonly tokens: number | null
    readonly modelCalls: number | null
    readonly per: Period
    readonly timeZone: string
    readonly alertAt: ReadonlyArray<number>
    readonly mode: BudgetMode
    readonly billingDay: number
    /** Its further limits. Each has either `per` or `rolling`. */
    readonly also: ReadonlyArray<FurtherLimit>
    readonly setBy: "program" | "operator"
  }
  /** Changes whenever the budget does. */
  readonly budgetVersion: string
  /** The pattern whose default budget it has, under what an operator has set. */
  readonly defaultPattern: string | null
  /** The figures in the window of each limit in `budget.also`. */
  readonly also: ReadonlyArray<Pick<AgentStatus, "spentUsd" | "heldUsd" | "tokens" | "modelCalls" | "renewsAt">>
  /** When the next window starts. */
  readonly renewsAt: string | null
  /** All that it has ever spent, whatever the windows and resets. */
  readonly lifetimeUsd: number
  readonly lastActiveAt: string | null
  readonly kill: KillStatus | null
}

const timeOf = (millis: number | null) => (millis === null ? null : new Date(millis).toISOString())

const killStatusOf = ({ reason, atMillis }: Kill, running: number, silent: number): KillStatus => ({
  reason,
  at: new Date(atMillis).toISOString(),
  stop: running > 0 ? "requested" : silent > 0 ? "unknown" : "confirmed"
})

export const statusOf = (account: AccountRecord): AgentStatus => {
  const { spent, kill } = account
  const running = account.leases.reduce((sum, lease) => sum + lease.running, 0)
  return {
    agent: account.name,
    state: kill?.active ? "killed" : isExhausted(account) ? "exhausted" : "alive",
    overShadowBudget: account.budget.mode === "shadow" && isOverspent(account),
    spentUsd: toUsd(spent.nanoUsd),
    heldUsd: toUsd(heldOn(account).nanoUsd),
    unconfirmedUsd: toUsd(spent.unconfirmedNanoUsd),
    tokens: spent.tokens,
    modelCalls: spent.modelCalls,
    running,
    budget: { ...copyOf(account.budget), setBy: account.overridden.length > 0 ? "operator" : "program" },
    budgetVersion: versionOf(account.budget),
    defaultPattern: account.defaultPattern,
    also: usagesOf(account)
      .slice(1)
      .map(({ spent, startMillis, renewsAtMillis = null }) => ({
        spentUsd: toUsd(spent.nanoUsd),
        heldUsd: toUsd(heldOn(account, startMillis).nanoUsd),
        tokens: spent.tokens,
        modelCalls: spent.modelCalls,
        renewsAt: timeOf(renewsAtMillis)
      })),
    renewsAt: timeOf(account.window.endMillis),
    lifetimeUsd: toUsd(account.lifetime.nanoUsd),
    lastActiveAt: timeOf(account.activeAtMillis),
    kill: kill?.active ? killStatusOf(kill, running, account.silent.length) : null
  }
}

const ENDED_RUN_LISTED_MILLIS = 3_600_000

/** A run that has ended leaves the list after an hour. Reports keep its spend. */
export const statusesIn = (copy: WorkingCopy, mayRead = (_agent: string) => true): Array<AgentStatus> => {
  const since = timeOf(copy.nowMillis - ENDED_RUN_LISTED_MILLIS)!
  return copy.names
    .filter(mayRead)
    .map((name) => statusOf(copy.account(name)))
    .filter((status) => !isEndedRun(status) || (status.lastActiveAt ?? "") > since)
}

const TIMES_OF_WORK = /(?<="(?:active|expires)AtMillis":)\d+/g

/**
 * Tells from its stored text that `statusesIn` would leave an account out. Ended runs come to outnumber all else in a
 * store, and decoding them would be most of the work of a list.
 */
export const isLongEnded = (name: string, record: string, nowMillis: number): boolean =>
  isRunName(name) &&
  (record.match(TIMES_OF_WORK) ?? []).every((millis) => Number(millis) <= nowMillis - ENDED_RUN_LISTED_MILLIS)
