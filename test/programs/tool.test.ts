import { describe, expect, it } from "@effect/vitest"
import { Breakwater, Fleet, Guard } from "breakwater"
import { Effect, Fiber } from "effect"
import { ending, inSession, start, tally } from "../support/kernel.ts"
import { outcome, testShield } from "../support/shield.ts"

it.effect(
  "starts no tool once kill has returned, wherever each session had got to",
  () =>
    Effect.gen(function* () {
      const state = { isKilled: false, startedAfter: 0, calls: 0 }
      const tool = Guard.tool("next", (page) => Effect.sync(() => (state.isKilled && state.startedAfter++, page)))
      // Each does a different amount of work first, so that the scheduler pauses them at different points of a step.
      const agent = (index) =>
        Effect.replicateEffect(Effect.sync(Date.now), index).pipe(
          Effect.andThen(
            Effect.forever(
              Effect.suspend(() => tool(state.calls++)),
              { disableYield: true }
            )
          ),
          Guard.session({ agent: "a" }),
          ending
        )
      const fibers = yield* Effect.forEach(Array(201).keys(), (index) => start(agent(index)))
      yield* Fleet.kill("a")
      state.isKilled = true
      const endings = yield* Fiber.joinAll(fibers)
      expect([state.startedAfter, tally(endings.map((each) => each.split(" ")[1]))]).toEqual([0, { Killed: 201 }])
    }).pipe(Effect.provide(Breakwater.layerMemory)),
  { tags: "stress" }
)

describe("running one tool Effect again after it failed", () => {
  const flaky = (failures) => {
    const state = { runs: 0 }
    const run = () => Effect.suspend(() => (++state.runs > failures ? Effect.succeed("done") : Effect.fail("busy")))
    return { state, run, tool: Guard.tool("fetch_page", run) }
  }
  const whileBusy = Effect.retry({ while: (error) => error === "busy" })

  it.effect.each([[{}], [{ maxToolRepetitions: 2 }]])("is one call to the detector %j", ([detector]) =>
    inSession({ detector }, function* () {
      expect(yield* whileBusy(flaky(4).tool({ url: "a" }))).toBe("done")
      expect(yield* whileBusy(Guard.step(flaky(20).run(), { tool: "fetch_page", args: { url: "b" } }))).toBe("done")
      expect([yield* Guard.takeNudge, (yield* Guard.summary).started]).toEqual([undefined, 26])
    })
  )

  it.effect("is a loop past 20 retries", () =>
    inSession({}, function* () {
      const { state, tool } = flaky(Infinity)
      expect([yield* ending(whileBusy(tool({ url: "a" }))), state.runs]).toEqual(["StepBlocked LoopDetected", 23])
    })
  )

  it.effect("does not excuse an agent that makes the failing call anew, or repeats one that works", () =>
    Effect.gen(function* () {
      const [failing, working] = [flaky(Infinity), flaky(0)]
      const anew = whileBusy(Effect.suspend(() => failing.tool({ url: "a" })))
      for (const loop of [anew, Effect.forever(working.tool({ url: "a" }))])
        expect(yield* ending(Guard.session(loop))).toBe("StepBlocked LoopDetected")
      expect([failing.state.runs, working.state.runs]).toEqual([3, 3])
    }).pipe(Effect.provide(Breakwater.layerMemory))
  )
})

describe("a tool that is given to map", () => {
  const policy = { version: 1, rules: [{ id: "large", tool: "refund", when: "args.amount > 100", outcome: "deny" }] }
  const orders = [{ amount: 5 }, { amount: 250 }]

  it("is judged on its item alone, and is given nothing else", async () => {
    const given = []
    const refund = testShield({ policy }).shield.tool("refund", (...parameters) => given.push(parameters))
    expect(await Promise.all(orders.map(refund).map(outcome))).toEqual(["ok", "StepBlocked PolicyDenied"])
    expect(given).toEqual([[{ amount: 5 }]])
  })

  it("keeps the index if its function declares one", async () => {
    const number = testShield().shield.tool("number", (item, index) => `${index} ${item}`)
    expect(await Promise.all(["a", "b"].map(number))).toEqual(["0 a", "1 b"])
  })

  it.effect("is judged alike in Effect, by map and by forEach", () =>
    Effect.gen(function* () {
      const refund = Guard.tool("refund", Effect.succeed, { onBlock: "return" })
      const named = Guard.tool("refund", Effect.succeed, { onBlock: "return", parameters: ["amount"] })
      for (const calls of [
        Effect.all(orders.map(refund)),
        Effect.forEach(orders, refund),
        Effect.all([5, 250].map(named))
      ])
        expect((yield* Guard.session(calls)).map((result) => result.rule)).toEqual([undefined, "large"])
    }).pipe(Effect.provide(Breakwater.layerMemoryWith({ policy })))
  )
})
