import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { type CallHistory, noHistory } from "../domain/firewall/policy/history.ts"
import type { GuardUnavailable } from "../domain/reasons.ts"

/** Keeps the history of one session's tool calls, for a policy's rules with a memory. */
export interface HistoryStore {
  /** Reading it costs nothing, so every decision is given it unasked. */
  readonly isLocal: boolean
  readonly read: Effect.Effect<CallHistory, GuardUnavailable>
  /** Atomically writes `next` if the history is still at `revision`, and says whether it was. */
  readonly replace: (revision: number, next: CallHistory) => Effect.Effect<boolean, GuardUnavailable>
}

export const historyInMemory = (): HistoryStore => {
  let history = noHistory
  return {
    isLocal: true,
    read: Effect.sync(() => history),
    replace: (revision, next) =>
      Effect.sync(() => {
        if (history.revision !== revision) return false
        history = next
        return true
      })
  }
}

export interface HistoryKey {
  readonly agent?: string | undefined
  readonly id: string
}

/** Finds the history that sessions share by a `historyId`. The ready-made layers keep those in their store. */
export const Histories = Context.Reference<(key: HistoryKey) => HistoryStore>("breakwater/Histories", {
  defaultValue: () => historyInMemory
})
