/** The firewall on the Effect face. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Stop } from "../domain/errors.ts"
import type { Block } from "../domain/firewall/block.ts"
import type { Decision } from "../domain/firewall/policy/decision.ts"
import {
  checkCheck,
  type CheckOptions,
  checkRecoverOptions,
  checkTool,
  type RecoverOptions,
  type Revision,
  type ToolOptions
} from "../domain/options/tool.ts"
import type { GuardUnavailable, QuotaExceeded } from "../domain/reasons.ts"
import { checkCall } from "../programs/decide.ts"
import * as Tool from "../programs/plans/tool.ts"
import { Session } from "../programs/state/Session.ts"
import type { Audit } from "../services/Audit.ts"
import type { Policy } from "../services/Policy.ts"
import { makeRegistry, withoutIteration } from "./guardedTools.ts"

type Fn<Args extends ReadonlyArray<unknown>, A, E, R> = (...args: Args) => Effect.Effect<A, E, R>

type AnyEffect<A = unknown> = Effect.Effect<A, unknown, unknown>

const registry = makeRegistry<AnyEffect<Tool.Tried<unknown>>, AnyEffect>("Guard.tool")

/** Makes each call of a function a step that faces the policy first. A blocked call never reaches the function. */
export const tool: {
  <Args extends ReadonlyArray<unknown>, A, E, R>(
    name: string,
    fn: Fn<Args, A, E, R>,
    options: ToolOptions<NoInfer<A>, NoInfer<E>> & { readonly onBlock: "return" }
  ): Fn<Args, A | Block, E | Stop, R | Session>
  <Args extends ReadonlyArray<unknown>, A, E, R>(
    name: string,
    fn: Fn<Args, A, E, R>,
    options?: ToolOptions<NoInfer<A>, NoInfer<E>> & { readonly onBlock?: "throw" | undefined }
  ): Fn<Args, A, E | Stop, R | Session>
  <Args extends ReadonlyArray<unknown>, A, E, R>(
    name: string,
    fn: Fn<Args, A, E, R>,
    options: ToolOptions<NoInfer<A>, NoInfer<E>>
  ): Fn<Args, A | Block, E | Stop, R | Session>
} = (name: string, fn: Fn<never, unknown, unknown, unknown>, options: ToolOptions = {}) => {
  checkTool(name, fn, options)
  const attempt = (self: unknown, parameters: ReadonlyArray<unknown>, retryOf?: string) =>
    Tool.tryTool(name, options, { self, parameters, retryOf }, (given) => Reflect.apply(fn, self, given) as AnyEffect)
  const deliver = (tried: Tool.Tried<unknown>) => Tool.deliver(tried, options)
  const ownParameters = (parameters: ReadonlyArray<unknown>) => withoutIteration(parameters, fn, options)
  function guarded(this: unknown, ...parameters: ReadonlyArray<unknown>) {
    return Effect.flatMap(attempt(this, ownParameters(parameters)), deliver)
  }
  return registry.add(guarded, { attempt, deliver, ownParameters }) as never
}

/** The same tool, with its calls marked as retries of the block that has this receipt. */
export const retry = <Args extends ReadonlyArray<unknown>, A, E, R>(
  guarded: Fn<Args, A, E, R>,
  receiptId: string
): Fn<Args, A, E, R> => {
  const { attempt, deliver, ownParameters } = registry.partsOf(guarded)
  return function (this: unknown, ...parameters) {
    return Effect.flatMap(attempt(this, ownParameters(parameters), receiptId), deliver) as Effect.Effect<A, E, R>
  }
}

/** The same tool, which has a blocked call revised and tries again. When it gives up, the last block stands. */
export const recover = <Args extends ReadonlyArray<unknown>, A, E, R, E2 = never, R2 = never>(
  guarded: Fn<Args, A, E, R>,
  options: RecoverOptions<NoInfer<Args>, Effect.Effect<Revision<NoInfer<Args>> | undefined, E2, R2>>
): Fn<Args, A, E | E2, R | R2> => {
  checkRecoverOptions(options)
  const { attempt, deliver, ownParameters } = registry.partsOf(guarded)
  const revise = (block: Block, parameters: ReadonlyArray<unknown>) => options.revise(block, ...(parameters as Args))
  return function (this: unknown, ...parameters) {
    const tried = Tool.recover(attempt.bind(undefined, this), revise, ownParameters(parameters), options.maxRetries)
    return Effect.flatMap(tried, deliver) as Effect.Effect<A, E | E2, R | R2>
  }
}

/** What the policy says of a call, without running anything. Inside a session, it is asked as that session's calls are. */
export const check = (
  tool: string,
  args?: unknown,
  options: CheckOptions = {}
): Effect.Effect<Decision, GuardUnavailable | QuotaExceeded, Audit | Policy> =>
  Effect.flatMap(Effect.serviceOption(Session), (current) => {
    checkCheck({ ...options, tool: tool ?? null })
    return checkCall({ ...options, tool, args }, Option.getOrUndefined(current)?.session)
  })
