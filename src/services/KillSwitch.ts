import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { UnknownAgent } from "../domain/fleet/errors.ts"
import type { AgentStatus } from "../domain/fleet/status.ts"
import type { GuardUnavailable, Killed } from "../domain/reasons.ts"

/** Why a session must stop: its agent was killed, or a kill could no longer reach it. */
export type Halt = Killed | GuardUnavailable

/** Stops agents in every process. Each change is durable by the time it succeeds. */
export class KillSwitch extends Context.Service<
  KillSwitch,
  {
    /** An agent that the store does not know yet is added, already killed. */
    readonly kill: (agent: string, reason: string) => Effect.Effect<AgentStatus, GuardUnavailable>
    readonly revive: (agent: string) => Effect.Effect<AgentStatus, UnknownAgent | GuardUnavailable>
    /** Also kills the agents that first appear later. Like `reviveAll`, it gives the first page of agents. */
    readonly killAll: (reason: string) => Effect.Effect<ReadonlyArray<AgentStatus>, GuardUnavailable>
    /** Lifts a kill-all. Agents that were killed by name stay killed. */
    readonly reviveAll: Effect.Effect<ReadonlyArray<AgentStatus>, GuardUnavailable>
    /** Neither killed nor exhausted. */
    readonly isAlive: (agent: string) => Effect.Effect<boolean, GuardUnavailable>
    /**
     * Calls back when the agent is killed, for as long as the scope lasts, or at once if it already is. It first loads
     * the account if nothing else just has, and fails if it cannot. A watch `inBackground` lets an idle process exit.
     */
    readonly watch: (
      agent: string,
      onKill: (reason: Halt) => void,
      options?: { readonly inBackground?: boolean }
    ) => Effect.Effect<void, GuardUnavailable, Scope.Scope>
    /** Counts an operation that has outlived its step as running, until the function that it returns is called. */
    readonly stillRunning: (agent: string) => () => void
  }
>()("breakwater/KillSwitch") {}
