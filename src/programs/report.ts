/** Tells people what happened: counts, events, alerts and warnings. None of it can fail a step. */
import * as Effect from "effect/Effect"
import { dimensions, figureOf, limitName } from "../domain/amount.ts"
import type { GuardEvent } from "../domain/events.ts"
import type { Settlement } from "../domain/ledger.ts"
import { toUsd } from "../domain/money.ts"
import type { Bill } from "../domain/quote.ts"
import type { Summary } from "../domain/summary.ts"
import type { Transition } from "../services/Circuit.ts"
import type { Count, SessionState, Step } from "./state.ts"

type Unstamped<Event> = Event extends unknown ? Omit<Event, "atMillis" | "sessionId"> : never

export const emit = (session: SessionState, event: () => Unstamped<GuardEvent>): Effect.Effect<void> => {
  if (!session.telemetry.enabled) return Effect.void
  return session.clock.wallMillis.pipe(
    Effect.map((atMillis) => session.telemetry.emit({ ...event(), atMillis, sessionId: session.id } as GuardEvent)),
    Effect.catchDefect(() => Effect.void)
  )
}

export const count = (session: SessionState, what: Count): void => {
  for (const { counts } of session.lineage) counts[what]++
}

/** A step's arguments are content, so its fields are picked one by one. */
export const stepFields = ({ id, call }: Step) => ({
  stepId: id,
  name: call.name,
  tool: call.tool,
  model: call.model
})

export const costFields = (bill: Bill, { added, overrun }: Settlement) => ({
  model: bill.model,
  chargedUsd: toUsd(added.nanoUsd),
  tokens: added.tokens,
  confirmed: bill.confirmed,
  overran: overrun !== undefined
})

const MAX_SAID = 100

const isFirstTime = (session: SessionState, what: string): boolean =>
  !session.said?.has(what) && Boolean((session.said ??= new Set()).add(what))

export const warnOnce = (session: SessionState, message: string): Effect.Effect<void> =>
  (session.said?.size ?? 0) < MAX_SAID && isFirstTime(session, message)
    ? Effect.logWarning(`Breakwater: ${message}`)
    : Effect.void

export const announceTransition = (session: SessionState, { from, to }: Transition): Effect.Effect<void> => {
  const key = session.circuitKey
  if (to._tag === "Open" && to.trips > from.trips) {
    return emit(session, () => ({ _tag: "CircuitOpened", key, trippedBy: to.trippedBy }))
  }
  return from._tag === "Open" && to._tag === "Closed"
    ? emit(session, () => ({ _tag: "CircuitClosed", key }))
    : Effect.void
}

/** Alerts go by what is spent. Holds are worst cases, and would cry wolf in every burst. */
export const raiseAlerts = ({ lineage }: SessionState): Effect.Effect<void> =>
  lineage.some(({ telemetry }) => telemetry.enabled) ? alertEach(lineage) : Effect.void

const alertEach = Effect.fnUntraced(function* (lineage: ReadonlyArray<SessionState>) {
  for (const session of lineage) {
    if (!session.telemetry.enabled) continue
    const { limits } = session.account
    const { spent } = yield* session.budget.tally(session.account)
    for (const dimension of dimensions) {
      if (!(spent[dimension] / limits[dimension] >= session.alertAt && isFirstTime(session, dimension))) continue
      const figures = { used: figureOf(spent, dimension), max: figureOf(limits, dimension) }
      yield* emit(session, () => ({ _tag: "LimitAlert", limit: limitName(dimension), ...figures }))
    }
  }
})

export const summaryOf = Effect.fnUntraced(function* (session: SessionState): Effect.fn.Return<Summary> {
  const { committed, spent, confirmedNanoUsd } = yield* session.budget.tally(session.account)
  const untilMillis = session.endedAtMillis ?? (yield* session.clock.monotonicMillis)
  return {
    ...session.counts,
    spentUsd: toUsd(spent.nanoUsd),
    heldUsd: toUsd(committed.nanoUsd - spent.nanoUsd),
    unconfirmedUsd: toUsd(spent.nanoUsd - confirmedNanoUsd),
    tokens: spent.tokens,
    modelCalls: spent.modelCalls,
    steps: spent.steps,
    elapsedMillis: Math.round(untilMillis - session.startedAtMillis)
  }
})
