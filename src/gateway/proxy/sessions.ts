/** The sessions of proxied calls. One stays open between calls, so that it can follow a conversation. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Schedule from "effect/Schedule"
import * as Scope from "effect/Scope"
import type { Key } from "../../domain/access/key.ts"
import { closed, plainPass } from "../../domain/circuit.ts"
import type { StepBlocked } from "../../domain/errors.ts"
import type { SessionOptions } from "../../domain/options/session.ts"
import { GuardUnavailable } from "../../domain/reasons.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import { inRealTime } from "../../layers/realTime.ts"
import { open } from "../../programs/session.ts"
import type { Current } from "../../programs/state/Step.ts"
import { Circuit } from "../../services/Circuit.ts"
import type { Services } from "../../services/index.ts"
import { ProviderMemory } from "../../services/ProviderMemory.ts"
import type { ApiKeyCache } from "../middleware/apiKeyCache.ts"

/** Longer than an agent's tools take between two calls. */
const IDLE_MILLIS = 30 * 60_000
const MAX_IDLE_SESSIONS = 10_000
const SWEEP = Schedule.spaced("500 millis")

interface Entry {
  readonly key: Key
  readonly scope: Scope.Closeable
  readonly opened: Fiber.Fiber<Current, StepBlocked>
  requests: number
  usedAtMillis: number
}

const unchanged = Effect.succeed({ from: closed, to: closed })

/** Calls that name no session may come from many workers, so one's loop stops its own conversation and no other. */
const neverOpens: Circuit["Service"] = {
  breaker: () =>
    Effect.succeed({ admit: () => Effect.succeed(plainPass(closed)), report: () => unchanged, trip: () => unchanged })
}

/** An agent's own part of a memory. */
const memoryOf = (shared: ProviderMemory["Service"], agent: string): ProviderMemory["Service"] => ({
  ...shared,
  recall: (keys) => shared.recall(keys.map((key) => `${agent}\n${key}`)),
  remember: (sizes) => shared.remember(sizes.map(([key, size]) => [`${agent}\n${key}`, size]))
})

/** It could not be opened, or has been stopped since, as by a kill. */
const isOver = ({ opened }: Entry): boolean => {
  const exit = opened.pollUnsafe()
  return exit !== undefined && (Exit.isFailure(exit) || exit.value.session.cancellation.reason !== undefined)
}

const revoked = new GuardUnavailable({ detail: "The gateway no longer accepts this key." })

/** Gives a function that lends a session until the scope closes. Calls with the same key and options share one. */
export const makeSessions = Effect.fnUntraced(function* (apiKeys: ApiKeyCache) {
  const runFork = Effect.runForkWith(yield* Effect.context<Services>())
  const memory = yield* ProviderMemory
  const scope = yield* Effect.scope
  /** The least recently used comes first. */
  const entries = new Map<string, Entry>()

  /** What a route's replies have shown is kept by memory, so an agent's sessions share the same object. */
  const memories = new BoundedMap<string, ProviderMemory["Service"]>(MAX_IDLE_SESSIONS)
  const memoryFor = (tenant: string) =>
    memories.get(tenant) ?? memories.set(tenant, memoryOf(memory, tenant)).get(tenant)!

  const start = (key: Key, tenant: string, options: SessionOptions): Entry => {
    const own = Scope.forkUnsafe(scope)
    const opening = open(options, { around: undefined }).pipe(
      Effect.provideService(ProviderMemory, memoryFor(tenant)),
      Effect.updateService(Circuit, (circuit) => (options.name === undefined ? neverOpens : circuit)),
      Scope.provide(own)
    )
    return { key, scope: own, opened: runFork(opening), requests: 0, usedAtMillis: 0 }
  }

  const close = (id: string, entry: Entry): void => {
    entries.delete(id)
    runFork(Scope.close(entry.scope, Exit.void))
  }

  const sweep = Effect.gen(function* () {
    const idleSinceMillis = performance.now() - IDLE_MILLIS
    for (const [id, entry] of entries) {
      if (entry.requests > 0) {
        const exit = entry.opened.pollUnsafe()
        if (exit && Exit.isSuccess(exit) && !(yield* apiKeys.isValid(entry.key)))
          exit.value.session.cancellation.cancel(revoked)
      } else if (entry.usedAtMillis < idleSinceMillis || entries.size > MAX_IDLE_SESSIONS || isOver(entry))
        close(id, entry)
    }
  })
  yield* Effect.forkScoped(inRealTime(Effect.repeat(sweep, SWEEP)))

  const acquire = (key: Key, tenant: string, options: SessionOptions): Entry => {
    const id = JSON.stringify([key.id, options.agent, options.accounts, options.name])
    const known = entries.get(id)
    if (known && isOver(known)) close(id, known)
    const entry = entries.get(id) ?? start(key, tenant, options)
    entries.delete(id)
    entries.set(id, entry)
    entry.requests++
    return entry
  }

  const release = (entry: Entry): void => {
    entry.requests--
    entry.usedAtMillis = performance.now()
  }

  return (key: Key, tenant: string, options: SessionOptions): Effect.Effect<Current, StepBlocked, Scope.Scope> =>
    Effect.acquireRelease(
      Effect.sync(() => acquire(key, tenant, options)),
      (entry) => Effect.sync(() => release(entry))
    ).pipe(Effect.flatMap(({ opened }) => Fiber.join(opened)))
})
