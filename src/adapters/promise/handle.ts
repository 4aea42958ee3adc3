/** Makes the `Session` that a body is given. */
import type { StepOptions } from "../../domain/options/step.ts"
import { invalid } from "../../domain/options/validation.ts"
import { personSpoke, takeNudge } from "../../programs/gates/detector.ts"
import { declaredStep } from "../../programs/plans/declared.ts"
import { summaryOf } from "../../programs/reporting/session.ts"
import { lastStep } from "../../programs/session.ts"
import { Session as InSession } from "../../programs/state/Session.ts"
import { guardedFetch } from "../fetch/guardedFetch.ts"
import { type Ambient, ambientFor } from "./ambient.ts"
import { call, fork, outlive, toPromise } from "./bridge.ts"
import { manualControls } from "./controls.ts"
import type { Fetch, Session } from "./Session.ts"
import { sessionSignal, stepSignal } from "./signals.ts"

/** User code as the operation of a step. */
export const operationAt = <A>(ambient: Ambient, operation: (signal: AbortSignal) => A | PromiseLike<A>) =>
  InSession.use((current) => {
    const signal = stepSignal(current.step!)
    // Tool calls that are made together must be in flight together, or the detector would take them for repeats.
    const run = current.step!.call.tool === undefined ? () => operation(signal) : async () => operation(signal)
    return call({ ...ambient, current, signal }, run, () => outlive(current.session))
  })

const runStep = <A>(
  ambient: Ambient,
  operation: (signal: AbortSignal) => A | PromiseLike<A>,
  options: StepOptions<A, unknown>
): Promise<A> => {
  if (typeof operation !== "function")
    return Promise.reject(invalid("step", "pass a function, since a promise has already started"))
  return toPromise(fork(ambient, declaredStep(operationAt(ambient, operation), options)), ambient.current)
}

/** It is this session's last step even if the caller is in a nested one. */
const runLastStep = <A>(own: Ambient, body: () => A | PromiseLike<A>): Promise<A> =>
  toPromise(fork(own, lastStep(InSession.use((current) => call({ ...own, current }, body)))), own.current)

/** The handle is a plain object, since a copy that lacked `fetch` would be unguarded. */
export const withHandle = (given: Omit<Ambient, "handle">, baseFetch: Fetch): Ambient => {
  const { session } = given.current
  const forCaller = () => ambientFor(own)
  let signal: AbortSignal | undefined
  const handle: Session = {
    ...manualControls(forCaller),
    id: session.id,
    get signal() {
      return (signal ??= sessionSignal(session))
    },
    step: (operation, options = {}) => runStep(forCaller(), operation, options),
    lastStep: (body) => runLastStep(own, body),
    fetch: guardedFetch(baseFetch, forCaller),
    takeNudge: () => takeNudge(session),
    recordUserMessage: () => void fork(own, personSpoke(session)),
    summary: () => toPromise(fork(own, summaryOf(session)))
  }
  const own = { ...given, handle }
  return own
}
