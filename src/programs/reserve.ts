/**
 * Takes a step's hold, waiting in line while open holds are all that stands in its way.
 *
 * Every account has a line. A step joins the innermost one that stops it. It keeps that place while it waits further
 * out, and gives up outer places while it waits further in, so a full nested session never holds up its siblings. Named
 * accounts are outermost. A step keeps its place at one of them only if that one was itself short, so one customer never
 * holds up the others, and a step that needs two busy accounts still gets both.
 */
import * as Effect from "effect/Effect"
import { type Amount, fits, nothing } from "../domain/amount.ts"
import { competes, type Contended } from "../domain/balance.ts"
import type { Reason } from "../domain/reasons.ts"
import { mayWaitFor, refuse, submit } from "./claim.ts"
import type { Gate } from "./gates.ts"
import type { Turn } from "./line.ts"
import { isNamed, type Purse, type Step } from "./state.ts"

/** Nothing wakes a step when another process frees room, so it looks again: soon at first, then less often. */
const FIRST_LOOK_MILLIS = 10
const LAST_LOOK_MILLIS = 250

/** How many more may try at once for each step that gets through. Only a store makes that worth it. */
const INVITATIONS = 2

interface Obstacle {
  readonly purse: Purse
  readonly worst: Amount
  /** Absent if it is only that others came first. */
  readonly contended: Contended | undefined
}

type Turns = ReadonlyMap<Purse, Turn>

/** Named accounts are in no order, so a step that leads one line defers to nobody in another, or two could wait for each other. */
const leadsNamedLine = (turns: Turns | undefined): boolean =>
  turns !== undefined && [...turns].some(([purse, turn]) => isNamed(purse) && purse.line.front === turn)

/** Tries once. If the step must wait in a line, `wait` is told which. */
const attempt = <A>(
  step: Step,
  turns: Turns | undefined,
  wait: (obstacle: Obstacle) => Effect.Effect<A, Reason>
): Effect.Effect<A | void, Reason> => {
  const { purses } = step.session
  let worst = nothing
  let behind: Purse | undefined

  return submit<A | void>(step, {
    onlyChecks: (quote) => {
      worst = quote.worst
      behind = purses.find(
        (purse) =>
          purse.line.isAheadOf(turns?.get(purse)) &&
          !(isNamed(purse) && leadsNamedLine(turns)) &&
          competes(worst, purse.account) &&
          mayWaitFor(purse, step.enclosing)
      )
      return behind !== undefined
    },
    onFit: () => (behind ? wait({ purse: behind, worst, contended: undefined }) : Effect.void),
    onShortfall: (shortfall) => {
      const { session } = step
      if (shortfall._tag === "Exceeded") return refuse(session, shortfall)
      const { account, needed } = shortfall
      const purse = purses.find((each) => each === behind || each.account === account)
      if (purse && mayWaitFor(purse, step.enclosing))
        return wait({ purse, worst, contended: purse.account === account ? shortfall : undefined })
      // The session's holds that were in the way may have ended while a store was answering.
      return Effect.flatMap(session.budget.tally(account), ({ committed }) =>
        account.name === undefined && fits(committed, needed, account.limits)
          ? attempt(step, turns, wait)
          : refuse(session, shortfall)
      )
    }
  })
}

/** Waits until the step is woken. It gives up when the line has stood still for too long. */
const waitInLine = Effect.fnUntraced(function* (
  { session }: Step,
  { purse, worst, contended }: Obstacle,
  turns: Turns
) {
  const { line, queueTimeoutMillis = session.queueTimeoutMillis } = purse
  const turn = turns.get(purse)!
  const isFront = line.front === turn
  // In a session's line all are as patient as the one in front.
  if (!isFront && !isNamed(purse)) return yield* turn.woken.await
  const nowMillis = yield* session.clock.monotonicMillis
  if (isFront) {
    if (!contended) return
    line.notice(session.account.named.find((account) => account === purse.account)?.holdsEnded)
    line.stalled = { sinceMillis: line.stalled?.sinceMillis ?? nowMillis, contended }
  }
  const stillSinceMillis = line.stalled?.sinceMillis ?? nowMillis
  const sinceMillis = isNamed(purse)
    ? Math.max(stillSinceMillis, (turn.joinedAtMillis ??= nowMillis))
    : stillSinceMillis
  const patienceMillis = sinceMillis + queueTimeoutMillis - nowMillis
  if (line.stalled && patienceMillis <= 0) {
    return yield* refuse(session, contended ?? { ...line.stalled.contended, needed: worst }, queueTimeoutMillis)
  }
  const mustLook = (isFront && session.account.named.length > 0) || leadsNamedLine(turns)
  const lookMillis = mustLook ? Math.min(LAST_LOOK_MILLIS, FIRST_LOOK_MILLIS * 1.5 ** turn.looks++) : Infinity
  yield* Effect.raceFirst(
    turn.woken.await,
    session.clock.sleep(Math.min(patienceMillis || FIRST_LOOK_MILLIS, lookMillis))
  )
})

export const reserve: Gate = (step) => attempt(step, undefined, (obstacle) => queue(step, obstacle))

const queue = (step: Step, first: Obstacle): Effect.Effect<void, Reason> => {
  step.waited = true
  const { purses } = step.session
  const turns = new Map<Purse, Turn>()
  const short = new Set<Purse>()
  const leave = Effect.fnUntraced(function* (left: ReadonlyArray<Purse>) {
    for (const purse of left) {
      const turn = turns.get(purse)
      if (turn && turns.delete(purse)) yield* purse.line.leave(turn, step.reserved && isNamed(purse) ? INVITATIONS : 0)
    }
  })

  return Effect.gen(function* () {
    for (let obstacle: Obstacle | void = first; obstacle; obstacle = yield* attempt(step, turns, Effect.succeed)) {
      const { purse } = obstacle
      // A hold may have ended between the attempt and the joining, so a step that lands in front looks again first.
      const awaited = turns.has(purse) ? obstacle : { ...obstacle, contended: undefined }
      const turn = turns.get(purse) ?? purse.line.join()
      turns.set(purse, turn)
      if (obstacle.contended) {
        short.add(purse)
        purse.line.close(turn)
      }
      yield* leave(
        isNamed(purse)
          ? purses.filter((each) => isNamed(each) && each !== purse && !short.has(each))
          : purses.slice(purses.indexOf(purse) + 1)
      )
      const waited = yield* step.lifetime.wait(waitInLine(step, awaited, turns), step.restore)
      if (step.lifetime.reason) return yield* step.lifetime.reason
      yield* waited
      turn.woken.closeUnsafe()
    }
  }).pipe(Effect.ensuring(leave(purses)))
}
