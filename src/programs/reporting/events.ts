/** Tells people what happened: counts, events, alerts and warnings. None of it can fail a step. */
import * as Effect from "effect/Effect"
import { dimensions, figureOf, limitName } from "../../domain/amount.ts"
import { asEnforced } from "../../domain/balance.ts"
import type { GuardEvent } from "../../domain/events.ts"
import { isPolicyReason } from "../../domain/firewall/block.ts"
import type { Settlement } from "../../domain/hold.ts"
import { toUsd } from "../../domain/money.ts"
import { describeFault } from "../../domain/options/validation.ts"
import type { Bill, Described } from "../../domain/quote.ts"
import type { Reason } from "../../domain/reasons.ts"
import type { Counts } from "../../domain/summary.ts"
import type { CircuitTransition } from "../../services/Circuit.ts"
import { balancesOf, forLineage, type SessionState } from "../state/SessionState.ts"

type Unstamped<Event> = Event extends unknown ? Omit<Event, "atMillis" | "sessionId"> : never

export const emit = (session: SessionState, event: () => Unstamped<GuardEvent>): Effect.Effect<void> => {
  if (!session.telemetry.enabled) return Effect.void
  return session.clock.wallMillis.pipe(
    Effect.map((atMillis) => session.telemetry.emit({ ...event(), atMillis, sessionId: session.id } as GuardEvent)),
    Effect.catchDefect(() => Effect.void)
  )
}

export const count = (session: SessionState, what: keyof Counts): void => {
  for (const { counts } of session.lineage) counts[what]++
}

export const countCharge = (session: SessionState, bill: Bill, { overrun }: Settlement): void => {
  if (bill.unpriced) count(session, "unpriced")
  if (overrun) count(session, "overruns")
}

/** A step's arguments are content, so its fields are picked one by one. */
export const stepFields = ({ id, call }: { readonly id: number; readonly call: Described }) => ({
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

const MAX_WARNINGS = 100

const isFirstTime = (session: SessionState, what: string): boolean =>
  !session.reported?.has(what) && Boolean((session.reported ??= new Set()).add(what))

export const warnOnce = (session: SessionState, message: string): Effect.Effect<void> =>
  (session.reported?.size ?? 0) < MAX_WARNINGS && isFirstTime(session, message)
    ? Effect.logWarning(`Breakwater: ${message}`)
    : Effect.void

export const warnOfFault = (session: SessionState, message: string, error: unknown): Effect.Effect<void> =>
  warnOnce(session, `${message} ${describeFault(error)}`)

/** The log gets one warning for each kind of reason. The policy gives its own, for each rule. */
export const reportWouldStop = (session: SessionState, reason: Reason, step?: Parameters<typeof stepFields>[0]) => {
  count(session, "wouldStop")
  const event = emit(session, () => ({ _tag: "WouldStop", ...(step && stepFields(step)), reason: reason._tag }))
  if (isPolicyReason(reason) || !isFirstTime(session, reason._tag)) return event
  const warning = `Without shadow mode, work would have been stopped with this message: “${reason.message}” Nothing was stopped.`
  return Effect.andThen(event, warnOnce(session, warning))
}

/** Remembers the circuit's state at once, and gives the event to emit. */
export const noteTransition = (session: SessionState, { from, to }: CircuitTransition): Effect.Effect<void> => {
  const key = session.circuitKey
  session.mayBeOpen = key !== undefined || to._tag === "Open"
  if (to._tag === "Open" && to.trips > from.trips)
    return emit(session, () => ({ _tag: "CircuitOpened", key, trippedBy: to.trippedBy }))
  const hasClosed = from._tag === "Open" && to._tag === "Closed"
  return hasClosed ? emit(session, () => ({ _tag: "CircuitClosed", key })) : Effect.void
}

/** Alerts go by what is spent. Holds are worst cases, and would raise a false alarm in every burst. */
export const raiseAlerts = (session: SessionState): Effect.Effect<void> => forLineage(session, alert)

const alert = Effect.fnUntraced(function* (session: SessionState) {
  const [own] = session.telemetry.enabled ? (yield* balancesOf(session)).map(asEnforced) : []
  for (const dimension of dimensions) {
    if (!own || !(own.tally.spent[dimension] / own.limits[dimension] >= session.alertAt)) continue
    const [used, max] = [figureOf(own.tally.spent, dimension), figureOf(own.limits, dimension)]
    if (isFirstTime(session, dimension))
      yield* emit(session, () => ({ _tag: "LimitAlert", limit: limitName(dimension), used, max }))
  }
})
