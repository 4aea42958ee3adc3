/**
 * Guards one HTTP request to a model provider. Every attempt on the wire is a step of its own.
 *
 * A stream's step outlives this call, so the step runs on a detached fiber, which its session cancels.
 */
import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import { StepBlocked, StepInterrupted, StepOverran, type Stop } from "../../../domain/errors.ts"
import type { Host } from "../../../domain/hosts/host.ts"
import { toUsd } from "../../../domain/money.ts"
import { GuardUnavailable } from "../../../domain/reasons.ts"
import { endpointOf } from "../../../domain/wire/endpoints.ts"
import { objectOf, parseJson } from "../../../domain/wire/json.ts"
import { Session } from "../../state/Session.ts"
import { balancesOf, type SessionState } from "../../state/SessionState.ts"
import { cancellationAt, type Current } from "../../state/Step.ts"
import { step } from "../../step.ts"
import { readOn } from "./abandon.ts"
import { type Attempt, attemptOf, failedReply, perform, planOf } from "./attempt.ts"
import { stopIfCut } from "./cutAnswer.ts"
import type { Exchange } from "./exchange.ts"
import { followConversation } from "./followConversation.ts"
import { CallHistory } from "./history.ts"
import { countInput } from "./inputSize.ts"
import type { MeteredCall } from "./meteredCall.ts"
import { pendingResponses } from "./pendingResponses.ts"
import { type HttpReply, isEventStream, readWhole, withBody } from "./reply.ts"
import { keyOf, type ModelRequest, parseRequest } from "./request.ts"
import { awaitFirstCall, needsFirstCall, routeOf } from "./route.ts"

/** The reply is of the same kind as those that the exchange gives. */
export const modelCall = <E, R, Reply extends HttpReply = Response>(exchange: Exchange<E, R, Reply>) =>
  passOrGuard(exchange) as Effect.Effect<Reply, E | Stop, R>

/** It finds its session by itself, because free traffic needs none. */
const passOrGuard = Effect.fnUntraced(function* <E, R>(
  exchange: Exchange<E, R>
): Effect.fn.Return<HttpReply, E | Stop, R> {
  const endpoint = endpointOf(exchange.method, exchange.url)
  if (endpoint._tag === "Free" && !endpoint.unless?.(objectOf(parseJson(yield* exchange.body)))) {
    return yield* passFree(exchange, endpoint.responseId)
  }

  const current = Option.getOrUndefined(yield* Effect.serviceOption(Session))
  if (!current) {
    const detail =
      "This request may cost money and is outside any session, so no limit would apply to it. Make it inside one."
    return yield* new StepBlocked({ reason: new GuardUnavailable({ detail }) })
  }
  const { url, header } = exchange
  const host = current.session.hostAt(url)
  const request =
    endpoint._tag === "Metered"
      ? parseRequest({ url, header, host, format: endpoint.format }, yield* exchange.body, exchange.parsed?.())
      : undefined
  return yield* guard(exchange, host, request, current)
})

const passFree = Effect.fnUntraced(function* <E, R>(exchange: Exchange<E, R>, responseId: string | undefined) {
  const response = yield* exchange.pass
  const show = responseId === undefined ? undefined : pendingResponses.get(keyOf(exchange.url, responseId))
  if (!show || !response.ok || !response.body || isEventStream(response, false)) return response
  const body = yield* readWhole(response.body, exchange.lost)
  yield* show(body)
  return withBody(response, body)
})

const meteredCall = Effect.fnUntraced(function* <E, R>(
  exchange: Exchange<E, R>,
  request: ModelRequest,
  { session, step }: Current
): Effect.fn.Return<MeteredCall, never, R> {
  const services = yield* Effect.context<R>()
  return {
    request,
    history: new CallHistory(session, yield* balancesOf(session), request),
    route: routeOf(session, request),
    isRelayed: attemptOf(step) !== undefined,
    expectsOthers: exchange.expectsOthers === true,
    count: Effect.suspend(() => Effect.provideContext(countInput(request, exchange, session.clock), services))
  }
})

