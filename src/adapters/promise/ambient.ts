/** Carries the current session and step through plain async code, as a fiber's context does in Effect. */
import { AsyncLocalStorage } from "node:async_hooks"
import type * as Context from "effect/Context"
import type { Cancellation } from "../../programs/cancellation.ts"
import { type Current, currentFor } from "../../programs/state/Step.ts"
import type { Session } from "./Session.ts"

export interface Ambient {
  readonly handle: Session
  readonly current: Current
  /** The signal of the current step, inside one that was given a signal. */
  readonly signal?: AbortSignal
  /** Tells one shield's sessions from another's. */
  readonly shield: Cancellation
  readonly services: Context.Context<never>
}

export const storage = new AsyncLocalStorage<Ambient>()

/** The innermost session that the calling code runs in, across awaits, timers and callbacks. */
export const currentSession = (): Session | undefined => storage.getStore()?.handle

/** A callback runs in no session, whichever one's step set it off. */
export const outside = <Args extends Array<unknown>, A>(callback: ((...args: Args) => A) | undefined) =>
  callback && ((...args: Args) => storage.exit(callback, ...args))

/** Where a call on a session's handle belongs: where the caller is, if that is inside the session. */
export const ambientFor = (own: Ambient): Ambient => {
  const caller = storage.getStore()
  return caller && currentFor(own.current, caller.current) === caller.current ? caller : own
}
