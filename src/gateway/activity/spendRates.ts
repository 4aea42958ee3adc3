/** How fast each account is spending, from its receipts. The stored history is by the quarter hour, which is too coarse. */
import { limitOptions } from "../../domain/fleet/limitsInUse.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import type { Receipt } from "../../domain/log/receipt.ts"
import { type TimeSpan, toMillis } from "../../domain/options/validation.ts"
import type { LogReader } from "./logTail.ts"

const HOUR_MILLIS = 3_600_000
const SLOT_MILLIS = 5000
/** A rate is the higher of these two averages, so a runaway shows at once and a slow step does not look like a rest. */
const [SHORT_MILLIS, LONG_MILLIS] = [60_000, 300_000]
const MAX_OPEN_STEPS = 100_000

export type Rate = Record<(typeof limitOptions)[number], number>

type Slot = Rate & { readonly startMillis: number }

export class SpendRates implements LogReader {
  private readonly slots = new Map<string, Array<Slot>>()
  /** An outcome names only its agent. The shared accounts that it was charged to are in its decision. */
  private readonly accountsOfStep = new Map<string, ReadonlyArray<string>>()
  /** Every receipt from this time on has been seen. */
  private knownSinceMillis: number | undefined = 0

  onGap(): void {
    this.slots.clear()
    this.knownSinceMillis = undefined
  }

  add(receipt: Receipt): void {
    this.knownSinceMillis ??= Date.parse(receipt.at)
    if (receipt.type === "decision" && receipt.outcome === "allow" && receipt.accounts) {
      if (this.accountsOfStep.size >= MAX_OPEN_STEPS) this.accountsOfStep.clear()
      this.accountsOfStep.set(receipt.id, receipt.accounts)
    }
    if (receipt.type !== "outcome" || receipt.agent === undefined) return
    const [decision = ""] = receipt.follows ?? []
    const accounts = [receipt.agent, ...(receipt.accounts ?? this.accountsOfStep.get(decision) ?? [])]
    this.accountsOfStep.delete(decision)
    const cost = { usd: receipt.costUsd, tokens: receipt.tokens, modelCalls: receipt.model === undefined ? 0 : 1 }
    for (const account of accounts) this.charge(account, Date.parse(receipt.at), cost)
  }

  /** What each of these accounts uses in an hour, if it is spending. Those that have stopped are forgotten. */
  perHour(nowMillis: number, accounts: Iterable<string> = this.slots.keys()): Map<string, Rate> {
    for (const [account, slots] of this.slots)
      if (slots.at(-1)!.startMillis <= nowMillis - LONG_MILLIS) this.slots.delete(account)
    const rates = new Map<string, Rate>()
    for (const account of accounts) {
      const slots = this.slots.get(account) ?? []
      const average = (limit: keyof Rate, millis: number) =>
        slots.reduce((sum, slot) => sum + (slot.startMillis > nowMillis - millis ? slot[limit] : 0), 0) /
        Math.max(1000, Math.min(millis, nowMillis - (this.knownSinceMillis ?? 0)))
      const rateOf = (limit: keyof Rate) =>
        HOUR_MILLIS * Math.max(average(limit, SHORT_MILLIS), average(limit, LONG_MILLIS))
      const rate = { usd: rateOf("usd"), tokens: rateOf("tokens"), modelCalls: rateOf("modelCalls") }
      if (limitOptions.some((limit) => rate[limit] > 0)) rates.set(account, rate)
    }
    return rates
  }

  private charge(account: string, atMillis: number, cost: Rate): void {
    const startMillis = atMillis - (atMillis % SLOT_MILLIS)
    const slots = this.slots.get(account) ?? []
    const last = slots.at(-1)
    if (last && last.startMillis >= startMillis) for (const limit of limitOptions) last[limit] += cost[limit]
    else {
      const recent = slots.filter((slot) => slot.startMillis > startMillis - LONG_MILLIS)
      this.slots.set(account, [...recent, { ...cost, startMillis }])
    }
  }
}

/** When the first limit is reached at this rate. A limit whose window starts afresh before then is never reached. */
export const runsOutAt = (status: AgentStatus, perHour: Rate, nowMillis: number): string | null => {
  const windows = [{ ...status.budget, rolling: null }, ...status.budget.also]
  const times = [status, ...status.also].flatMap(({ spentUsd: usd, tokens, modelCalls, renewsAt }, index) =>
    limitOptions.flatMap((limit) => {
      const { [limit]: max, rolling } = windows[index]!
      if (max === null || perHour[limit] === 0) return []
      const millisFor = (amount: number) => (Math.max(0, amount) / perHour[limit]) * HOUR_MILLIS
      const atMillis = nowMillis + millisFor(max - { usd, tokens, modelCalls }[limit])
      const isReached = rolling
        ? millisFor(max) <= toMillis(rolling as TimeSpan)
        : renewsAt === null || atMillis < Date.parse(renewsAt)
      return isReached ? atMillis : []
    })
  )
  // A time that is infinite, or beyond the calendar, gives null.
  return new Date(Math.min(...times)).toJSON()
}
