/** A session's account in the Budget. */
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { type Amount, nothing, unlimited } from "../../domain/amount.ts"
import { amountOf, keptAsideBy, type SessionOptions } from "../../domain/options/session.ts"
import { toMillis } from "../../domain/options/validation.ts"
import { balancesOf, limitsOf, type SessionState } from "../state/SessionState.ts"
import { WaitQueue } from "./waitQueue.ts"

/** Above the length of most model calls, since a burst's first calls must end before the queue can move. */
const DEFAULT_QUEUE_TIMEOUT_MILLIS = 120_000

export const isShadowSession = ({ mode }: SessionOptions, parent: SessionState | undefined): boolean =>
  mode === undefined ? parent?.isShadow === true : mode === "shadow"

export const openAccount = Effect.fnUntraced(function* (
  options: SessionOptions,
  budget: SessionState["budget"],
  parent?: SessionState
) {
  // Node builds a UUID from two dozen pieces and keeps them all, until something has to read it whole.
  const id = crypto.randomUUID().toLowerCase()
  const required = budget.requiredAgent && (yield* budget.requiredAgent)
  const names = [parent?.named, options.agent, options.accounts, required].flatMap((name) => name ?? [])
  const named = [...new Set(names)].toSorted()
  const agent = options.agent ?? parent?.agent ?? required
  // A session that names only shared accounts is reported under the first of them.
  const reportedAs = agent ?? named[0]
  const isShadow = isShadowSession(options, parent)
  const own = { limits: amountOf(options.limits), keptAside: keptAsideBy(options), isShadow }
  yield* budget.open({ id, parent: parent?.id, limits: isShadow ? unlimited : limitsOf(own), named, agent: reportedAs })

  const queueTimeoutMillis = toMillis(
    options.queueTimeout ?? parent?.queueTimeoutMillis ?? DEFAULT_QUEUE_TIMEOUT_MILLIS
  )
  const outer = parent?.queues.filter((queue) => !queue.isNamed) ?? []
  const shared = yield* Effect.forEach(named, (name) => WaitQueue.shared(budget, name))
  const queues = [new WaitQueue({ id }, queueTimeoutMillis), ...outer, ...shared]
  const onLimit = options.onLimit && { handler: options.onLimit, turns: Semaphore.makeUnsafe(1) }
  return { ...own, onLimit, id, named, agent, reportedAs, queues, queueTimeoutMillis }
})

export const setLimits = (session: SessionState, limits: Amount, keptAside = session.keptAside): Effect.Effect<void> =>
  Effect.suspend(() => {
    Object.assign(session, { limits, keptAside })
    return session.isShadow ? Effect.void : session.budget.setLimits(session.id, limitsOf(session))
  })

/** Frees what was kept aside. From now on, only the last step can spend from the session. */
export const beginLastStep = (session: SessionState): Effect.Effect<void> =>
  Effect.suspend(() => {
    session.hasBegunLastStep = true
    return setLimits(session, session.limits, nothing)
  })

/** The account outlasts the session while steps are in the background. Its last balances are kept for the summary. */
export const closeAccount = (session: SessionState | undefined, close: Effect.Effect<void>): Effect.Effect<unknown> => {
  if (!session) return close
  const closed = session.background.idle.pipe(
    Effect.andThen(() => balancesOf(session)),
    Effect.map((balances) => (session.finalBalances = balances)),
    Effect.ensuring(close)
  )
  return session.background.isEmpty ? closed : Effect.forkDetach(closed)
}
