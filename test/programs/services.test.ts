/** What the interpreter makes of services that someone has swapped in. */
import { describe, expect, it } from "@effect/vitest"
import { Breakwater, Budget, Circuit, Detector, Guard, Policy, Pricing } from "breakwater"
import { Effect, Layer, Logger } from "effect"
import { during, ending, inSession, paid } from "../support/kernel.ts"

/** The ready-made service, with some of its methods replaced. */
const wrapping = (key, change) =>
  Layer.effect(
    key,
    key.useSync((service) => ({ ...service, ...change(service) }))
  )

const wrappingWatch = (change) =>
  wrapping(Detector, (detector) => ({
    watch: (...given) => Effect.map(detector.watch(...given), (watch) => ({ ...watch, ...change }))
  }))

const wrappingBreaker = (change) =>
  wrapping(Circuit, (circuit) => ({
    breaker: (settings) => Effect.map(circuit.breaker(settings), (breaker) => ({ ...breaker, ...change }))
  }))

const tokens = { model: "gpt-4o", maxInputTokens: 1000, maxOutputTokens: 1000 }
const anyStep = Guard.step(Effect.void, { tool: "search", args: {}, ...tokens })
const DEADLINE = "DurationLimitExceeded"

describe.each([
  ["hangs", () => Effect.never],
  ["hangs and cannot be interrupted", () => Effect.uninterruptible(Effect.never)]
])("a service that %s does not outlast the deadline", (_how, hang) => {
  it.effect.each([
    ["Policy.decide", Layer.succeed(Policy, { decide: hang }), "StepBlocked"],
    ["Pricing.priceOf", Layer.succeed(Pricing, { priceOf: hang }), "StepBlocked"],
    ["Detector.watch", Layer.succeed(Detector, { watch: hang }), "StepBlocked"],
    ["Watch.check", wrappingWatch({ check: hang }), "StepBlocked"],
    ["Watch.finish", wrappingWatch({ finish: hang }), "StepInterrupted"],
    ["Breaker.admit", wrappingBreaker({ admit: hang }), "StepBlocked"],
    ["Budget.reserve", wrapping(Budget, () => ({ reserve: hang })), "StepBlocked"],
    ["Budget.settle", wrapping(Budget, () => ({ settle: hang })), "StepInterrupted"]
  ])("in %s", ([, layer, stop]) =>
    Effect.gen(function* () {
      const body = function* () {
        yield* anyStep
      }
      const session = inSession({ limits: { usd: 1, duration: 100 } }, body, layer)
      expect(yield* during(100, ending(session))).toBe(`${stop} ${DEADLINE}`)
    })
  )
})

it.effect("tries a nested step again when the holds in its way ended while the store was answering", () => {
  let reserves = 0
  const outOfDate = wrapping(Budget, (budget) => ({
    reserve: (request, options) =>
      ++reserves === 2
        ? Effect.flatMap(budget.balances(request.account), ([account]) =>
            Effect.fail({ _tag: "Contended", account, dimension: "nanoUsd", needed: request.worst })
          )
        : budget.reserve(request, options)
  }))
  return inSession(
    { limits: { usd: 1 } },
    function* () {
      expect(yield* ending(paid(0.1, 0, paid(0.5)))).toBe("ok")
      expect(reserves).toBe(3)
    },
    outOfDate
  )
})

it.effect("charges the worst case of a step whose price never comes", () =>
  inSession(
    {},
    function* () {
      const step = Guard.step(Effect.void, { maxUsd: 0.25, usage: () => ({ model: "gpt-4o", inputTokens: 1 }) })
      yield* during(100, ending(Guard.session(step, { limits: { duration: 100 } })))
      expect(yield* Guard.summary).toMatchObject({ completed: 1, heldUsd: 0, unconfirmedUsd: 0.25 })
    },
    Layer.succeed(Pricing, { priceOf: () => Effect.never })
  )
)

