/** What the contract suites share: a case, and the way to run one on a layer. */
import assert from "node:assert/strict"
import { inspect } from "node:util"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import * as TestClock from "effect/testing/TestClock"
import { isStop } from "../domain/errors.ts"
import { layerMemory } from "../layers/sets.ts"
import type { Services } from "../services/index.ts"

/** One case of a contract suite. Hand its two fields to any test runner. */
export interface ContractCase {
  readonly name: string
  /** Builds the layer afresh, and rejects if the service breaks its contract. */
  readonly run: () => Promise<void>
}

/** A layer under test. It may need the ready-made services, as one that wraps them does. */
export type LayerUnderTest<Service> = Layer.Layer<Service, unknown, Services>

/** The body of a case, as a generator of Effects. */
export type Body<Subject> = (subject: Subject) => Effect.fn.Return<void, unknown, Services | Scope.Scope>

/** The bodies of cases, by name. */
export type Bodies<Subject> = Readonly<Record<string, Body<Subject>>>

/** A refusal is plain data, which a test runner would show with no message. */
const unexpected = (error: unknown) =>
  new assert.AssertionError({
    message: `Expected a call to succeed, and it failed with ${inspect(error, { depth: 4 })}`
  })

/** Runs a body with the layer's services in place of the ready-made ones. */
export const withLayer = <Id, Service>(key: Context.Key<Id, Service>, layer: LayerUnderTest<Id>, body: Body<Service>) =>
  Effect.gen(function* () {
    const services = yield* Layer.build(layer)
    const service = Context.getOrUndefined(services, key)
    // Otherwise the ready-made service would take its place, and pass.
    assert.ok(service, `The layer does not provide ${key.key}.`)
    yield* Effect.provide(
      Effect.scoped(
        Effect.mapError(
          Effect.gen(() => body(service)),
          unexpected
        )
      ),
      services
    )
  }).pipe(Effect.scoped, Effect.provide(layerMemory))

/** Makes cases that run on a `TestClock`. */
export const casesOf = <Id, Service>(
  key: Context.Key<Id, Service>,
  layer: LayerUnderTest<Id>,
  bodies: Bodies<Service>
): ReadonlyArray<ContractCase> =>
  Object.entries(bodies).map(([name, body]) => ({
    name,
    run: () => Effect.runPromise(Effect.provide(withLayer(key, layer, body), TestClock.layer()))
  }))

/** Keeps only the fields of `actual` that `expected` has, at any depth. */
const pick = (actual: unknown, expected: unknown): unknown =>
  Predicate.isObject(expected) && Predicate.isObject(actual)
    ? Object.fromEntries(Object.entries(expected).map(([key, value]) => [key, pick(actual[key], value)]))
    : actual

/** Asserts that `actual` has at least the fields of `expected`. */
export const assertLike = (actual: unknown, expected: object): void =>
  assert.deepEqual(pick(actual, expected), expected)

/** Gives the error of an effect, or `undefined` if it succeeds. */
export const errorOf = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<E | undefined, never, R> =>
  Effect.match(effect, { onSuccess: () => undefined, onFailure: (error) => error })

/** How a step or a session ended: `ok`, `failed`, or a stop and its reason, such as `StepBlocked BudgetExceeded`. */
export const endOf = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<string, never, R> =>
  Effect.match(effect, {
    onSuccess: () => "ok",
    onFailure: (error) => (isStop(error) ? `${error._tag} ${error.reason._tag}` : "failed")
  })

/** Runs an effect many times at once, and gives how many runs succeeded. */
export const successesOf = <A, E, R>(times: number, effect: Effect.Effect<A, E, R>): Effect.Effect<number, never, R> =>
  Effect.map(
    Effect.replicateEffect(Effect.isSuccess(effect), times, { concurrency: "unbounded" }),
    (results) => results.filter(Boolean).length
  )

export const start = Effect.forkChild({ startImmediately: true })
