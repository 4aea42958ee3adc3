/** A store keeps the time of whoever uses it, wherever their clock was provided. */
import { Breakwater, Clock, Fleet, Guard, KillSwitch, stopOf } from "breakwater"
import { Effect, Layer } from "effect"
import { TestClock } from "effect/testing"
import { describe, expect, it } from "vitest"
import { RESET } from "../support/firewall.ts"
import { ending, paid } from "../support/kernel.ts"
import { sqlite } from "../support/stores.ts"

const DAY_MILLIS = 86_400_000

const ownClock = (provide) => () => {
  let millis = Date.parse("2020-01-01T12:00Z")
  const now = Effect.sync(() => millis)
  const clock = Layer.succeed(Clock, { wallMillis: now, monotonicMillis: now, sleep: Effect.sleep })
  return { provide: (layer) => provide(layer, clock), passADay: Effect.sync(() => (millis += DAY_MILLIS)) }
}

const testClock = (provide) => () => ({
  provide: (layer) => provide(layer, TestClock.layer()),
  passADay: TestClock.adjust(DAY_MILLIS)
})

const after = (layer, clock) => Effect.provide([layer, clock])
const inside = (layer, clock) => (body) => body.pipe(Effect.provide(clock), Effect.provide(layer))
const outside = (layer, clock) => inside(clock, layer)

const clocks = {
  "a Clock listed after the layer": ownClock(after),
  "a Clock inside the layer": ownClock(inside),
  "a Clock outside the layer": ownClock(outside),
  "a TestClock listed after the layer": testClock(after),
  "a TestClock inside the layer": testClock(inside),
  "a TestClock outside the layer": testClock(outside)
}

const layers = { memory: async () => Breakwater.layerMemory, SQLite: async () => onSqlite(await sqlite()) }
const onSqlite = ({ store }) => Breakwater.layerStore({ store })

const run = (layer, { provide, passADay }, body) => Effect.runPromise(provide(layer)(Effect.gen(() => body(passADay))))

const asAgent = Guard.session({ agent: "a" })

describe.each(Object.entries(clocks))("with %s", (_, makeClock) => {
  it.each(Object.entries(layers))("a daily budget in %s renews", async (_, makeLayer) =>
    run(await makeLayer(), makeClock(), function* (passADay) {
      const spend = ending(asAgent(paid(1)))
      yield* Fleet.register("a", { usd: 1, per: "day" })
      expect([yield* spend, yield* spend]).toEqual(["ok", "StepBlocked BudgetExceeded"])
      yield* passADay
      expect(yield* spend).toBe("ok")
    })
  )

  it.each(Object.entries(layers))("a request for approval in %s expires", async (_, makeLayer) =>
    run(await makeLayer(), makeClock(), function* (passADay) {
      const stop = yield* Effect.flip(asAgent(Guard.tool("bash", expect.unreachable)(RESET)))
      expect(yield* Fleet.approvals).toMatchObject([{ id: stopOf(stop).reason.approvalId }])
      yield* passADay
      expect(yield* Fleet.approvals).toEqual([])
    })
  )

  it("a lease in SQLite runs out", async () => {
    const place = await sqlite()
    const [holder, observer] = [makeClock(), makeClock()]
    const statusADayLater = () =>
      run(onSqlite(place), observer, function* (passADay) {
        const before = yield* Fleet.statusOf("a")
        yield* passADay
        return [before, yield* Fleet.statusOf("a")]
      })
    const statuses = await run(onSqlite(place), holder, function* () {
      return yield* asAgent(paid(1, 0, Effect.promise(statusADayLater)))
    })
    expect(statuses).toMatchObject([
      { heldUsd: 1, unconfirmedUsd: 0 },
      { heldUsd: 0, unconfirmedUsd: 1 }
    ])
  })

  it("what is written while the layer closes has the same time", async () => {
    const place = await sqlite()
    await run(onSqlite(place), makeClock(), function* () {
      yield* Fleet.register("a", { usd: 1, per: "day" })
      ;(yield* KillSwitch).stillRunning("a")()
    })
    const [{ record }] = await place.query("SELECT record FROM breakwater_accounts WHERE name = 'a'")
    expect(JSON.parse(record).window.endMillis).toBeLessThan(Date.parse("2021-01-01"))
  })
})
