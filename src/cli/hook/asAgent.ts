import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { storage } from "../../adapters/promise/ambient.ts"
import { fork, toPromise } from "../../adapters/promise/bridge.ts"
import { createShield, type ShieldOptions } from "../../adapters/promise/shield.ts"
import { isStop } from "../../domain/errors.ts"
import { Block, isPolicyStop } from "../../domain/firewall/block.ts"
import type { ToolCall } from "../../domain/firewall/policy/decision.ts"
import { delegateCall } from "../../programs/plans/delegatedCall.ts"
import { Approvals } from "../../services/Approvals.ts"
import type { Answer, HookEvent } from "./messages.ts"

const leftToCodingAgent = Layer.mock(Approvals, {
  waits: false,
  claim: () => Effect.succeed({ _tag: "Unasked", why: "" }),
  directions: () => ""
})

/**
 * The call is a step of the agent. Where the coding agent asks a person, no request is made as well.
 */
export const decideAsAgent = async (
  { tool, args, cwd }: ToolCall,
  options: Pick<ShieldOptions, "agent" | "policy" | "store">,
  { asksItsUser, conversation = "" }: HookEvent
): Promise<Answer> => {
  await using shield = createShield({ ...options, layer: asksItsUser ? leftToCodingAgent : undefined })
  const delegated = delegateCall({ tool, args, cwd, stopWhenSpent: true }, { asksItsUser }).pipe(
    Effect.map((decision): Answer => ({ ...decision, outcome: "allow" })),
    Effect.catchIf(isPolicyStop, (stop) => Effect.succeed(new Block(stop)))
  )
  try {
    return await shield.session({ historyId: conversation }, () => toPromise(fork(storage.getStore()!, delegated)))
  } catch (error) {
    if (!isStop(error) || error.reason._tag === "GuardUnavailable") throw error
    return { outcome: "deny", endsRun: error.reason.message }
  }
}
