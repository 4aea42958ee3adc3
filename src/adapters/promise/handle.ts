import type { StepOptions } from "../../domain/stepOptions.ts"
import type { Summary } from "../../domain/summary.ts"
import { invalid } from "../../domain/validation.ts"
import { declaredPlan } from "../../programs/declaredPlan.ts"
import { personSpoke, takeNudge } from "../../programs/loops.ts"
import { summaryOf } from "../../programs/report.ts"
import { Session as InSession } from "../../programs/state.ts"
import { step } from "../../programs/step.ts"
import { type Fetch, guardedFetch } from "../fetch/guardedFetch.ts"
import { type Ambient, placeFor } from "./ambient.ts"
import { call, fork, outlive, toPromise } from "./bridge.ts"
import { Controls, type ManualControls } from "./controls.ts"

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

/** The handle of a session that has just begun. */
export class Handle extends Controls implements Session {
  readonly id: string
  readonly #home: Ambient
  readonly #baseFetch: Fetch
  #fetch: Fetch | undefined

  constructor({ shield, position, context }: Omit<Ambient, "handle">, baseFetch: Fetch) {
    super()
    this.id = position.session.id
    this.#home = { shield, position, context, handle: this }
    this.#baseFetch = baseFetch
  }

  static homeOf(handle: Handle): Ambient {
    return handle.#home
  }

  protected get place(): Ambient {
    return placeFor(this.#home)
  }

  get signal(): AbortSignal {
    return this.#home.position.session.lifetime.signal
  }

  get step(): Session["step"] {
    return (operation, options = {}) => runStep(this.place, operation, options)
  }

  get fetch(): Fetch {
    return (this.#fetch ??= guardedFetch(this.#baseFetch, () => this.place))
  }

  get takeNudge(): Session["takeNudge"] {
    return () => takeNudge(this.#home.position.session)
  }

  get recordUserMessage(): Session["recordUserMessage"] {
    return () => void fork(this.#home, personSpoke(this.#home.position.session))
  }

  get summary(): Session["summary"] {
    return () => toPromise(fork(this.#home, summaryOf(this.#home.position.session)))
  }
}
