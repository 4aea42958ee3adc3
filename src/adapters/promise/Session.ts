/** What a session looks like to code that uses promises. */
import type { StepDeclaration, StepOptions } from "../../domain/options/step.ts"
import type { Summary } from "../../domain/summary.ts"
import type { Usage } from "../../domain/usage.ts"

/** The global `fetch`, as SDKs take it. */
export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>

/**
 * For code that makes its own calls. Nothing is reserved, so under concurrency only `session.step` keeps a cap.
 *
 * They are synchronous on every store. For an agent that is not kept in memory, they go by what this process last saw
 * plus what it has recorded since, and they write in the background.
 */
export interface ManualControls {
  /**
   * Throws `StepBlocked` if such a step could not start now. With no worst case, any limit that is used up blocks.
   * A gateway's policy cannot answer at once, so there a step with a `tool` is refused: await `shield.check` for that.
   */
  readonly checkBeforeStep: (step?: string | StepDeclaration) => void
  /** Counts one step. Like every `record…` control, it books first, and then throws `StepOverran` if a limit is passed. */
  readonly recordStep: (name?: string, usage?: Usage) => void
  /** Shows the detector a tool call. */
  readonly recordTool: (tool: string, args?: unknown, result?: unknown) => void
  /** Shows the detector what the model said. */
  readonly recordResponse: (text: string | null | undefined) => void
  /**
   * Counts one model call, and charges its usage. If the usage cannot be priced under a dollar limit, it throws
   * `StepOverran`, and every later check is blocked.
   */
  readonly recordLlmCall: (usage: Usage) => void
}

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
  /**
   * Runs the session's last work, which may use what the `lastStep` option has kept aside. The session's circuit and
   * detector do not block it. From then on, no other step can start in the session, so if `body` makes a stream that
   * runs steps, read the stream inside it. A kill, a deadline, outer sessions and accounts still apply.
   */
  readonly lastStep: <A>(body: () => A | PromiseLike<A>) => Promise<A>
  /** Give it to any SDK, and each model call that the SDK makes is a step of this session. */
  readonly fetch: Fetch
  /** The detector's warning for the model, if there is one that has not been taken. */
  readonly takeNudge: () => string | undefined
  /** Tells the detector that a person has spoken, which starts its count afresh. The guarded fetch sees this by itself. */
  readonly recordUserMessage: () => void
  /** The figures so far. It works after the session has ended, too. */
  readonly summary: () => Promise<Summary>
}

/** A session from `shield.open`, which lasts until it is closed. */
export interface OpenSession extends Session, AsyncDisposable {
  /**
   * Runs a body in the session, so that `shield.fetch`, guarded tools and `currentSession()` find it. It rejects if the
   * session is stopped meanwhile.
   */
  readonly run: <A>(body: (session: Session) => A | PromiseLike<A>) => Promise<A>
  /** Gives the steps in flight their `grace`, and ends the session. `await using` calls it too. */
  readonly close: () => Promise<void>
}
