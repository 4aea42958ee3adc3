/** A tool call that another program runs, once a hook or the proxy has let it through. */
import * as Effect from "effect/Effect"
import type { Stop } from "../../domain/errors.ts"
import type { Decision } from "../../domain/firewall/policy/decision.ts"
import type { Positions } from "../../domain/firewall/policy/history.ts"
import type { CheckedCall } from "../decide.ts"
import type { Plan } from "../state/Plan.ts"
import { Session } from "../state/Session.ts"
import { step } from "../step.ts"
import { declaredPlan } from "./declared.ts"

/** A decision has an id of its own, so the detector never takes two unseen results for the same one. */
const allowed = Session.useSync(({ step }) => ({ ...step!.decision!, remembered: step!.remembered }))

/** Passes the call through every gate, and gives the decision that allowed it. Its receipt does not say that it ran. */
export const delegateCall = (
  call: Pick<CheckedCall, "tool" | "args" | "cwd" | "retryOf"> & { readonly stopWhenSpent?: boolean },
  options?: Pick<Plan, "waitsForApproval" | "asksItsUser">
): Effect.Effect<Decision & { readonly remembered: Positions | undefined }, Stop, Session> =>
  Effect.suspend(() => step(allowed, { ...declaredPlan(call), ...options, isDelegated: true }))
