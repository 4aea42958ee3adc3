import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Scope from "effect/Scope"
import { StepBlocked } from "../../domain/errors.ts"
import type { GuardEvent } from "../../domain/events.ts"
import type { Decision } from "../../domain/firewall/policy/decision.ts"
import { agentName } from "../../domain/fleet/options.ts"
import type { CheckOptions } from "../../domain/options/tool.ts"
import * as Check from "../../domain/options/validation.ts"
import { SessionEnded } from "../../domain/reasons.ts"
import { fromEnvironment } from "../../layers/environment.ts"
import { layerOf } from "../../layers/sets.ts"
import { type Settings, storeFields, type StoreOptions, storeSettings } from "../../layers/settings.ts"
import { layerTelemetry } from "../../layers/telemetry/buffered.ts"
import { Cancellation } from "../../programs/cancellation.ts"
import { SessionHistory } from "../../programs/state/SessionHistory.ts"
import { WaitGroup } from "../../programs/state/WaitGroup.ts"
import { guardedFetch } from "../fetch/guardedFetch.ts"
import { patch } from "../fetch/patch.ts"
import { outside, storage } from "./ambient.ts"
import { toPromise } from "./bridge.ts"
import { type FleetControls, fleetControls } from "./fleet.ts"
import {
  aloneIn,
  type AnyFunction,
  type ShieldCore,
  openSession,
  runSession,
  type ShieldSessionOptions,
  wrap
} from "./launch.ts"
import type { Fetch, OpenSession, Session } from "./Session.ts"
import { checker, type ToolMaker, toolMaker } from "./tool.ts"
import { inRequestWith } from "./workerd.ts"

/** Where a shield keeps its accounts, which policy it has, and whom it tells. */
export interface ShieldOptions extends StoreOptions {
  /** The agent of sessions that name none, and of calls outside any session. By default `BREAKWATER_AGENT`. */
  readonly agent?: string | undefined
  /** What the guarded fetches send with. By default, the global `fetch` as it is when the shield is made. */
  readonly fetch?: Fetch | undefined
  /**
   * Turns telemetry on. It is called off the agent's path, and may throw, reject or hang at no cost to the agent. Long
   * synchronous work in it still blocks the thread.
   */
  readonly onEvent?: ((event: GuardEvent) => unknown) | undefined
  /** An Effect layer whose services replace the shield's own, such as those of `breakwater/testing`. */
  readonly layer?: Layer.Layer<never, unknown> | undefined
}

/** Works as a standard decorator, and under TypeScript's `experimentalDecorators`. */
export interface MethodDecorator {
  <Fn extends AnyFunction>(method: Fn, context: ClassMethodDecoratorContext): Fn
  (target: object, key: string | symbol, descriptor: PropertyDescriptor): PropertyDescriptor
}

/** Guards sessions, tools and model calls, and keeps one store open for them. */
export interface Shield extends FleetControls, AsyncDisposable {
  /**
   * Runs `body` under limits. Inside another session it spends from that one too. If it returns a `Response`, a stream or
   * an async iterable, the session lasts until that has been read, cancelled or left idle.
   */
  readonly session: <A>(options: ShieldSessionOptions, body: (session: Session) => A | PromiseLike<A>) => Promise<A>
  /** Opens a session that lasts until it is closed, for work that has no single body, such as a conversation. */
  readonly open: (options?: ShieldSessionOptions) => Promise<OpenSession>
  /** Like `session.fetch`, for whichever session the caller is in. Outside any, a model call needs the shield's `agent`. */
  readonly fetch: Fetch
  /**
   * Guards an existing OpenAI, Anthropic or Bedrock Runtime client, as if it had been given `shield.fetch`, and returns
   * it. The client keeps its own transport.
   */
  readonly patch: <Client extends object>(client: Client) => Client
  /** Makes each call of a function a step that faces the policy first. A blocked call never reaches the function. */
  readonly tool: ToolMaker
  /** What the policy says of a call, without running anything. */
  readonly check: (tool: string, args?: unknown, options?: CheckOptions) => Promise<Decision>
  /**
   * Makes each call of a sync or async function a session, which it reaches through `currentSession()`. Nothing can
   * interrupt a sync function, so it meets its deadline at its next manual control. An async generator's session lasts
   * while it is read, and a sync generator is refused.
   */
  readonly wrap: <Fn extends AnyFunction>(options: ShieldSessionOptions, fn: Fn) => Fn
  /** `wrap` as a method decorator. */
  readonly guarded: (options: ShieldSessionOptions) => MethodDecorator
  /** Cuts off the sessions that are still running, delivers what is waiting, and closes the store. */
  readonly close: () => Promise<void>
}

