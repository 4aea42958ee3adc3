/** Gathers what a new session needs from the services, under its deadline. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { toNanoUsd } from "../domain/money.ts"
import type { SessionOptions } from "../domain/options/session.ts"
import { invalid, toMillis } from "../domain/options/validation.ts"
import { DurationLimitExceeded } from "../domain/reasons.ts"
import { noCounts } from "../domain/summary.ts"
import { Circuit } from "../services/Circuit.ts"
import { Detector } from "../services/Detector.ts"
import { Histories } from "../services/Histories.ts"
import { sessionServices } from "../services/index.ts"
import { closeAccount, isShadowSession, openAccount } from "./budget/account.ts"
import { Cancellation } from "./cancellation.ts"
import { checkDeadlines } from "./gates/precheck.ts"
import { reportWouldStop } from "./reporting/events.ts"
import { recordBlockedSession } from "./reporting/receipts.ts"
import { SessionHistory, unnamedHistory } from "./state/SessionHistory.ts"
import type { SessionState } from "./state/SessionState.ts"
import { cancellationAt, type Current, depthInside } from "./state/Step.ts"
import { WaitGroup } from "./state/WaitGroup.ts"

/** What an adapter decides about a session. */
export interface Opener {
  /** The session and step around the new one, if any. */
  readonly around: Current | undefined
  /** How long steps that have started may go on once the session is closed. By default they are cancelled at once. */
  readonly graceMillis?: number
  /** Cancelling this cancels the session too. */
  readonly owner?: Cancellation
}

const DEFAULT_ALERT_SHARE = 0.8
const DEFAULT_COOLDOWN_MILLIS = 30_000

/** What the services hand out is kept in a scope of its own, so that a failure here frees it at once. */
export const connect = Effect.fnUntraced(function* (options: SessionOptions, opener: Opener) {
  const cancellation = new Cancellation(opener.around && cancellationAt(opener.around))
  const resources = Scope.makeUnsafe()
  const release = (exit: Exit.Exit<unknown, unknown>) => cancellation.finish(Scope.close(resources, exit))
  yield* Effect.addFinalizer(release)

  let session = opener.around?.session
  const connected = Effect.tap(gather(options, opener, cancellation), (gathered) => watchForStops((session = gathered)))
  return yield* cancellation.orAbandon(connected).pipe(
    Effect.tap(() => (cancellation.reason ? Effect.fail(cancellation.reason) : Effect.void)),
    Effect.tapError((reason) => cancellation.finish(recordBlockedSession(session, options.name, reason))),
    Effect.onError((cause) => release(Exit.failCause(cause))),
    Scope.provide(resources)
  )
})

const watchForStops = Effect.fnUntraced(function* (session: SessionState) {
  for (const name of session.named)
    yield* session.killSwitch.watch(name, (reason) => session.cancellation.cancel(reason))
  yield* checkDeadlines(session)
})

const gather = Effect.fnUntraced(function* (
  options: SessionOptions,
  { around, owner }: Opener,
  cancellation: Cancellation
) {
  const parent = around?.session
  if (owner) yield* cancellation.follow(owner)
  const services = yield* servicesFor(options, parent)
  const { clock } = services
  const startedAtMillis = yield* clock.monotonicMillis
  const maxMillis = toMillis(options.limits?.duration ?? Infinity)
  let session: SessionState | undefined
  let hasExpired = false
  const expire = Effect.suspend(() => {
    if (hasExpired) return Effect.void
    hasExpired = true
    const reason = new DurationLimitExceeded({ scope: "session", maxMillis })
    if (!isShadowSession(options, parent)) return Effect.sync(() => cancellation.cancel(reason))
    return session ? reportWouldStop(session, reason) : Effect.void
  })
  if (maxMillis < Infinity)
    yield* Effect.forkScoped(Effect.andThen(clock.sleep(maxMillis), expire), { startImmediately: true })

  const { progress, polling, pollingAllowance } = parent?.detector ?? {}
  const detector = { progress, polling, pollingAllowance, ...options.detector }
  const lineage = parent ? [...parent.lineage] : []
  const accountScope = Scope.makeUnsafe()
  yield* Effect.addFinalizer((exit) => closeAccount(session, Scope.close(accountScope, exit)))
  session = {
    name: options.name,
    runId: options.runId,
    history: parent?.history ?? (yield* openHistory(options)),
    lineage,
    depth: depthInside(around),
    ...services,
    ...(yield* Scope.provide(openAccount(options, services.budget, parent), accountScope)),
    ...(yield* openCircuit(options, parent)),
    detector,
    watch: yield* (yield* Detector).watch(detector, clock.monotonicMillis),
    allowanceNanoUsd: options.allowanceUsd === undefined ? parent?.allowanceNanoUsd : toNanoUsd(options.allowanceUsd),
    allowanceTokens: options.allowanceTokens ?? parent?.allowanceTokens,
    keepOutputLimit: options.keepOutputLimit ?? parent?.keepOutputLimit ?? false,
    alertAt: options.alertAt ?? parent?.alertAt ?? DEFAULT_ALERT_SHARE,
    cancellation,
    closing: new Cancellation(),
    inFlight: new WaitGroup(),
    background: new WaitGroup(),
    startedAtMillis,
    deadlineMillis: startedAtMillis + maxMillis,
    expire,
    counts: { ...noCounts },
    loopsDetected: 0
  }
  lineage.unshift(session)
  return session
})

/** A nested session stays on its parent's store, so that another layer or shield is no way around a budget or a kill. */
const servicesFor = ({ agent, accounts = [] }: SessionOptions, parent: SessionState | undefined) =>
  Effect.map(sessionServices, (own) => {
    if (!parent || parent.budget === own.budget) return own
    const { budget, killSwitch, approvals, audit } = parent
    const namesAccounts = agent !== undefined || accounts.length > 0
    if (parent.named.length === 0) return namesAccounts || own.budget.requiredAgent ? own : { ...own, budget }
    if (!namesAccounts) return { ...own, budget, killSwitch, approvals, audit }
    throw invalid(
      "nesting",
      "a session that names accounts is inside one of another shield or layer. Use the same for both"
    )
  })

const openHistory = ({ agent, runId, historyId: id = runId }: SessionOptions) =>
  id === undefined ? unnamedHistory : Histories.useSync((storeOf) => new SessionHistory(storeOf({ agent, id })))

const openCircuit = Effect.fnUntraced(function* ({ circuit = {} }: SessionOptions, parent: SessionState | undefined) {
  const { key, maxFailures = Infinity, cooldown = DEFAULT_COOLDOWN_MILLIS } = circuit
  const sharer = key === undefined ? undefined : parent?.lineage.find(({ circuitKey }) => circuitKey === key)
  const breaker =
    sharer?.breaker ?? (yield* (yield* Circuit).breaker({ key, maxFailures, cooldownMillis: toMillis(cooldown) }))
  return { circuitKey: key, breaker, ownsCircuit: !sharer, mayBeOpen: key !== undefined }
})
