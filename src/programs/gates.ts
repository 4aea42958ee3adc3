/** What a step must pass before it may start, in its own session and in every ancestor. */
import * as Effect from "effect/Effect"
import { spentReason } from "../domain/balance.ts"
import type { Pass } from "../domain/circuit.ts"
import type { LoopReason } from "../domain/loops/rule.ts"
import { DurationLimitExceeded, type Reason, SessionEnded } from "../domain/reasons.ts"
import { inTurn } from "./inTurn.ts"
import { seenBy, tripCircuit } from "./loops.ts"
import type { Plan } from "./plan.ts"
import { isOutermostIn, type SessionState, type Step } from "./state.ts"

/** It may do its work as soon as it is called, so its effect is run at once or not at all. */
export type Gate = (step: Step) => Effect.Effect<void, Reason>

const unless = (reason: Reason | undefined) => (reason ? Effect.fail(reason) : Effect.void)

export const expire = (session: SessionState): void =>
  session.lifetime.cut(new DurationLimitExceeded({ scope: "session", maxMillis: session.durationMillis }))

const checkDeadline = (session: SessionState): Effect.Effect<void> =>
  session.durationMillis === Infinity || session.lifetime.reason
    ? Effect.void
    : Effect.map(session.clock.monotonicMillis, (nowMillis) => {
        if (nowMillis - session.startedAtMillis >= session.durationMillis) expire(session)
      })

/** Reads the clock as well as trusting the timer, which cannot fire while busy code keeps the event loop. */
export const checkDeadlines = ({ lineage }: SessionState) => inTurn(lineage, checkDeadline, undefined)

export const timedOut = ({ timeoutMillis }: Pick<Plan, "timeoutMillis">) =>
  new DurationLimitExceeded({ scope: "step", maxMillis: timeoutMillis })

/** A kill or a deadline has cut the step, or something around it. */
export const passLifetime: Gate = ({ lifetime }) => unless(lifetime.reason)

const passEndedBody: Gate = (step) =>
  step.session.endedAtMillis !== undefined && isOutermostIn(step, step.session)
    ? Effect.fail(new SessionEnded({ by: "body" }))
    : Effect.void

const probeAround = (step: Step | undefined, session: SessionState): Pass | undefined => {
  for (let held = step?.passes; held; held = held.next)
    if (held.session === session && held.pass.probe) return held.pass
  return step && probeAround(step.enclosing, session)
}

const passCircuit = (session: SessionState, step: Step) =>
  Effect.flatMapEager(session.breaker.admit(probeAround(step.enclosing, session)), (pass) => {
    step.passes = { session, pass, next: step.passes }
    return Effect.void
  })

const passCircuits: Gate = (step) => inTurn(step.session.circuitKeepers, passCircuit, step)

const stopLoop = (session: SessionState, loop: LoopReason | undefined) =>
  loop ? Effect.andThen(tripCircuit(session, loop), Effect.fail(loop)) : Effect.void

const askDetectors = (stage: "check" | "start"): Gate => {
  const ask = (watcher: SessionState, { session, call }: Step) =>
    Effect.flatMapEager(watcher.watch[stage](seenBy(watcher, session, call)), (loop) => stopLoop(watcher, loop))
  return (step) => inTurn(step.session.lineage, ask, step)
}

/** A step faces these again after every wait. */
export const sessionGates: ReadonlyArray<Gate> = [
  ({ session }) => checkDeadlines(session),
  passLifetime,
  passEndedBody,
  passCircuits,
  askDetectors("check")
]

export const passTimeout: Gate = ({ plan }) => (plan.timeoutMillis === 0 ? Effect.fail(timedOut(plan)) : Effect.void)

export const passConversation: Gate = ({ session, plan }) => stopLoop(session, plan.loop)

/** For a step that needs no money, in a run that should end when there is none. It comes after the store has been read. */
export const passSpentBudgets: Gate = ({ session, plan }) =>
  plan.stopWhenSpent ? unless(session.purses.map(({ account }) => spentReason(account)).find(Boolean)) : Effect.void

/** A slow store gives the caller, too, time to change its mind. */
export const passCaller: Gate = ({ restore }) => restore(Effect.void)

/** Judged and counted in one go, since another step may have started since the gates. */
export const countStart: Gate = askDetectors("start")
