/**
 * Takes a step's hold, waiting in line while open holds are all that stands in its way.
 *
 * Every account has a line. A step joins the innermost one that stops it. It keeps that place while it waits further
 * out, and gives up outer places while it waits further in, so a full nested session never holds up its siblings. Named
 * accounts are outermost, and a step waits for one of them at a time, so one customer never holds up the others.
 */
import * as Effect from "effect/Effect"
import { competes, type Contended } from "../domain/balance.ts"
import type { Reason } from "../domain/reasons.ts"
import { mayWaitFor, refuse, submit } from "./claim.ts"
import type { Restore } from "./lifetime.ts"
import type { Turn } from "./line.ts"
import type { Plan } from "./plan.ts"
import { isNamed, type Purse, type StepState } from "./state.ts"

/** Nothing wakes a step when another process frees room, so it looks again: soon at first, then less often. */
const FIRST_LOOK_MILLIS = 10
const LAST_LOOK_MILLIS = 250

/** How many more may try at once for each step that gets through. Only a store makes that worth it. */
const INVITATIONS = 2

interface Obstacle {
  readonly purse: Purse
  /** Absent if it is only that others came first. */
  readonly contended: Contended | undefined
}

/** Tries once. Gives the line that the step must wait in, or nothing once the step has its hold. */
const attempt = Effect.fnUntraced(function* (
  step: StepState,
  plan: Pick<Plan, "quote">,
  turns: ReadonlyMap<Purse, Turn> | undefined
): Effect.fn.Return<Obstacle | undefined, Reason> {
  const { purses } = step.session
  // Sent from the front of each named line to the back of another, it could go round for ever.
  const hasHadItsTurn = turns !== undefined && [...turns.keys()].some(isNamed)
  let behind: Purse | undefined

  const { shortfall } = yield* submit(step, plan, ({ worst }) => {
    behind = purses.find(
      (purse) =>
        purse.line.isAheadOf(turns?.get(purse)) &&
        !(hasHadItsTurn && isNamed(purse)) &&
        competes(worst, purse.account) &&
        mayWaitFor(purse, step.enclosing)
    )
    return behind !== undefined
  })
  if (!shortfall) return behind && { purse: behind, contended: undefined }

  if (shortfall._tag === "Contended") {
    const purse = purses.find((each) => each === behind || each.account === shortfall.account)
    if (purse && mayWaitFor(purse, step.enclosing)) {
      return { purse, contended: purse.account === shortfall.account ? shortfall : undefined }
    }
  }
  return yield* refuse(step.session, shortfall)
})

/** Waits until the step is woken. It gives up when the line has stood still for too long. */
const waitInLine = Effect.fnUntraced(function* ({ session }: StepState, { purse, contended }: Obstacle, turn: Turn) {
  const { line, queueTimeoutMillis = session.queueTimeoutMillis } = purse
  const isFront = line.front === turn
  // In a session's line all are as patient as the one in front.
  if (!isFront && !isNamed(purse)) return yield* turn.woken.await
  const nowMillis = yield* session.clock.monotonicMillis
  if (isFront) {
    if (!contended) return
    line.notice(session.account.named.find((account) => account === purse.account)?.holdsEnded)
    line.stalled = { sinceMillis: line.stalled?.sinceMillis ?? nowMillis, contended }
  }
  const patienceMillis = (line.stalled?.sinceMillis ?? nowMillis) + queueTimeoutMillis - nowMillis
  if (line.stalled && patienceMillis <= 0) return yield* refuse(session, line.stalled.contended, queueTimeoutMillis)
  const mustLook = isFront && session.account.named.length > 0
  const lookMillis = mustLook ? Math.min(LAST_LOOK_MILLIS, FIRST_LOOK_MILLIS * 1.5 ** turn.looks++) : Infinity
  yield* Effect.raceFirst(
    turn.woken.await,
    session.clock.sleep(Math.min(patienceMillis || FIRST_LOOK_MILLIS, lookMillis))
  )
})

/** Succeeds with whether the step had to wait. */
export const reserve = Effect.fnUntraced(function* (
  step: StepState,
  plan: Pick<Plan, "quote">,
  restore: Restore
): Effect.fn.Return<boolean, Reason> {
  let obstacle = yield* attempt(step, plan, undefined)
  if (!obstacle) return false

  const { purses } = step.session
  const turns = new Map<Purse, Turn>()
  const leave = Effect.fnUntraced(function* (left: ReadonlyArray<Purse>) {
    for (const purse of left) {
      const turn = turns.get(purse)
      if (turn && turns.delete(purse)) yield* purse.line.leave(turn, step.reserved && isNamed(purse) ? INVITATIONS : 0)
    }
  })

  return yield* Effect.gen(function* () {
    while (obstacle) {
      const { purse } = obstacle
      // A hold may have ended between the attempt and the joining, so a step that lands in front looks again first.
      const awaited = turns.has(purse) ? obstacle : { purse, contended: undefined }
      const turn = turns.get(purse) ?? purse.line.join()
      turns.set(purse, turn)
      if (obstacle.contended) purse.line.close(turn)
      yield* leave(purses.filter((each, index) => each !== purse && (isNamed(each) || index > purses.indexOf(purse))))
      const waited = yield* step.lifetime.run(waitInLine(step, awaited, turn), restore)
      if (step.lifetime.reason) return yield* step.lifetime.reason
      yield* waited
      turn.woken.closeUnsafe()
      obstacle = yield* attempt(step, plan, turns)
    }
    return true
  }).pipe(Effect.ensuring(leave(purses)))
})
