import type { StepOptions } from "../../domain/options/step.ts"
import { invalid } from "../../domain/options/validation.ts"
import type { Summary } from "../../domain/summary.ts"
import { declaredPlan } from "../../programs/declaredPlan.ts"
import { personSpoke, takeNudge } from "../../programs/loops.ts"
import { summaryOf } from "../../programs/report.ts"
import { Session as InSession } from "../../programs/state.ts"
import { step } from "../../programs/step.ts"
import { type Fetch, guardedFetch } from "../fetch/guardedFetch.ts"
import { type Ambient, placeFor } from "./ambient.ts"
import { call, fork, outlive, toPromise } from "./bridge.ts"
import { type ManualControls, manualControls } from "./controls.ts"

/** A running session. Its functions need no `this`, so they can be passed around. */
export interface Session extends ManualControls {
  /** The `sessionId` of its events. */
  readonly id: string
  /** Aborts when the deadline passes, and once the session is over. */
  readonly signal: AbortSignal
  /**
   * Runs one step: its worst case is reserved first, and its real cost is charged after. Pass `signal` on to the work,
   * which cannot be stopped in any other way.
   */
  readonly step: <A>(
    operation: (signal: AbortSignal) => A | PromiseLike<A>,
    options?: StepOptions<NoInfer<A>, unknown>
  ) => Promise<A>
  /** Give it to any SDK, and each model call that the SDK makes is a step of this session. */
  readonly fetch: Fetch
  /** The detector's warning for the model, if there is one that has not been taken. */
  readonly takeNudge: () => string | undefined
  /** Tells the detector that a person has spoken, which starts its count afresh. The guarded fetch sees this by itself. */
  readonly recordUserMessage: () => void
  /** The figures so far. It works after the session has ended, too. */
  readonly summary: () => Promise<Summary>
}

/** User code as the operation of a step. */
export const operationAt = <A>(place: Ambient, operation: (signal: AbortSignal) => A | PromiseLike<A>) =>
  InSession.use((position) => {
    const run = () => operation(position.step!.lifetime.signal)
    // Tool calls that are made together must be in flight together, or the detector would take them for repeats.
    const runTool = async () => run()
    return call({ ...place, position }, position.step!.call.tool === undefined ? run : runTool, () =>
      outlive(position.session)
    )
  })

const runStep = <A>(
  place: Ambient,
  operation: (signal: AbortSignal) => A | PromiseLike<A>,
  options: StepOptions<A, unknown>
): Promise<A> => {
  const guarded = step(operationAt(place, operation), () => {
    if (typeof operation !== "function") throw invalid("step", "pass a function, since a promise has already started")
    return declaredPlan(options)
  })
  return toPromise(fork(place, guarded), place.position)
}

/** Gives a session that has just begun its handle: a plain object, since a copy that lacked `fetch` would be unguarded. */
export const enter = (place: Omit<Ambient, "handle">, baseFetch: Fetch): Ambient => {
  const { session } = place.position
  const handle: Session = {
    ...manualControls(() => placeFor(home)),
    id: session.id,
    get signal() {
      return session.lifetime.signal
    },
    step: (operation, options = {}) => runStep(placeFor(home), operation, options),
    fetch: guardedFetch(baseFetch, () => placeFor(home)),
    takeNudge: () => takeNudge(session),
    recordUserMessage: () => void fork(home, personSpoke(session)),
    summary: () => toPromise(fork(home, summaryOf(session)))
  }
  const home = { ...place, handle }
  return home
}