const guard = Effect.fnUntraced(function* <E, R>(
  exchange: Exchange<E, R>,
  host: Host,
  given: ModelRequest | undefined,
  current: Current
): Effect.fn.Return<HttpReply, E | Stop, R> {
  const { signal } = exchange
  const delivered = Deferred.makeUnsafe<HttpReply, E | Stop>()
  const settled = Deferred.makeUnsafe<void, Stop>()
  const handOver = (response: HttpReply) => Deferred.doneUnsafe(delivered, Exit.succeed(response))
  const { request, conversation, loop } = yield* followConversation(given, current)
  if (signal?.aborted && !cancellationAt(current).reason) return yield* Effect.interrupt

  const metered = request && (yield* meteredCall(exchange, request, current))
  const attempt: Attempt<E, R> = {
    exchange,
    host,
    metered,
    conversation,
    loop,
    handOver,
    settled: Deferred.await(settled),
    readOn: () => !attempt.step?.cancellation.reason && readOn(attempt, fiber)
  }
  const outer = attemptOf(current.step)
  if (outer) outer.relayedTo = attempt

  /** The caller gets `exit` now, and the step goes on or is interrupted. */
  const leave = (exit: Exit.Exit<never, Stop>, error: unknown) => {
    if (attempt.relay) attempt.relay.abort(error)
    else if (attempt.readOn()) Deferred.doneUnsafe(delivered, exit)
    else if (!Deferred.isDoneUnsafe(delivered)) fiber.interruptUnsafe()
  }

  // A session that ends with the call in flight has left it too. This listener comes before the step's own.
  const cancellation = cancellationAt(current)
  const unsubscribe = cancellation.onCancel((reason) => {
    if (reason._tag !== "SessionEnded" || reason.by === "close" || !attempt.step || !readOn(attempt, fiber)) return
    const stop = new StepInterrupted({ step: request?.model, reason, chargedUsd: toUsd(attempt.step.chargedNanoUsd) })
    leave(Exit.fail(stop), stop)
  })

  const guarded = Effect.provideService(runInTurn(attempt, current), Session, current)
  const fiber: Fiber.Fiber<HttpReply, E | Stop> = yield* Effect.forkDetach(guarded, { startImmediately: true })

  // A caller may have passed the session's own signal on. That abort is a stop, and must reach it as one.
  const giveUp = () => cancellation.reason ?? leave(Exit.interrupt(), signal?.reason)
  signal?.addEventListener("abort", giveUp)
  fiber.addObserver((exit) => {
    unsubscribe()
    metered?.history.leave()
    signal?.removeEventListener("abort", giveUp)
    const error = Exit.isFailure(exit) ? Cause.squash(exit.cause) : undefined
    if (Exit.isSuccess(exit)) void attempt.relay?.finish()
    else if (error instanceof StepInterrupted) attempt.relay?.failNow(error)
    else attempt.relay?.failWhenRead(error)
    Deferred.doneUnsafe(settled, error instanceof StepOverran ? Exit.fail(error) : Exit.void)
    Deferred.doneUnsafe(delivered, exit)
  })

  return yield* Effect.onInterrupt(Deferred.await(delivered), () =>
    attempt.readOn() ? Effect.sync(() => attempt.relay?.abort(undefined)) : Fiber.interrupt(fiber)
  )
})

/**
 * Where a name does not fix the price, one call goes alone to find it out. If that call takes longer than
 * `queueTimeout`, one more goes.
 */
const runInTurn = <E, R>(attempt: Attempt<E, R>, current: Current) => {
  const { metered } = attempt
  const run = runStep(attempt, current.session)
  if (!metered || metered.isRelayed || !needsFirstCall(metered.request, metered.route)) return run
  // After a cancel, it is the step that gives the caller its stop.
  const turn = Effect.ignore(cancellationAt(current).orInterrupt(awaitFirstCall(current.session, metered.route)))
  return Effect.scoped(Effect.andThen(turn, run))
}

const runStep = Effect.fnUntraced(function* <E, R>(attempt: Attempt<E, R>, session: SessionState) {
  // A response that overran is paid for, so it is delivered, and it is the next call that is blocked.
  yield* Effect.catch(step(perform(attempt), planOf(attempt)), (error) =>
    error === failedReply || error instanceof StepOverran ? Effect.void : Effect.fail(error as E | Stop)
  )
  yield* stopIfCut(attempt, session)
  return attempt.response!
})
