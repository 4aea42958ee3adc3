import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { ToolCall, PolicyVerdict } from "../domain/firewall/policy/decision.ts"
import type { GuardUnavailable, QuotaExceeded } from "../domain/reasons.ts"

/**
 * Decides whether a tool call may run. It runs nothing, and remembers nothing of the call.
 *
 * It can be asked about one call several times, such as after a wait for a person or for the budget. A failure blocks the call.
 */
export class Policy extends Context.Service<
  Policy,
  { readonly decide: (call: ToolCall) => Effect.Effect<PolicyVerdict, GuardUnavailable | QuotaExceeded> }
>()("breakwater/Policy") {}
