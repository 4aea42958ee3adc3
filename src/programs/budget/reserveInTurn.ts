/**
 * Takes a hold, and queues for it while open holds are all that is in its way. Steps and a gateway's clients both use this.
 *
 * Every account has a queue, and a request joins that of the innermost account that stops it. It keeps that place while
 * it waits further out, and gives up outer places while it waits further in. So a full nested session never holds up its
 * siblings. Named accounts are outermost. A request keeps its place at one of them only if that one was itself short. So
 * one customer never holds up the others, and a request that needs two busy accounts still gets both.
 */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Amount } from "../../domain/amount.ts"
import { type Contended, contendedReason } from "../../domain/balance.ts"
import type { Outdated } from "../../domain/hold.ts"
import { GuardUnavailable } from "../../domain/reasons.ts"
import type { Clock } from "../../services/Clock.ts"
import type { Waiter, WaitQueue } from "./waitQueue.ts"

/** A request at the size that it has for one try. */
export interface Attempt<E> {
  readonly worst: Amount
  readonly mayWaitFor: (queue: WaitQueue) => boolean
  /** False if waiting cannot help, so that it gets its answer without waiting behind others. */
  readonly isWorthWaiting: () => Effect.Effect<boolean, E>
  /** Gives nothing once the hold is placed. */
  readonly reserve: () => Effect.Effect<Contended | Outdated | void, E>
}

export interface QueuedRequest<E> {
  /** Anything that tells it from other requests. `WaitQueue.holdEnded` takes the same. */
  readonly id: unknown
  /** One for each of its accounts, the innermost first. */
  readonly queues: ReadonlyArray<WaitQueue>
  readonly clock: Clock["Service"]
  /** How long it waits for a named account on which no hold ends. */
  readonly timeoutMillis: number
  /** When it gives up, on the monotonic clock, even if its queue is moving. */
  readonly deadlineMillis?: number
  readonly quote: Effect.Effect<Attempt<E>, E>
}

/** The queue that a request must wait in. With no refusal, it is only that others came first. */
interface Obstacle {
  readonly queue: WaitQueue
  readonly worst: Amount
  readonly refusal?: Contended
}

type Places = Map<WaitQueue, Waiter>

/** Each new quote is smaller or final, so only a faulty Budget can reach this. */
const MAX_QUOTES = 1000

/** Nothing wakes a waiter when another process frees room, so it polls: soon at first, and then less often. */
const pollMillis = (polls: number): number => Math.min(250, 10 * 1.5 ** polls)

/** Gives whether it had to wait. */
export const reserveInTurn = <E>(request: QueuedRequest<E>) =>
  Effect.flatMap(tryOnce(request), (obstacle) => {
    if (!obstacle) return Effect.succeed(false)
    const places: Places = new Map()
    return Effect.onExit(Effect.as(queueUp(request, obstacle, places), true), (exit) =>
      leave(places, request.queues, Exit.isSuccess(exit))
    )
  })

const tryOnce = Effect.fnUntraced(function* <E>({ id, queues, quote }: QueuedRequest<E>, places?: Places) {
  for (let quotes = 0; quotes < MAX_QUOTES; quotes++) {
    const attempt = yield* quote
    const { worst } = attempt
    // Named accounts are in no order, so the leader of one queue defers to nobody in another. Or two could wait for each other.
    const behindIn = queues.filter(
      (queue) =>
        queue.hasOthersAhead(places?.get(queue), worst) &&
        !(queue.isNamed && leadsNamedQueue(places)) &&
        attempt.mayWaitFor(queue)
    )
    const ahead = behindIn.find((queue) => !queue.mayOvertake(worst))
    if (ahead && (yield* attempt.isWorthWaiting())) return { queue: ahead, worst } as Obstacle

    const refusal = yield* behindIn.length > 0 && !ahead ? overtake(behindIn, id, attempt) : attempt.reserve()
    if (!refusal) return undefined
    if (refusal._tag === "Outdated") continue
    const queue = queues.find((each) => each.isFor(refusal.account))
    return queue && attempt.mayWaitFor(queue) ? { queue, worst, refusal } : yield* contendedReason(refusal)
  }
  return yield* new GuardUnavailable({ detail: "Its budget changed each time that the step was sized to it." })
})

const overtake = <E>(queues: ReadonlyArray<WaitQueue>, id: unknown, attempt: Attempt<E>) =>
  Effect.acquireUseRelease(
    Effect.sync(() => queues.forEach((queue) => queue.addOvertaker(id, attempt.worst))),
    attempt.reserve,
    (_, exit) =>
      Effect.sync(() =>
        Exit.isSuccess(exit) && !exit.value ? undefined : queues.forEach((queue) => queue.forgetOvertaker(id))
      )
  )

const queueUp = Effect.fnUntraced(function* <E>(request: QueuedRequest<E>, first: Obstacle, places: Places) {
  const { queues, clock } = request
  const wereShort = new Set<WaitQueue>()
  let polls = 0
  for (let obstacle: Obstacle | undefined = first; obstacle; obstacle = yield* tryOnce(request, places)) {
    const { queue, worst, refusal } = obstacle
    const nowMillis = yield* clock.monotonicMillis
    const waiter = places.get(queue) ?? queue.join(worst, nowMillis)
    places.set(queue, waiter)
    waiter.worst = worst
    if (refusal) {
      yield* queue.refuse(waiter, refusal, nowMillis)
      wereShort.add(queue)
    }
    const givenUp = queue.isNamed
      ? queues.filter((each) => each.isNamed && each !== queue && !wereShort.has(each))
      : queues.slice(queues.indexOf(queue) + 1)
    yield* leave(places, givenUp, false)

    const leftMillis = yield* timeLeft(request, obstacle, waiter, nowMillis)
    const mustPoll = leadsNamedQueue(places) || (queue.front === waiter && queues.at(-1)!.isNamed)
    const sleepMillis = Math.min(leftMillis, mustPoll ? pollMillis(polls++) : Infinity)
    yield* Effect.raceFirst(waiter.woken.await, clock.sleep(sleepMillis))
    waiter.woken.closeUnsafe()
  }
})

/** Fails once the queue has stood still for too long. */
const timeLeft = <E>(
  request: QueuedRequest<E>,
  { queue, worst, refusal = queue.refusal }: Obstacle,
  waiter: Waiter,
  nowMillis: number
) => {
  const { stalledSinceMillis, timeoutMillis = request.timeoutMillis } = queue
  const stalledMillis = nowMillis - Math.max(stalledSinceMillis ?? nowMillis, waiter.joinedAtMillis)
  const leftMillis = Math.min(timeoutMillis - stalledMillis, (request.deadlineMillis ?? Infinity) - nowMillis)
  if (leftMillis > 0 || !refusal) return Effect.succeed(Math.max(1, leftMillis))
  const hasStalled = stalledMillis >= timeoutMillis
  return Effect.fail(contendedReason({ ...refusal, needed: worst }, hasStalled ? timeoutMillis : undefined))
}

const leadsNamedQueue = (places: Places | undefined): boolean =>
  [...(places ?? [])].some(([queue, waiter]) => queue.isNamed && queue.front === waiter)

const leave = Effect.fnUntraced(function* (places: Places, queues: ReadonlyArray<WaitQueue>, gotThrough: boolean) {
  for (const queue of queues) {
    const waiter = places.get(queue)
    if (waiter && places.delete(queue)) yield* queue.leave(waiter, gotThrough)
  }
})
