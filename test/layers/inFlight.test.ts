/** Writes that were started, and that nobody waits for. */
import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { Breakwater, Fleet, Guard } from "breakwater"
import { Deferred, Effect } from "effect"
import { describe, expect, it } from "vitest"
import { sharedStores, emptyGateway, startBalancer } from "../support/gateway.ts"
import { paid } from "../support/kernel.ts"

const begin = (effect) => Effect.forkDetach(effect, { startImmediately: true })

const runOn = ({ store, apiKey }, body) =>
  Effect.runPromise(Effect.provide(Effect.gen(body), Breakwater.layerStore({ store, apiKey })))

/** Each returns as soon as a write that spends $1 is under way. */
const writes = {
  "recorded spend": begin(Fleet.recordSpend("a", { usd: 1 })),
  "a reserve and its settle": Effect.gen(function* () {
    const reserving = yield* Deferred.make()
    const body = begin(paid(2, 1)).pipe(Effect.andThen(Deferred.succeed(reserving, true)), Effect.andThen(Effect.never))
    const session = yield* begin(Guard.session(body, { agent: "a" }))
    yield* Deferred.await(reserving)
    return session
  }),
  "an operator's change": begin(Fleet.adjust("a", { spentUsd: 1 }))
}

const settled = { spentUsd: 1, heldUsd: 0 }

for (const { name, empty, tags } of sharedStores) {
  describe(`on ${name}`, { tags }, () => {
    it.each(Object.entries(writes))("closing waits for %s", async (_, write) => {
      const place = await empty()
      const fiber = await runOn(place, function* () {
        yield* Fleet.register("a", { usd: 5 })
        return yield* write
      })
      fiber.interruptUnsafe()
      expect(await place.open().statusOf("a")).toMatchObject(settled)
    })

    it.each(Object.entries(writes))("status, report and receipts include %s", async (_, write) =>
      runOn(await empty(), function* () {
        yield* Fleet.register("a", { usd: 5 })
        const fiber = yield* write
        const [status, [first], [row], receipts] = yield* Effect.all(
          [Fleet.statusOf("a"), Fleet.status, Fleet.report({}), Fleet.receipts({})],
          { concurrency: "unbounded" }
        )
        fiber.interruptUnsafe()
        expect([status, first, row]).toMatchObject([settled, settled, { spentUsd: 1 }])
        expect(receipts[0].costUsd ?? receipts[0].spentUsd).toBe(1)
      })
    )

    it("a program that never closes writes its spend before it ends", { tags: "process" }, async () => {
      const { store, apiKey, open } = await empty()
      const program = `
        import { createShield } from "breakwater/promise"
        void createShield(${JSON.stringify({ store, apiKey })}).recordSpend("a", { usd: 1 })`
      await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", program])
      expect(await open().statusOf("a")).toMatchObject(settled)
    })
  })
}

it("sends spend again if its first try fails after the caller has stopped waiting", async () => {
  const { store, apiKey, open } = await emptyGateway()
  const balancer = Object.assign(await startBalancer(store), { isDown: true })
  await runOn({ store: balancer.url, apiKey }, function* () {
    const abandoned = yield* begin(Fleet.recordSpend("a", { usd: 1 }))
    abandoned.interruptUnsafe()
    // It fails once its own connection, made after the first, has been refused too.
    yield* Effect.flip(Fleet.recordSpend("a", { usd: 2 }))
    balancer.isDown = false
  })
  expect(await open().statusOf("a")).toMatchObject({ spentUsd: 3 })
})
