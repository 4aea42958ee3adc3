/** Each contract suite finds a fault that is put into a ready-made service on purpose. */
import { AssertionError } from "node:assert"
import { setTimeout } from "node:timers/promises"
import { Budget, Circuit, Clock, Detector, Store, Telemetry } from "breakwater"
import {
  budgetContract,
  circuitContract,
  clockContract,
  detectorContract,
  storeContract,
  telemetryContract
} from "breakwater/testing"
import { Effect, Layer } from "effect"
import { expect, it } from "vitest"
import { layerCallLimit } from "../examples/services/detector.ts"
import { layerMapStore } from "../examples/services/store.ts"

const changed = (service, change) => ({ ...service, ...change(service) })
const wrapping = (key, change) =>
  Layer.effect(
    key,
    key.useSync((service) => changed(service, change))
  )
const wrappingResult = (key, method, change) =>
  wrapping(key, (service) => ({
    [method]: (...given) => Effect.map(service[method](...given), (made) => changed(made, change))
  }))

const budget = (change) => budgetContract(wrapping(Budget, change))
const breaker = (change) => circuitContract(wrappingResult(Circuit, "breaker", change))
const clock = (change) => clockContract(wrapping(Clock, change))
const store = (change) => storeContract(Layer.provide(wrapping(Store, change), layerMapStore))
const telemetry = (emit) => telemetryContract(Layer.succeed(Telemetry, { enabled: true, emit }))
const watch = (change) =>
  detectorContract(Layer.provide(wrappingResult(Detector, "watch", change), layerCallLimit(3)), {
    loop: { tool: "search" }
  })

const eagerly =
  (method) =>
  (...given) =>
    Effect.runSyncExit(method(...given))

it.each([
  [
    "a Budget that judges first and holds later",
    "requests that race",
    budget(({ check, record }) => ({
      reserve: (request) =>
        check(request).pipe(
          Effect.andThen(Effect.yieldNow),
          Effect.andThen(record(request, { amount: request.worst, confirmed: false }))
        )
    }))
  ],
  [
    "a Budget that forgets ancestors",
    "all or none",
    budget(({ open }) => ({ open: (account) => open({ ...account, parent: undefined }) }))
  ],
  [
    "a Budget that ignores nesting",
    "draw on the outer",
    budget(({ reserve }) => ({ reserve: (request) => reserve({ ...request, inside: undefined }) }))
  ],
  [
    "a Budget that settles when the Effect is built",
    "until an Effect is run",
    budget(({ settle }) => ({ settle: eagerly(settle) }))
  ],
  [
    "a Budget whose balances suspend",
    "does not suspend",
    budget(({ balances }) => ({ balances: (id) => Effect.andThen(Effect.yieldNow, balances(id)) }))
  ],
  [
    "a Budget that blames every overrun",
    "blames an overrun",
    budget(({ settle }) => ({
      settle: (...given) => Effect.map(settle(...given), (each) => ({ ...each, atFault: Boolean(each.overrun) }))
    }))
  ],
  [
    "a Budget with no limits on names",
    "named account, refuses as Exceeded",
    budgetContract(() => wrapping(Budget, () => ({})))
  ],
  ["a layer with no Budget", "all or none", budgetContract(Layer.empty)],
  [
    "a Circuit that keeps an unknown probe",
    "another probe",
    breaker(({ report }) => ({
      report: (pass, health) => report(health === "unknown" ? { ...pass, probe: false } : pass, health)
    }))
  ],
  [
    "a Circuit that admits when the Effect is built",
    "until an Effect is run",
    breaker(({ admit }) => ({ admit: eagerly(admit) }))
  ],
  [
    "a Circuit that blocks the steps inside a probe",
    "inside a probe",
    breaker(({ admit }) => ({ admit: () => admit(undefined) }))
  ],
  [
    "a Clock that counts in seconds",
    "has moved on",
    clock(({ monotonicMillis }) => ({ monotonicMillis: Effect.map(monotonicMillis, (millis) => millis / 1000) }))
  ],
  [
    "a Clock whose long sleeps overflow",
    "long sleep",
    clock(({ sleep }) => ({ sleep: (millis) => sleep(millis | 0) }))
  ],
  ["a Detector that counts in check", "nothing in check", watch(({ start }) => ({ check: start }))],
  [
    "a Detector that gives plain objects",
    "apart",
    watch(({ check }) => ({ check: (call) => Effect.map(check(call), (reason) => reason && { ...reason }) }))
  ],
  [
    "a Detector that takes only JSON",
    "any value",
    watch(() => ({ finish: (call) => Effect.sync(() => void JSON.stringify(call)) })),
    /BigInt/
  ],
  [
    "a Store that decides before it has its locks",
    "take turns",
    store(({ read, transact }) => ({
      transact: (terms, decide) => Effect.flatMap(read(terms.names), (early) => transact(terms, () => decide(early)))
    }))
  ],
  [
    "a Store that forgets stamps",
    "in doubt",
    store(({ transact }) => ({
      transact: (terms, decide) => transact(terms, (each) => decide({ ...each, lastCommit: 0 }))
    }))
  ],
  ["a Telemetry that returns an Effect", "no Effect", telemetry(Effect.log)],
  ["a Telemetry that returns a promise", "no promise", telemetry(() => setTimeout())],
  ["a Telemetry that changes events", "changes none", telemetry((event) => void delete event.sessionId)],
  ["a Telemetry that needs a step's name", "whole session", telemetry((event) => void event.name.length)]
])("%s fails the case about %j", async (_fault, words, cases, error = AssertionError) => {
  const { run } = cases.find(({ name }) => name.includes(words))
  await expect(run()).rejects.toThrow(error)
})
