/** The firewall on the Promise face. */
import { AsyncLocalStorage } from "node:async_hooks"
import { addAbortListener } from "node:events"
import * as Effect from "effect/Effect"
import type { Block } from "../../domain/firewall/block.ts"
import type { Decision } from "../../domain/firewall/policy/decision.ts"
import {
  type CheckOptions,
  checkRecoverOptions,
  checkTool,
  type RecoverOptions,
  type Revision,
  type ToolOptions
} from "../../domain/options/tool.ts"
import * as Tool from "../../programs/plans/tool.ts"
import { OutsideSessions } from "../../programs/state/SessionHistory.ts"
import { check as checkEffect } from "../effectTool.ts"
import { makeRegistry, withoutIteration } from "../guardedTools.ts"
import { type Ambient, storage } from "./ambient.ts"
import { fork, toPromise, unwrap } from "./bridge.ts"
import { operationAt } from "./handle.ts"
import { type ShieldCore, runSession } from "./launch.ts"

type Fn<Args extends ReadonlyArray<unknown>, Result> = (...args: Args) => Result

export interface ToolMaker {
  <Args extends ReadonlyArray<unknown>, Result>(
    name: string,
    fn: Fn<Args, Result>,
    options: ToolOptions<Awaited<NoInfer<Result>>> & { readonly onBlock: "return" }
  ): Fn<Args, Promise<Awaited<Result> | Block>>
  <Args extends ReadonlyArray<unknown>, Result>(
    name: string,
    fn: Fn<Args, Result>,
    options?: ToolOptions<Awaited<NoInfer<Result>>> & { readonly onBlock?: "throw" | undefined }
  ): Fn<Args, Promise<Awaited<Result>>>
  <Args extends ReadonlyArray<unknown>, Result>(
    name: string,
    fn: Fn<Args, Result>,
    options: ToolOptions<Awaited<NoInfer<Result>>>
  ): Fn<Args, Promise<Awaited<Result> | Block>>
}

const registry = makeRegistry<Promise<Tool.Tried<unknown>>, unknown>("shield.tool")

/** The calls that are made outside any session share one history, or no rule with a memory would hold for them. */
const outsideSessions = (core: ShieldCore): ShieldCore => ({
  ...core,
  fork: (effect) => core.fork(Effect.provideService(effect, OutsideSessions, core.history))
})

/** Outside the shield's own sessions, the call gets one to itself, so that the shield's policy and agent apply. */
const inSessionOf = <A>(core: ShieldCore, work: (ambient: Ambient) => Promise<A>): Promise<A> => {
  const ambient = storage.getStore()
  if (ambient?.shield === core.cancellation) return work(ambient)
  // In an array, since a stream that the tool returns has no reason to keep this session open.
  return runSession(outsideSessions(core), {}, async () => [await work(storage.getStore()!)]).then(([value]) => value!)
}

/** Fails if the signal aborts while the call is still waiting. Once the tool has started, the signal is its own affair. */
const abortedBefore = (signal: AbortSignal, hasStarted: () => boolean) =>
  Effect.callback<never, unknown>((resume) => {
    const listener = addAbortListener(signal, () => hasStarted() || resume(Effect.fail(signal.reason)))
    return Effect.sync(() => listener[Symbol.dispose]())
  })

export const toolMaker = (core: ShieldCore): ToolMaker =>
  ((name: string, fn: Fn<never, unknown>, options: ToolOptions = {}) => {
    checkTool(name, fn, options)
    const run = <A>(
      self: unknown,
      parameters: ReadonlyArray<unknown>,
      retryOf: string | undefined,
      then: (tried: Tool.Tried<unknown>) => Effect.Effect<A, unknown>,
      signal?: AbortSignal
    ) =>
      inSessionOf(core, (ambient) => {
        let hasStarted = false
        const operation = (given: ReadonlyArray<unknown>) => {
          hasStarted = true
          return operationAt(ambient, () => Reflect.apply(fn, self, given))
        }
        const tried = Tool.tryTool(name, options, { self, parameters, retryOf }, operation)
        const waited = signal
          ? Effect.raceFirst(
              tried,
              abortedBefore(signal, () => hasStarted)
            )
          : tried
        return toPromise(fork(ambient, Effect.flatMap(waited, then)), ambient.current)
      })
    const deliver = (tried: Tool.Tried<unknown>) => Tool.deliver(tried, options)

    function guarded(this: unknown, ...parameters: ReadonlyArray<unknown>) {
      return run(this, withoutIteration(parameters, fn, options), undefined, deliver)
    }
    Object.defineProperties(guarded, { name: { value: fn.name }, length: { value: fn.length } })
    return registry.add(guarded, {
      ownParameters: (parameters) => withoutIteration(parameters, fn, options),
      attempt: (self, parameters, retryOf, signal) => run(self, parameters, retryOf, Effect.succeed, signal),
      deliver: (tried) => unwrap(Effect.runSyncExit(deliver(tried)))
    })
  }) as ToolMaker

/** For a framework, whose run can be aborted while a call waits for a person. */
export const callUnlessAborted = async <A>(tool: Fn<[unknown], Promise<A>>, args: unknown, signal?: AbortSignal) => {
  const { attempt, deliver } = registry.partsOf(tool)
  return deliver(await attempt(undefined, [args], undefined, signal)) as A
}

/** The same tool, with its calls marked as retries of the block that has this receipt. */
export const retry = <Args extends ReadonlyArray<unknown>, A>(
  tool: Fn<Args, Promise<A>>,
  receiptId: string
): Fn<Args, Promise<A>> => {
  const { attempt, deliver, ownParameters } = registry.partsOf(tool)
  return async function (this: unknown, ...parameters) {
    return deliver(await attempt(this, ownParameters(parameters), receiptId)) as A
  }
}

/** The same tool, which has a blocked call revised and tries again. When it gives up, the last block stands. */
export const recover = <Args extends ReadonlyArray<unknown>, A>(
  tool: Fn<Args, Promise<A>>,
  options: NoInfer<RecoverOptions<Args, Revision<Args> | undefined | PromiseLike<Revision<Args> | undefined>>>
): Fn<Args, Promise<A>> => {
  checkRecoverOptions(options)
  const { attempt, deliver, ownParameters } = registry.partsOf(tool)
  return async function (this: unknown, ...first) {
    // Each try and each revision runs where the caller stands, so the model's calls count toward its session.
    const here = AsyncLocalStorage.snapshot()
    const awaited = <B>(code: () => B | PromiseLike<B>) =>
      Effect.tryPromise({ try: async () => here(code), catch: (error) => error })
    const loop = Tool.recover(
      (parameters, retryOf) => awaited(() => attempt(this, parameters, retryOf)),
      (block, parameters) => awaited(() => options.revise(block, ...(parameters as Args))),
      ownParameters(first),
      options.maxRetries
    )
    return deliver(await toPromise(Effect.runFork(loop))) as A
  }
}

export const checker =
  (core: ShieldCore) =>
  (tool: string, args?: unknown, options: CheckOptions = {}): Promise<Decision> => {
    const ambient = storage.getStore()
    if (ambient?.shield === core.cancellation)
      return toPromise(fork(ambient, checkEffect(tool, args, options) as Effect.Effect<Decision, unknown>))
    const checked = checkEffect(tool, args, { ...options, agent: options.agent ?? core.agent })
    return toPromise(outsideSessions(core).fork(Effect.scoped(core.inRequest(checked))))
  }