it.effect("lets a caller give up on a step whose detector hangs after it has completed", () =>
  inSession(
    {},
    function* () {
      expect(yield* during(100, ending(Effect.timeout(paid(0.25), 100)))).toBe("TimeoutError")
      expect(yield* Guard.summary).toMatchObject({ heldUsd: 0, spentUsd: 0.25 })
    },
    wrappingWatch({ finish: () => Effect.never })
  )
)

const throwing = () => {
  throw new Error("a secret result")
}

it.effect.each([
  ["Detector dies", wrappingWatch({ finish: () => Effect.sync(throwing) })],
  ["Detector throws", wrappingWatch({ finish: throwing })],
  [
    "Circuit dies",
    wrappingBreaker({
      report: (_, health) => (health === "unknown" ? Effect.succeed({ from: {}, to: {} }) : throwing())
    })
  ]
])("delivers a paid value when the %s afterwards, and logs no content", ([, layer]) => {
  const lines = []
  return inSession(
    {},
    function* () {
      expect(yield* paid(0.5, 0.25, Effect.succeed("the value"))).toBe("the value")
      expect(yield* Guard.summary).toMatchObject({ completed: 1, spentUsd: 0.25, heldUsd: 0 })
      expect(lines).toEqual([expect.stringMatching(/^Breakwater: .*It threw Error\.$/)])
    },
    Layer.merge(layer, Logger.layer([Logger.make(({ message }) => lines.push(String(message)))]))
  )
})

it.effect.each([
  ["Watch", wrappingWatch({})],
  ["Breaker", wrappingBreaker({})],
  ["Budget", wrapping(Budget, () => ({}))]
])("works with a copy of a %s that was made by spreading it", ([, layer]) =>
  inSession(
    { detector: { maxToolRepetitions: 1 } },
    function* () {
      yield* Guard.recordUserMessage
      expect([yield* ending(anyStep), yield* ending(anyStep)]).toEqual(["ok", "StepBlocked ToolRepetitionDetected"])
    },
    layer
  )
)

it.effect("judges a circuit's admit when it is run, and not when it is built", () =>
  Effect.gen(function* () {
    const breaker = yield* (yield* Circuit).breaker({ key: undefined, maxFailures: 1, cooldownMillis: 1000 })
    const admit = breaker.admit(undefined)
    yield* breaker.trip("LoopDetected")
    expect(yield* ending(admit)).toBe("CircuitOpen")
  }).pipe(Effect.provide(Breakwater.layerMemory))
)

describe("a service of your own wins over a ready-made layer's", () => {
  const denyAll = Layer.succeed(Policy, {
    decide: () => Effect.succeed({ outcome: "deny", rule: "none", reason: "Nothing may run.", challenge: "Stop." })
  })
  const call = ending(Guard.session(anyStep))

  it.effect.each([
    ["under it", Effect.provide(Layer.provide(Breakwater.layerMemory, denyAll))],
    ["after it", Effect.provide([Breakwater.layerMemory, denyAll])],
    ["around it", (effect) => effect.pipe(Effect.provide(Breakwater.layerMemory), Effect.provide(denyAll))],
    ["under a store's", Effect.provide(Layer.provide(Breakwater.layerStore({ store: "memory" }), denyAll))],
    [
      "under it, once it has been built further out",
      (effect) =>
        effect.pipe(
          Effect.provide(Layer.provide(Breakwater.layerMemory, denyAll)),
          Effect.provide(Breakwater.layerMemory)
        )
    ]
  ])("when it is provided %s", ([, provide]) =>
    Effect.map(provide(call), (ended) => expect(ended).toBe("StepBlocked PolicyDenied"))
  )

  it.effect("but another ready-made layer's does not", () =>
    call.pipe(
      Effect.provide(Breakwater.layerMemoryWith({ policy: { version: 1, default: "deny" } })),
      Effect.provide(Breakwater.layerMemory),
      Effect.map((ended) => expect(ended).toBe("StepBlocked PolicyDenied"))
    )
  )
})
