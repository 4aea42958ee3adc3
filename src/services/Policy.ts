import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { ToolCall, Verdict } from "../domain/firewall/policy/decision.ts"
import type { GuardUnavailable, QuotaExceeded } from "../domain/reasons.ts"

/** Decides whether a tool call may run. It runs nothing, and remembers nothing of the call. */
export class Policy extends Context.Service<
  Policy,
  { readonly decide: (call: ToolCall) => Effect.Effect<Verdict, GuardUnavailable | QuotaExceeded> }
>()("breakwater/Policy") {}
