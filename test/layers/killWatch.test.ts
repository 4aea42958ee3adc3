/** `KillSwitch.watch` with no Budget to load the account, as when someone has swapped in their own. */
import { Breakwater, Fleet, Guard, KillSwitch } from "breakwater"
import { Deferred, Effect } from "effect"
import { describe, expect, it } from "vitest"
import { sharedStores, emptyGateway, startBalancer } from "../support/gateway.ts"

const runOn = (options, body) =>
  Effect.runPromise(Effect.provide(Effect.scoped(Effect.gen(body)), Breakwater.layerStore(options)))

const watch = Effect.gen(function* () {
  const killed = yield* Deferred.make()
  yield* (yield* KillSwitch).watch("a", (reason) => Deferred.doneUnsafe(killed, Effect.succeed(reason)))
  return killed
})

const isKilledAtOnce = Effect.scoped(Effect.flatMap(watch, Deferred.isDone))

for (const { name, empty, tags } of sharedStores) {
  const test = (title, body) =>
    it(title, async () => {
      const { store, apiKey, open } = await empty()
      await runOn({ store, apiKey }, () => body(open()))
    })

  describe(`on ${name}`, { tags }, () => {
    test("knows of a kill and of a revival from before the watch", function* (operator) {
      yield* Effect.promise(() => operator.kill("a"))
      expect(yield* isKilledAtOnce).toBe(true)
      yield* Effect.promise(() => operator.revive("a"))
      expect(yield* isKilledAtOnce).toBe(false)
    })

    test("ignores a kill that was lifted between two watches", function* (operator) {
      expect(yield* isKilledAtOnce).toBe(false)
      yield* Effect.promise(() => operator.kill("a", "old").then(() => operator.revive("a")))
      const killed = yield* watch
      // This brings the account up to date, as the next poll would.
      yield* Fleet.setBudget("a", { usd: 1 })
      expect(yield* Deferred.isDone(killed)).toBe(false)
    })

    test("hears a kill-all, although the store had never seen the agent", function* (operator) {
      const killed = yield* watch
      yield* Effect.promise(() => operator.killAll("incident"))
      expect(yield* Deferred.await(killed)).toMatchObject({ _tag: "Killed", agent: "a", note: "incident" })
    })
  })
}

it("knows of a kill from before the watch, in memory", () =>
  runOn({ store: "memory" }, function* () {
    yield* Fleet.killAll("incident")
    expect(yield* isKilledAtOnce).toBe(true)
  }))

it("fails if the account cannot be loaded", async () => {
  const { store, apiKey } = await emptyGateway()
  const { url } = Object.assign(await startBalancer(store), { isDown: true })
  await runOn({ store: url, apiKey, storeTimeout: "100 millis" }, function* () {
    expect((yield* Effect.flip(watch))._tag).toBe("GuardUnavailable")
  })
})

it("does not load an account again that the Budget has just loaded", async () => {
  const { store, apiKey } = await emptyGateway()
  const requests = []
  const { url } = Object.assign(await startBalancer(store), { lose: (request) => void requests.push(request) })
  await runOn({ store: url, apiKey }, function* () {
    yield* Guard.session(Effect.void, { agent: "a" })
  })
  expect(requests.filter((request) => request === "POST /v1/accounts")).toHaveLength(1)
})
