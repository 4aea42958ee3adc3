import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import type { NamedAccount } from "../domain/ledger.ts"
import { toNanoUsd } from "../domain/money.ts"
import { amountOf, type DetectorOptions, type SessionOptions } from "../domain/options/session.ts"
import { invalid, toMillis } from "../domain/options/validation.ts"
import { Approvals } from "../services/Approvals.ts"
import { Audit } from "../services/Audit.ts"
import { Budget } from "../services/Budget.ts"
import { Circuit } from "../services/Circuit.ts"
import { Clock } from "../services/Clock.ts"
import { Detector } from "../services/Detector.ts"
import { KillSwitch } from "../services/KillSwitch.ts"
import { Policy } from "../services/Policy.ts"
import { Pricing } from "../services/Pricing.ts"
import { Telemetry } from "../services/Telemetry.ts"
import { Lifetime } from "./lifetime.ts"
import { Line } from "./line.ts"
import { depthInside, type Position, type Purse, type SessionState } from "./state.ts"

const DEFAULT_ALERT_SHARE = 0.8
const DEFAULT_COOLDOWN_MILLIS = 30_000
/** Above the length of most model calls, since a burst's first calls must end before the line can move. */
const DEFAULT_QUEUE_TIMEOUT_MILLIS = 120_000

const namedPurses = new WeakMap<NamedAccount, Purse>()

/** All of a process's sessions wait for a named account in one line. */
const purseOf = (account: NamedAccount): Purse => {
  if (!namedPurses.has(account)) namedPurses.set(account, { account, line: new Line() })
  return namedPurses.get(account)!
}

/** Inside a session with named accounts, its store keeps the books, so that another layer or shield is no way out. */
const keepersFor = Effect.fnUntraced(function* (
  { agent, accounts = [] }: SessionOptions,
  parent: SessionState | undefined
) {
  const own = { budget: yield* Budget, killSwitch: yield* KillSwitch, approvals: yield* Approvals, audit: yield* Audit }
  if (!parent?.account.named.length || parent.budget === own.budget) return own
  if (agent === undefined && accounts.length === 0) return parent
  throw invalid(
    "nesting",
    "a session that names accounts is inside one of another shield or layer. Use the same for both"
  )
})

const noOptions: DetectorOptions = {}

const detectorOf = ({ detector = noOptions }: SessionOptions, parent: SessionState | undefined): DetectorOptions => {
  if (!parent && detector === noOptions) return detector
  const { progress, polling, pollingAllowance } = parent?.detector ?? noOptions
  return { progress, polling, pollingAllowance, ...detector }
}

/** Node joins an id from two dozen pieces and keeps them all, until something has to read it whole. */
const newSessionId = () => crypto.randomUUID().toLowerCase()

const closer = (session: SessionState) => () =>
  Effect.sync(() => {
    session.timer?.interruptUnsafe()
    session.lifetime.end()
  })

/** Gathers a session's state from the services. It stays among its owners' members until the scope closes. */
export const openSession = Effect.fnUntraced(function* (
  options: SessionOptions,
  around: Position | undefined,
  owner: Lifetime | undefined
) {
  const { limits, circuit = {}, queueTimeout } = options
  const parent = around?.session
  const { approvals, audit, budget, killSwitch } = yield* keepersFor(options, parent)
  const account = yield* budget.open(amountOf(limits), parent?.account, options)
  const clock = yield* Clock

  const sharer = circuit.key === undefined ? undefined : parent?.lineage.find((each) => each.circuitKey === circuit.key)
  const breaker =
    sharer?.breaker ??
    (yield* (yield* Circuit).breaker({
      key: circuit.key,
      maxFailures: circuit.maxFailures ?? Infinity,
      cooldownMillis: toMillis(circuit.cooldown ?? DEFAULT_COOLDOWN_MILLIS)
    }))

  const detector = detectorOf(options, parent)

  const session: SessionState = {
    id: newSessionId(),
    name: options.name,
    lineage: [],
    purses: [],
    circuitKeepers: [],
    depth: depthInside(around),
    approvals,
    audit,
    budget,
    killSwitch,
    clock,
    policy: yield* Policy,
    pricing: yield* Pricing,
    telemetry: yield* Telemetry,
    account,
    line: new Line(),
    queueTimeoutMillis: toMillis(queueTimeout ?? parent?.queueTimeoutMillis ?? DEFAULT_QUEUE_TIMEOUT_MILLIS),
    allowanceNanoUsd: options.allowanceUsd === undefined ? parent?.allowanceNanoUsd : toNanoUsd(options.allowanceUsd),
    circuitKey: circuit.key,
    breaker,
    watch: yield* (yield* Detector).watch(detector, clock.monotonicMillis),
    detector,
    nudge: undefined,
    startedAtMillis: yield* clock.monotonicMillis,
    durationMillis: toMillis(limits?.duration ?? Infinity),
    timer: undefined,
    endedAtMillis: undefined,
    unknownCost: undefined,
    counts: { blocked: 0, started: 0, completed: 0, failed: 0, interrupted: 0, overruns: 0, unpriced: 0 },
    alertAt: options.alertAt ?? parent?.alertAt ?? DEFAULT_ALERT_SHARE,
    said: undefined,
    parked: undefined,
    cutOff: undefined,
    lifetime: new Lifetime(parent?.lifetime, around?.step?.lifetime, owner)
  }
  const lineage = (session.lineage = parent ? [session, ...parent.lineage] : [session])
  session.purses = account.named.length > 0 ? [...lineage, ...account.named.map(purseOf)] : lineage
  session.circuitKeepers = sharer ? parent!.circuitKeepers : parent ? [session, ...parent.circuitKeepers] : lineage
  yield* Scope.addFinalizerExit(yield* Effect.scope, closer(session))
  for (const { name } of account.named) yield* killSwitch.watch(name, session.lifetime.cut.bind(session.lifetime))
  return session
})
