/** A tool call is a step whose policy block can be handed back as a value, and tried again. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import * as Struct from "effect/Struct"
import { pinned } from "../../domain/approvals/exact.ts"
import type { Stop } from "../../domain/errors.ts"
import { Block, isPolicyStop, type PolicyStop } from "../../domain/firewall/block.ts"
import { allArgsOf, argsOf, withoutContext } from "../../domain/firewall/calls/parameters.ts"
import { identityOf } from "../../domain/loops/digest.ts"
import type { ToolOptions } from "../../domain/options/tool.ts"
import type { Retries } from "../state/Plan.ts"
import type { Session } from "../state/Session.ts"
import { step } from "../step.ts"
import { declaredPlan } from "./declared.ts"

/** The tool's value, or this call's own block. The block of a tool inside it is an error like any other. */
export type Tried<A> = Result.Result<A, PolicyStop>

export const tryTool = <A, E, R>(
  tool: string,
  options: ToolOptions<A, E>,
  call: {
    readonly self?: unknown
    readonly parameters: ReadonlyArray<unknown>
    readonly retryOf: string | undefined
    readonly isDelegated?: boolean
  },
  operation: (parameters: ReadonlyArray<unknown>) => Effect.Effect<A, E, R>
): Effect.Effect<Tried<A>, E | Stop, R | Session> => {
  const retries: Retries = {}
  return Effect.suspend(() => {
    let { parameters } = call
    let hasStarted = false
    const started = Effect.suspend(() => {
      hasStarted = true
      return operation(parameters)
    })
    const plan = declaredPlan(
      { ...Struct.omit(options, ["parameters", "onBlock"]), tool, retryOf: call.retryOf },
      retries
    )
    const inputs = [Predicate.isObjectKeyword(call.self) && identityOf(call.self), withoutContext(parameters)]
    const declared = plan.call
    const describe = () => ({
      ...declared,
      parameters: options.parameters,
      inputs,
      args: argsOf(tool, parameters, options.parameters),
      allArgs: allArgsOf(tool, parameters, options.parameters)
    })
    const pin = () => {
      const copies = pinned(withoutContext(parameters))
      parameters = parameters.map((given, index) => copies[index] ?? given)
      return describe()
    }
    return Effect.matchEffect(
      step(started, { ...plan, call: describe(), pin, isDelegated: call.isDelegated ?? false }),
      {
        onSuccess: (value): Effect.Effect<Tried<A>> => Effect.succeed(Result.succeed(value)),
        onFailure: (error) =>
          !hasStarted && isPolicyStop(error) ? Effect.succeed(Result.fail(error)) : Effect.fail(error)
      }
    )
  })
}

export const deliver = <A>(
  tried: Tried<A>,
  { onBlock }: ToolOptions<never, never>
): Effect.Effect<A | Block, PolicyStop> =>
  Result.isFailure(tried) && onBlock === "return" ? Effect.succeed(new Block(tried.failure)) : Effect.fromResult(tried)

const DEFAULT_RETRIES = 2

/** Challenge, revise and retry. Each retry faces the whole policy, and names the block that it follows. */
export const recover = Effect.fnUntraced(function* <A, E, R, E2, R2>(
  attempt: (parameters: ReadonlyArray<unknown>, retryOf: string | undefined) => Effect.Effect<Tried<A>, E, R>,
  revise: (block: Block, parameters: ReadonlyArray<unknown>) => Effect.Effect<unknown, E2, R2>,
  parameters: ReadonlyArray<unknown>,
  maxRetries = DEFAULT_RETRIES
) {
  let tried = yield* attempt(parameters, undefined)
  for (let retries = 0; retries < maxRetries && Result.isFailure(tried); retries++) {
    const block = new Block(tried.failure)
    const revised = yield* revise(block, parameters)
    if (revised === undefined || revised === null) break
    parameters = Array.isArray(revised) ? revised : [revised]
    tried = yield* attempt(parameters, block.receiptId)
  }
  return tried
})
