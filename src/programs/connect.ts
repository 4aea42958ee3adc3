/** Gathers what a new session needs from the services, under its deadline. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { toNanoUsd } from "../domain/money.ts"
import { amountOf, type SessionOptions } from "../domain/options/session.ts"
import { invalid, toMillis } from "../domain/options/validation.ts"
import { DurationLimitExceeded, type Reason } from "../domain/reasons.ts"
import { Approvals } from "../services/Approvals.ts"
import { Audit } from "../services/Audit.ts"
import { Budget } from "../services/Budget.ts"
import { Circuit } from "../services/Circuit.ts"
import { Clock } from "../services/Clock.ts"
import { Detector } from "../services/Detector.ts"
import { KillSwitch } from "../services/KillSwitch.ts"
import { Policy } from "../services/Policy.ts"
import { Pricing } from "../services/Pricing.ts"
import { ProviderMemory } from "../services/ProviderMemory.ts"
import { Telemetry } from "../services/Telemetry.ts"
import { WaitQueue } from "./budget/waitQueue.ts"
import { Cancellation } from "./cancellation.ts"
import { checkDeadlines } from "./gates/precheck.ts"
import { recordBlockedSession } from "./reporting/receipts.ts"
import { balancesOf, type SessionState } from "./state/SessionState.ts"
import { cancellationAt, type Current, depthInside } from "./state/Step.ts"
import { WaitGroup } from "./state/WaitGroup.ts"

/** What an adapter decides about a session. */
export interface Host {
  /** The session and step around the new one, if any. */
  readonly around: Current | undefined
  /** How long steps that have started may go on once the session is closed. By default they are cancelled at once. */
  readonly graceMillis?: number
  /** Cancelling this cancels the session too. */
  readonly owner?: Cancellation
}

const DEFAULT_ALERT_SHARE = 0.8
const DEFAULT_COOLDOWN_MILLIS = 30_000
/** Above the length of most model calls, since a burst's first calls must end before the queue can move. */
const DEFAULT_QUEUE_TIMEOUT_MILLIS = 120_000

/** What the services hand out is kept in a scope of its own, so that a failure here frees it at once. */
export const connect = Effect.fnUntraced(function* (options: SessionOptions, { around, owner }: Host) {
  const cancellation = new Cancellation(around && cancellationAt(around))
  const [resources, accountScope] = [Scope.makeUnsafe(), Scope.makeUnsafe()]
  const release = (exit: Exit.Exit<unknown, unknown>) => cancellation.finish(Scope.close(resources, exit))
  yield* Effect.addFinalizer(release)

  let session: SessionState | undefined
  const connecting = Effect.gen(function* () {
    yield* Effect.addFinalizer((exit) => closeAccount(session, accountScope, exit))
    const unsubscribe = owner?.onCancel((reason) => cancellation.cancel(reason))
    if (unsubscribe) yield* Effect.addFinalizer(() => Effect.sync(unsubscribe))
    session = yield* gather(options, around, cancellation, accountScope)
    for (const name of session.named) yield* session.killSwitch.watch(name, (reason) => cancellation.cancel(reason))
    yield* checkDeadlines(session)
    return cancellation.reason ? yield* cancellation.reason : session
  })
  const record = (reason: Reason) =>
    cancellation.finish(recordBlockedSession(session ?? around?.session, options.name, reason))
  return yield* cancellation.orAbandon(Scope.provide(connecting, resources)).pipe(
    Effect.tapError(record),
    Effect.onError((cause) => release(Exit.failCause(cause)))
  )
})

/** The account outlasts the session while steps are in the background. Its last balances are kept for the summary. */
const closeAccount = (session: SessionState | undefined, scope: Scope.Closeable, exit: Exit.Exit<unknown, unknown>) => {
  if (!session) return Scope.close(scope, exit)
  const close = session.background.idle.pipe(
    Effect.andThen(Effect.suspend(() => balancesOf(session))),
    Effect.map((balances) => (session.finalBalances = balances)),
    Effect.ensuring(Scope.close(scope, exit))
  )
  return session.background.isEmpty ? close : Effect.forkDetach(close)
}