const checkOptions = Check.validator("shield options", {
  ...storeFields,
  agent: agentName,
  fetch: Check.callback,
  onEvent: Check.callback,
  layer: Check.option("an Effect Layer", Layer.isLayer)
})

const checkEnvironment = Check.validator("environment", { BREAKWATER_AGENT: agentName })

const settingsOf = (options: ShieldOptions): Settings => {
  const approvals = { ...options.approvals, handler: outside(options.approvals?.handler) }
  return storeSettings({ ...options, approvals, onAlert: outside(options.onAlert), onKill: outside(options.onKill) })
}

const layerFor = (settings: Settings, { onEvent, layer = Layer.empty }: ShieldOptions) => {
  // Standard output belongs to the program.
  const around = Layer.merge(Layer.succeed(Logger.LogToStderr, true), layer)
  // Under the shield's own services, for the store to use its Clock, and over them, to replace them.
  const services = Layer.merge(Layer.provide(layerOf(settings), around), around)
  if (!onEvent) return services
  return Layer.provideMerge(
    layerTelemetry({ sink: (event) => Effect.promise(async () => storage.exit(onEvent, event)) }),
    services
  )
}

/** The entry to Breakwater for code that does not use Effect. One shield can serve any number of sessions. */
export const createShield = (options: ShieldOptions = {}): Shield => {
  checkOptions(options)
  const agent = options.agent ?? fromEnvironment("BREAKWATER_AGENT")
  checkEnvironment({ BREAKWATER_AGENT: agent })
  const settings = settingsOf(options)
  const layer = layerFor(settings, options)
  const runtime = ManagedRuntime.make(layer)
  const [cancellation, running, scope] = [new Cancellation(), new WaitGroup(), Scope.makeUnsafe("parallel")]
  const core: ShieldCore = {
    cancellation,
    scope,
    agent,
    history: new SessionHistory(),
    fetch: options.fetch ?? globalThis.fetch,
    inRequest: inRequestWith(layer, settings.location),
    fork: (effect) => {
      if (cancellation.reason) return Effect.runFork(Effect.fail(new StepBlocked({ reason: cancellation.reason })))
      running.enter()
      const fiber = runtime.runFork(effect)
      fiber.addObserver(() => running.leave())
      return fiber
    }
  }

  let closing: Promise<void> | undefined
  const close = () => {
    cancellation.cancel(new SessionEnded({ by: "close" }))
    const inOrder = [running.idle, Scope.close(scope, Exit.void), runtime.disposeEffect]
    return (closing ??= Effect.runPromise(Effect.all(inOrder, { discard: true })))
  }

  return {
    ...fleetControls((effect) => toPromise(core.fork(Effect.scoped(core.inRequest(effect))))),
    session: (sessionOptions, body) => runSession(core, sessionOptions, body),
    open: (sessionOptions = {}) => openSession(core, sessionOptions),
    fetch: guardedFetch(core.fetch, () => storage.getStore(), agent === undefined ? undefined : aloneIn(core)),
    patch,
    tool: toolMaker(core),
    check: checker(core),
    wrap: (sessionOptions, fn) => wrap(core, sessionOptions, fn),
    guarded: (sessionOptions) =>
      ((method: AnyFunction, _context: unknown, descriptor?: PropertyDescriptor) =>
        descriptor
          ? { ...descriptor, value: wrap(core, sessionOptions, descriptor.value) }
          : wrap(core, sessionOptions, method)) as MethodDecorator,
    close,
    [Symbol.asyncDispose]: close
  }
}
