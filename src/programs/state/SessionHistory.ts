import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { type Positions, withoutCall } from "../../domain/firewall/policy/history.ts"
import { historyInMemory, type HistoryStore } from "../../services/Histories.ts"

/** What the policy remembers of a session's tool calls. A nested session shares its parent's, so nesting forgets nothing. */
export class SessionHistory {
  readonly store: HistoryStore
  /** Calls of one session add to it in turn. Only other processes can then make a write fail. */
  readonly turns = Semaphore.makeUnsafe(1)

  constructor(store = historyInMemory()) {
    this.store = store
  }

  /** Takes back a call that did not run. If the store is out of reach, the call stays counted. */
  forget(positions: Positions | undefined): Effect.Effect<void> {
    if (!positions) return Effect.void
    const { read, replace } = this.store
    const attempt = Effect.flatMap(read, (history) => replace(history.revision, withoutCall(history, positions)))
    return Effect.ignore(Effect.repeat(attempt, { until: (isWritten) => isWritten }))
  }
}

/** The history of calls that are made in no session of the caller's, and so each get a session to themselves. */
export const OutsideSessions = Context.Reference<SessionHistory | undefined>("breakwater/OutsideSessions", {
  defaultValue: () => undefined
})

/** The history of work that names none in a store. */
export const unnamedHistory = OutsideSessions.useSync((shared) => shared ?? new SessionHistory())
