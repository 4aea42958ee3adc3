/** What is happening now, and what happened in one session. All of it is read from receipts. */
import * as Effect from "effect/Effect"
import { checkAgentQuery } from "../../domain/fleet/agentPage.ts"
import { type AgentStatus, statusOf } from "../../domain/fleet/status.ts"
import type { Receipt } from "../../domain/log/receipt.ts"
import { isReceiptId } from "../../domain/log/receiptId.ts"
import { agentPage } from "../../layers/fleet/agentPages.ts"
import { FleetParts } from "../../layers/fleet/parts.ts"
import { inRealTime } from "../../layers/realTime.ts"
import { Audit } from "../../services/Audit.ts"
import type { RowQuery } from "../../services/Store.ts"
import { logTail } from "../activity/logTail.ts"
import { RecentStops } from "../activity/recentStops.ts"
import { type Rate, runsOutAt, SpendRates } from "../activity/spendRates.ts"
import type { Handlers } from "./handler.ts"

const DEFAULT_LIMIT = 50
const RECEIPTS_FOR_RATES = 50_000
const RECEIPTS_FOR_STOPS = 200_000
const TIMELINE_STEPS = 200
const PATIENCE_MILLIS = 1000

const receiptsWhere = Effect.fnUntraced(function* (query: Omit<RowQuery, "limit">) {
  const { access } = yield* FleetParts
  const rows = yield* access.run(access.store.receipts({ ...query, limit: 10 }))
  return rows.flatMap(({ leaf }) => (leaf === null ? [] : (JSON.parse(leaf) as Receipt)))
})

const timeline: Handlers<"timeline">["timeline"] = Effect.fnUntraced(function* ({ receipt: reference, before }) {
  const audit = yield* Audit
  const { receipt, chain } = yield* audit.chain(reference)
  const own = receipt.type === "decision" ? receipt : chain.find(({ id }) => id === receipt.follows?.[0])
  if (own?.type !== "decision" || own.session === undefined) return { receipts: chain, hasEarlier: false }

  const found = yield* audit.list({ agent: own.agent, session: own.session, before, limit: TIMELINE_STEPS + 1 })
  const decisions = found.slice(0, TIMELINE_STEPS)
  const endings = yield* Effect.forEach(decisions, ({ id }) => receiptsWhere({ follows: id }), { concurrency: 4 })
  const steps = [...decisions, ...endings.flat().filter(({ type }) => type !== "decision")]
  const killIds = steps.flatMap((step) => ("reason" in step && step.reason === "Killed" && step.follows?.at(-1)) || [])
  const causes = yield* Effect.forEach([...new Set(killIds)].filter(isReceiptId), (id) => receiptsWhere({ id }))
  const receipts = [...steps, ...causes.flat().filter(({ type }) => type === "kill")]
  return { receipts: receipts.toSorted((a, b) => a.index - b.index), hasEarlier: found.length > TIMELINE_STEPS }
})

const rateOf = (status: AgentStatus, perHour: Rate, nowMillis: number) => ({
  status,
  perHour,
  runsOutAt: runsOutAt(status, perHour, nowMillis)
})

export const activityHandlers = (): Handlers<"rates" | "ratePage" | "stops" | "timeline"> => {
  const [rates, stops] = [new SpendRates(), new RecentStops()]
  const readRates = logTail({}, RECEIPTS_FOR_RATES, rates)
  const readStops = logTail({ stopped: true }, RECEIPTS_FOR_STOPS, stops)

  const ratesOf = Effect.fnUntraced(function* (statuses: ReadonlyArray<AgentStatus>) {
    const { nowMillis } = yield* readRates
    const perHour = rates.perHour(
      nowMillis,
      statuses.map(({ agent }) => agent)
    )
    return statuses
      .filter(({ agent }) => perHour.has(agent))
      .map((status) => rateOf(status, perHour.get(status.agent)!, nowMillis))
  })

  return {
    timeline,
    rates: Effect.fnUntraced(function* ({ accounts, search = "", limit = accounts?.length ?? DEFAULT_LIMIT }) {
      const [{ access }, { nowMillis }] = [yield* FleetParts, yield* readRates]
      const fastest = [...rates.perHour(nowMillis, accounts)]
        .filter(([name]) => name.toLowerCase().includes(search.toLowerCase()))
        .toSorted(([, a], [, b]) => b.usd - a.usd || b.tokens - a.tokens)
        .slice(0, limit)
      return yield* access.read(
        fastest.map(([name]) => name),
        (copy) =>
          fastest
            .filter(([name]) => copy.has(name))
            .map(([name, perHour]) => rateOf(statusOf(copy.account(name)), perHour, nowMillis))
      )
    }),
    ratePage: Effect.fnUntraced(function* (query) {
      checkAgentQuery(query)
      const page = yield* agentPage(yield* FleetParts, query)
      // The page is where an agent is killed, so a log that is slow or damaged must not keep it back.
      const inTime = inRealTime(Effect.timeout(ratesOf(page.agents), PATIENCE_MILLIS))
      return { ...page, rates: yield* Effect.orElseSucceed(inTime, () => null) }
    }),
    stops: ({ account, limit = DEFAULT_LIMIT }) =>
      Effect.map(readStops, ({ pruned }) =>
        stops
          .newestFirst(account)
          .filter(({ last }) => last.index >= pruned)
          .slice(0, limit)
      )
  }
}
