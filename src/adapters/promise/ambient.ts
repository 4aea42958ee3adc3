/** Carries the current session and step through plain async code, as a fiber's context does in Effect. */
import { AsyncLocalStorage } from "node:async_hooks"
import type * as Context from "effect/Context"
import type { Lifetime } from "../../programs/lifetime.ts"
import type { Position } from "../../programs/state.ts"
import type { Session } from "./handle.ts"

export interface Ambient {
  readonly handle: Session
  readonly position: Position
  /** Tells one shield's sessions from another's. */
  readonly shield: Lifetime
  /** The shield's services. */
  readonly context: Context.Context<never>
}

export const storage = new AsyncLocalStorage<Ambient>()

/** The innermost session that the calling code runs in, across awaits, timers and callbacks. */
export const currentSession = (): Session | undefined => storage.getStore()?.handle

/**
 * Where a call on a session's handle belongs. From inside that session it is wherever the caller stands, so that using
 * an outer handle escapes neither a running nested session's limits nor the step around it. Otherwise it is `home`.
 */
export const placeFor = (home: Ambient): Ambient => {
  const here = storage.getStore()
  if (!here || here.handle === home.handle) return here ?? home
  const { lineage, lifetime } = here.position.session
  return lineage.includes(home.position.session) && !lifetime.reason ? here : home
}