const gather = Effect.fnUntraced(function* (
  options: SessionOptions,
  around: Current | undefined,
  cancellation: Cancellation,
  accountScope: Scope.Scope
) {
  const parent = around?.session
  const depth = depthInside(around)
  const clock = yield* Clock
  const startedAtMillis = yield* clock.monotonicMillis
  const durationMillis = toMillis(options.limits?.duration ?? Infinity)
  const expire = () => cancellation.cancel(new DurationLimitExceeded({ scope: "session", maxMillis: durationMillis }))
  if (durationMillis < Infinity)
    yield* Effect.forkScoped(Effect.map(clock.sleep(durationMillis), expire), { startImmediately: true })

  // Node builds a UUID from two dozen pieces and keeps them all, until something has to read it whole.
  const id = crypto.randomUUID().toLowerCase()
  const account = yield* Scope.provide(openAccount(id, options, parent), accountScope)
  const { progress, polling, pollingAllowance } = parent?.detector ?? {}
  const detector = { progress, polling, pollingAllowance, ...options.detector }
  const lineage: Array<SessionState> = []
  const session: SessionState = {
    id,
    name: options.name,
    lineage,
    depth,
    ...account,
    ...(yield* openCircuit(options, parent)),
    clock,
    policy: yield* Policy,
    pricing: yield* Pricing,
    providerMemory: yield* ProviderMemory,
    telemetry: yield* Telemetry,
    detector,
    watch: yield* (yield* Detector).watch(detector, clock.monotonicMillis),
    allowanceNanoUsd: options.allowanceUsd === undefined ? parent?.allowanceNanoUsd : toNanoUsd(options.allowanceUsd),
    keepOutputLimit: options.keepOutputLimit ?? parent?.keepOutputLimit ?? false,
    alertAt: options.alertAt ?? parent?.alertAt ?? DEFAULT_ALERT_SHARE,
    cancellation,
    closing: new Cancellation(),
    inFlight: new WaitGroup(),
    background: new WaitGroup(),
    startedAtMillis,
    durationMillis,
    expire,
    counts: { blocked: 0, started: 0, completed: 0, failed: 0, interrupted: 0, overruns: 0, unpriced: 0 },
    loopsDetected: 0
  }
  lineage.push(session, ...(parent?.lineage ?? []))
  return session
})

/** A nested session stays on its parent's store, so that another layer or shield is no way around a budget or a kill. */
const storeFor = Effect.fnUntraced(function* (namesAccounts: boolean, parent: SessionState | undefined) {
  const own = { budget: yield* Budget, killSwitch: yield* KillSwitch, approvals: yield* Approvals, audit: yield* Audit }
  if (!parent || parent.budget === own.budget) return own
  if (parent.named.length === 0) return namesAccounts ? own : { ...own, budget: parent.budget }
  if (!namesAccounts) return parent
  throw invalid(
    "nesting",
    "a session that names accounts is inside one of another shield or layer. Use the same for both"
  )
})

const openAccount = Effect.fnUntraced(function* (
  id: string,
  options: SessionOptions,
  parent: SessionState | undefined
) {
  const required = yield* (yield* Budget).requiredAgent ?? Effect.undefined
  const given = [options.agent, ...(options.accounts ?? [])].filter((name) => name !== undefined)
  const isFirstToName = required !== undefined && !parent?.named.length
  const { budget, killSwitch, approvals, audit } = yield* storeFor(given.length > 0 || isFirstToName, parent)
  const implied = budget.requiredAgent ? required : undefined

  const named = [
    ...new Set([...(parent?.named ?? []), ...given, ...(implied === undefined ? [] : [implied])])
  ].toSorted()
  const agent = options.agent ?? parent?.agent ?? implied
  // A session that names only shared accounts is reported under the first of them.
  const reportedAs = agent ?? named[0]
  yield* budget.open({ id, parent: parent?.id, limits: amountOf(options.limits), named, agent: reportedAs })

  const timeoutMillis = toMillis(options.queueTimeout ?? parent?.queueTimeoutMillis ?? DEFAULT_QUEUE_TIMEOUT_MILLIS)
  const queues = [
    new WaitQueue({ id }, timeoutMillis),
    ...(parent?.queues.filter((queue) => !queue.isNamed) ?? []),
    ...(yield* Effect.forEach(named, (name) => WaitQueue.shared(budget, name)))
  ]
  return { budget, killSwitch, approvals, audit, named, agent, reportedAs, queues, queueTimeoutMillis: timeoutMillis }
})

const openCircuit = Effect.fnUntraced(function* ({ circuit = {} }: SessionOptions, parent: SessionState | undefined) {
  const { key, maxFailures = Infinity, cooldown = DEFAULT_COOLDOWN_MILLIS } = circuit
  const sharer = key === undefined ? undefined : parent?.lineage.find(({ circuitKey }) => circuitKey === key)
  const breaker =
    sharer?.breaker ?? (yield* (yield* Circuit).breaker({ key, maxFailures, cooldownMillis: toMillis(cooldown) }))
  return { circuitKey: key, breaker, ownsCircuit: !sharer }
})
