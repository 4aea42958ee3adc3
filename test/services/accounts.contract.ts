import { setImmediate } from "node:timers/promises"
import { paidValueOf, stopOf } from "breakwater/promise"
import OpenAI from "openai"
import { expect, it } from "vitest"
import { tally } from "../support/kernel.ts"
import { startProvider } from "../support/provider.ts"
import { outcome, PRICE_DATE, thrownBy } from "../support/shield.ts"
import { begin, costing, spend } from "../support/steps.ts"

const REFUSED = "StepBlocked BudgetExceeded"

/** What agents' budgets and shared accounts must do on every store. */
export const accountsContract = (emptyStore) => {
  const test = (name, body, options?) =>
    it(name, async () => {
      const place = await emptyStore()
      const notices = []
      const hear = (notice) => notices.push(notice)
      await place.setTime(`${PRICE_DATE}T12:00Z`)
      await body({
        ...place,
        notices,
        shield: place.open({ onAlert: hear, onKill: hear, storeTimeout: "1 minute", ...options })
      })
    })

  test("runs an agent that nobody registered with no budget, and shows it", async ({ shield }) => {
    expect(await shield.status()).toEqual([])
    expect(await spend(shield, "stray", 500)).toBe("ok")
    expect(await shield.status()).toMatchObject([
      { agent: "stray", state: "alive", spentUsd: 500, budget: { usd: null } }
    ])
  })

  test("is not changed by a caller who edits a status", async ({ shield }) => {
    await shield.register("ada", { usd: 1, alertAt: 0.5, also: [{ usd: 1, per: "hour" }] })
    const [{ budget }] = await shield.status()
    budget.alertAt.push(0.1)
    budget.also[0].usd = 0
    expect(await spend(shield, "ada", 0.2)).toBe("ok")
    expect(await shield.status()).toMatchObject([{ budget: { alertAt: [0.5], also: [{ usd: 1 }] } }])
  })

  test("holds a cap over a burst of sessions, and makes none wait in vain", async ({ shield }) => {
    await shield.register("dear", { usd: 1 })
    await shield.register("cheap", { usd: 1 })
    const burst = (agent, usd) => Promise.all(Array.from({ length: 200 }, () => spend(shield, agent, 0.05, usd)))
    expect((await Promise.all([burst("dear", 0.05), burst("cheap", 0.001)])).map(tally)).toEqual([
      { ok: 20, [REFUSED]: 180 },
      { ok: 200 }
    ])
    expect(await shield.status()).toMatchObject([
      { spentUsd: 0.2, heldUsd: 0, running: 0, state: "alive" },
      { spentUsd: 1, heldUsd: 0, running: 0, state: "exhausted" }
    ])
  })

  test("limits tokens and model calls", async ({ shield }) => {
    await shield.register("wordy", { tokens: 250 })
    await shield.register("chatty", { modelCalls: 2 })
    const call = { model: "gpt-4o", maxInputTokens: 50, maxOutputTokens: 50, usage: undefined }
    for (const agent of ["wordy", "chatty"]) {
      expect(tally(await Promise.all([1, 2, 3].map(() => spend(shield, agent, 1, 1, call))))).toEqual({
        ok: 2,
        [REFUSED]: 1
      })
      expect(await shield.statusOf(agent)).toMatchObject({ tokens: 200, modelCalls: 2, unconfirmedUsd: 2 })
    }
  })

  test("reserves on the agent and its shared accounts, all or none, from their first use", async ({ shield }) => {
    await shield.register("team", { usd: 1 })
    const sessions = Array.from({ length: 30 }, (_, n) => ({
      agent: `agent-${n % 3}`,
      accounts: n % 2 ? ["team", "customer"] : ["customer", "team"]
    }))
    expect(tally(await Promise.all(sessions.map((where) => spend(shield, where, 0.25))))).toEqual({
      ok: 4,
      [REFUSED]: 26
    })
    const spent = Object.fromEntries((await shield.status()).map(({ agent, spentUsd }) => [agent, spentUsd]))
    expect(spent).toMatchObject({ team: 1, customer: 1 })
    expect(spent["agent-0"] + spent["agent-1"] + spent["agent-2"]).toBe(1)
    expect(await shield.isAlive("agent-0")).toBe(true)
  })

  test("charges the agent nothing for a step that its session refuses", async ({ shield }) => {
    expect(await spend(shield, { agent: "a", limits: { usd: 0.01 } }, 0.05)).toBe(REFUSED)
    expect(await shield.statusOf("a")).toMatchObject({ state: "alive", spentUsd: 0, heldUsd: 0 })
  })

  test("lets other customers by while one waits for its own budget", async ({ shield }) => {
    await shield.register("team", { usd: 10 })
    await shield.register("zed", { usd: 1 })
    const first = await begin(shield, { accounts: ["team", "zed"] }, 1, 0)
    const second = spend(shield, { accounts: ["team", "zed"] }, 1)
    expect(await spend(shield, { accounts: ["team", "amy"] }, 1)).toBe("ok")
    expect([await first.finish(), await second]).toEqual(["ok", "ok"])
  })

  test("gives up on holds that never end, and names the account", async ({ shield }) => {
    await shield.register("a", { usd: 1 })
    const stuck = await begin(shield, "a", 1)
    const stop = await shield
      .session({ agent: "a", queueTimeout: 0 }, (s) => s.step(() => {}, costing(0.5)))
      .catch(stopOf)
    expect(stop.reason).toMatchObject({ _tag: "BudgetContended", account: "a", held: 1 })
    expect(await shield.isAlive("a")).toBe(true)

    const patient = spend(shield, "a", 0.5, 0)
    await shield.session({ agent: "b" }, (session) => session.step(() => {}))
    expect(await spend(shield, { agent: "a", queueTimeout: 1 }, 0.5)).toBe("StepBlocked BudgetContended")
    await Promise.all([stuck.finish(), patient])
  })

  test("draws nested steps on the outer hold, and charges a nested agent's spend to both", async ({ shield }) => {
    await shield.register("boss", { usd: 1 })
    const inner = () =>
      shield.session({ agent: "helper" }, (session) =>
        session.step(
          async () => expect(await shield.status()).toMatchObject([{ heldUsd: 1 }, { heldUsd: 0.6 }]),
          costing(0.6, 0.4)
        )
      )
    await shield.session({ agent: "boss" }, (session) => session.step(inner, costing(1, 0.5)))
    expect(await shield.status()).toMatchObject([{ spentUsd: 0.5 }, { spentUsd: 0.4 }])
    expect(await shield.report()).toMatchObject([
      { agent: "boss", spentUsd: 0.1 },
      { agent: "helper", spentUsd: 0.4 }
    ])
  })

  test("is exhausted after a refusal, until a cheaper step fits or the budget is raised", async ({
    shield,
    notices
  }) => {
    await shield.register("a", { usd: 1, alertAt: [] })
    expect([await spend(shield, "a", 2), await shield.isAlive("a")]).toEqual([REFUSED, true])
    await spend(shield, "a", 0.9)
    const stop = await shield.session({ agent: "a" }, (session) => session.step(() => {}, costing(0.2))).catch(stopOf)
    expect(stop.reason).toMatchObject({ account: "a", max: 1, spent: 0.9, needed: 0.2 })
    expect(stop.message).toContain("breakwater budget set a --usd N")

    await shield.session({ agent: "a" }, (session) => session.step(() => {}))
    expect(await shield.isAlive("a")).toBe(false)
    await spend(shield, "a", 0.05)
    expect(await shield.isAlive("a")).toBe(true)
    await spend(shield, "a", 0.2)
    expect((await shield.setBudget("a", { usd: 0.99 })).state).toBe("exhausted")
    expect((await shield.setBudget("a", { usd: 2 })).state).toBe("alive")
    expect(notices).toMatchObject([{ type: "kill", by: "budget", agent: "a" }])
  })

  const tokens = (count) => ({ model: "gpt-4o", maxInputTokens: count, maxOutputTokens: 0, usage: undefined })

  for (const [limit, budget, sized] of [
    ["dollars", { usd: 10 }, (share) => [share / 10]],
    ["tokens", { tokens: 1000 }, (share) => [0, 0, tokens(share * 10)]]
  ]) {
    test(`is exhausted by a refusal only with more than half of its ${limit} spent`, async ({ shield, notices }) => {
      await shield.register("a", { ...budget, alertAt: [] })
      const take = async (share) => `${await spend(shield, "a", ...sized(share))} ${await shield.isAlive("a")}`
      const freeTool = () => spend(shield, "a", 0, 0, { tool: "read", stopWhenSpent: true })
      expect([await take(1), await take(500), await take(100), await take(48), await take(52)]).toEqual([
        "ok true",
        `${REFUSED} true`,
        `${REFUSED} true`,
        "ok true",
        `${REFUSED} true`
      ])
      expect([await take(1), await take(500), await freeTool(), notices]).toEqual([
        "ok true",
        `${REFUSED} true`,
        "ok",
        []
      ])
      expect([await take(25), await take(26), await freeTool()]).toEqual(["ok true", `${REFUSED} false`, REFUSED])
      expect([await take(1), await take(26)]).toEqual(["ok true", `${REFUSED} false`])
      expect(notices).toMatchObject([{ type: "kill", by: "budget" }])
    })
  }

  test("goes by the limit that a step does not fit, and not by another that is nearly spent", async ({ shield }) => {
    await shield.register("a", { usd: 10, modelCalls: 5 })
    for (let call = 0; call < 4; call++) await spend(shield, "a", 0.01, 0.01, tokens(1))
    expect([await spend(shield, "a", 50, 50, tokens(1)), await shield.isAlive("a")]).toEqual([REFUSED, true])
    await spend(shield, "a", 0.01, 0.01, tokens(1))
    expect([await spend(shield, "a", 50, 50, tokens(1)), await shield.isAlive("a")]).toEqual([REFUSED, false])
  })

  test("stays alive after an oversized manual check or model call", async ({ shield, notices }) => {
    await using provider = await startProvider()
    await shield.register("a", { usd: 0.1 })
    await spend(shield, "a", 0.001)
    await shield.session({ agent: "a" }, async ({ checkBeforeStep, fetch }) => {
      expect(thrownBy(() => checkBeforeStep({ maxUsd: 50 }))).toBe(REFUSED)
      const openai = new OpenAI({ baseURL: provider.url, apiKey: "unused", fetch })
      const messages = [{ role: "user", content: "word ".repeat(100_000) }]
      const stop = await openai.chat.completions.create({ model: "gpt-4o", messages }).catch(stopOf)
      expect(stop.reason._tag).toBe("BudgetExceeded")
    })
    expect([await shield.isAlive("a"), notices]).toEqual([true, []])
  })

  test("in shadow mode, meters and alerts, and stops nothing but for a kill", async ({ shield, notices }) => {
    await shield.register("a", { usd: 1, modelCalls: 0, mode: "shadow" })
    const held = await begin(shield, "a", 0.9)
    expect([await spend(shield, "a", 0.9), await held.finish(), await spend(shield, "a", 0.1, 3)]).toEqual([
      "ok",
      "ok",
      "ok"
    ])
    await shield.recordSpend("a", { model: "home-made", tokens: 10 })
    await shield.session({ agent: "a" }, async (session) => {
      session.checkBeforeStep({ maxUsd: 5 })
      session.recordLlmCall({ usd: 0.2 })
      await session.step(() => {}, { tool: "read", stopWhenSpent: true })
    })
    expect(await shield.statusOf("a")).toMatchObject({
      state: "alive",
      spentUsd: 5,
      overShadowBudget: true,
      budget: { usd: 1, mode: "shadow", setBy: "program" }
    })
    expect(await shield.isAlive("a")).toBe(true)
    expect(notices.map(({ type, limit }) => `${type} ${limit}`)).toEqual(["alert usd", "alert modelCalls"])
    await shield.kill("a")
    expect(await spend(shield, "a", 0)).toBe("StepBlocked Killed")
  })

  test("records each step that a shadow budget would have stopped", async ({ open }) => {
    const events = []
    const shield = open({ onEvent: (event) => events.push(event) })
    await shield.register("a", { usd: 1, mode: "shadow" })
    await shield.register("team", { usd: 2 })
    const summary = await shield.session({ agent: "a", accounts: ["team"] }, async (session) => {
      const step = (usd) => outcome(session.step(() => {}, costing(usd)))
      expect([await step(0.6), await step(0.6), await step(0.6), await step(0.3)]).toEqual(["ok", "ok", "ok", REFUSED])
      return session.summary()
    })
    expect(summary).toMatchObject({ wouldStop: 2, blocked: 1, spentUsd: 1.8, left: { usd: 0 } })
    const stops = await shield.receipts({ type: "decision" })
    expect(tally(stops.map(({ outcome, shadow }) => `${outcome} ${shadow}`))).toEqual({
      "allow undefined": 1,
      "allow block BudgetExceeded": 2,
      "block block BudgetExceeded": 1
    })
    await shield.close()
    const reasons = events.filter(({ _tag }) => _tag === "WouldStop").map(({ reason }) => reason)
    expect(tally(reasons)).toEqual({ BudgetExceeded: 2 })
  })

  test("changes mode at a running session's next step, with a receipt", async ({ shield, notices }) => {
    await shield.register("a", { usd: 1, alertAt: [] })
    await shield.session({ agent: "a" }, async (session) => {
      const step = () => outcome(session.step(() => {}, costing(0.8)))
      expect([await step(), await step()]).toEqual(["ok", REFUSED])
      expect(await shield.setBudget("a", { mode: "shadow" })).toMatchObject({ state: "alive", overShadowBudget: false })
      expect(await step()).toBe("ok")
      expect((await shield.setBudget("a", { usd: 1.5 })).budget.mode).toBe("shadow")
      expect((await shield.register("a", { usd: 2, alertAt: [] })).budget.mode).toBe("shadow")
      expect(await shield.setBudget("a", { mode: "enforce" })).toMatchObject({
        state: "exhausted",
        overShadowBudget: false
      })
      expect(await step()).toBe(REFUSED)
    })
    expect(notices).toMatchObject([{ by: "budget" }, { by: "budget" }])
    const receipts = await shield.receipts({ type: "budget" })
    expect(tally(receipts.map(({ mode }) => mode))).toEqual({ enforce: 2, shadow: 3 })
    await expect(shield.setBudget("a", { mode: "off" })).rejects.toThrow("mode must be")
  })

  test("lets a program enforce an operator's limit, and never put it in shadow", async ({ shield }) => {
    const modeAfter = async (budget) => (await shield.register("a", budget)).budget.mode
    expect(await modeAfter({ usd: 1, mode: "shadow" })).toBe("shadow")
    await shield.setBudget("a", { usd: 2 })
    expect(await modeAfter({ usd: 3, mode: "shadow" })).toBe("shadow")
    expect(await modeAfter({ usd: 3, per: "day" })).toBe("enforce")
    expect(await modeAfter({ usd: 3, mode: "shadow" })).toBe("enforce")
    expect((await shield.restoreBudget("a")).budget).toMatchObject({ usd: 3, mode: "shadow" })
  })

  test("is exhausted by an overrun, whose value is kept", async ({ shield }) => {
    await shield.register("a", { usd: 1 })
    const stop = await shield
      .session({ agent: "a" }, (session) => session.step(() => 42, costing(0.5, 3)))
      .catch(stopOf)
    expect([stop._tag, stop.reason.account, paidValueOf(stop)]).toEqual(["StepOverran", "a", 42])
    expect((await shield.setBudget("a", { usd: 2 })).state).toBe("exhausted")
    expect((await shield.resetSpend("a")).state).toBe("alive")
  })

  test("applies a cap that is set while a session runs to that session's next step", async ({ shield }) => {
    await shield.session({ agent: "a" }, async (session) => {
      const unbounded = () => outcome(session.step(() => {}, { usage: () => ({ usd: 5 }) }))
      expect(await unbounded()).toBe("ok")
      await shield.setBudget("a", { usd: 6 })
      expect(await unbounded()).toBe("StepBlocked UnboundedCost")
      await shield.setBudget("a", { usd: Infinity })
      expect(await unbounded()).toBe("ok")
    })
  })

  test(
    "keeps a burst of model calls with no output limit under the cap, in or outside a session",
    async ({ shield }) => {
      await using provider = await startProvider()
      await shield.register("fallback", { usd: 1 })
      const openai = new OpenAI({ baseURL: provider.url, apiKey: "unused", fetch: shield.fetch })
      const ask = (stream) =>
        openai.chat.completions
          .create({ model: "gpt-4o", messages: [{ role: "user", content: "Hi" }], stream })
          .then((reply) => stream && Array.fromAsync(reply))
      await Promise.allSettled(
        Array.from({ length: 60 }, (_, n) => (n % 2 ? ask(n % 4 === 1) : shield.session({}, () => ask(false))))
      )
      expect(provider.billedUsd()).toBeGreaterThan(0.95)
      expect(provider.billedUsd()).toBeLessThanOrEqual(1)
      expect(await shield.statusOf("fallback")).toMatchObject({
        spentUsd: provider.billedUsd(),
        heldUsd: 0,
        state: "exhausted"
      })
    },
    { agent: "fallback" }
  )

  test("lets a program change its own budget, but not an operator's", async ({ shield }) => {
    await shield.register("a", { usd: 20, per: "day" })
    await spend(shield, "a", 1)
    expect(await shield.register("a", { usd: 30, per: "day" })).toMatchObject({ spentUsd: 1, budget: { usd: 30 } })
    await shield.setBudget("a", { usd: 2 })
    await shield.kill("a")
    const kept = { state: "killed", spentUsd: 1, budget: { usd: 2, per: "day", setBy: "operator" } }
    expect(await shield.register("a", { usd: 30, per: "day" })).toMatchObject(kept)
    expect(await shield.register("a", { usd: 50, per: "month" })).toMatchObject(kept)
    expect(await shield.restoreBudget("a")).toMatchObject({
      spentUsd: 1,
      budget: { usd: 50, per: "month", setBy: "program" }
    })
  })

  test("keeps a program's cap when an operator has set only something else", async ({ shield }) => {
    await shield.setBudget("a", { alertAt: 0.5 })
    await expect(shield.restoreBudget("a")).rejects.toThrow("no program has registered a budget")
    expect((await shield.register("a", { usd: 1, per: "day" })).budget).toMatchObject({
      usd: 1,
      per: "day",
      alertAt: [0.5]
    })
  })

  test("does not put a program's amount for a month into an operator's day", async ({ shield }) => {
    await shield.register("a", { usd: 1, per: "day" })
    await shield.setBudget("a", { tokens: 1000 })
    expect((await shield.register("a", { usd: 2, per: "day" })).budget).toMatchObject({ usd: 2, tokens: 1000 })
    expect((await shield.register("a", { usd: 300, per: "month" })).budget).toMatchObject({ usd: 2, per: "day" })
  })

  test("gives a step that needs two busy accounts its turn", async ({ shield }) => {
    const endings = []
    const keepBusy = async (agent) => {
      while (endings.length === 0)
        await shield.session({ agent }, (session) => session.step(() => setImmediate(), costing(0.4, 0)))
    }
    for (const agent of ["a", "b"]) await shield.register(agent, { usd: 1 })
    const busy = [..."aaaabbbb"].map(keepBusy)
    endings.push(await spend(shield, { accounts: ["a", "b"] }, 0.9, 0))
    await Promise.all(busy)
    expect(endings).toEqual(["ok"])
  })

  for (const [per, timeZone, first, last, next] of [
    ["day", "America/New_York", "2027-03-14T05:00:00Z", "2027-03-15T03:59:59Z", "2027-03-15T04:00:00.000Z"],
    ["day", "America/New_York", "2027-11-07T04:00:00Z", "2027-11-08T04:59:59Z", "2027-11-08T05:00:00.000Z"],
    ["hour", "Europe/Berlin", "2027-10-31T00:00:00Z", "2027-10-31T00:59:59Z", "2027-10-31T01:00:00.000Z"],
    ["week", "Asia/Kathmandu", "2027-12-26T18:15:00Z", "2028-01-02T18:14:59Z", "2028-01-02T18:15:00.000Z"],
    ["month", "Pacific/Auckland", "2028-01-31T11:00:00Z", "2028-02-29T10:59:59Z", "2028-02-29T11:00:00.000Z"]
  ]) {
    test(`turns the ${per} that starts at ${first} in ${timeZone}`, async ({ shield, setTime }) => {
      await shield.register("a", { usd: 1, per, timeZone })
      await setTime(first)
      expect(await spend(shield, "a", 1)).toBe("ok")
      await setTime(last)
      expect(await spend(shield, "a", 1)).toBe(REFUSED)
      expect(await shield.statusOf("a")).toMatchObject({ state: "exhausted", renewsAt: next })
      await setTime(next)
      expect(await shield.statusOf("a")).toMatchObject({ state: "alive", spentUsd: 0, lifetimeUsd: 1 })
      expect(await spend(shield, "a", 1)).toBe("ok")
    })
  }

  test("charges a hold that spans the turn to its own window", async ({ shield, setTime }) => {
    await setTime("2027-01-31T23:59:59Z")
    await shield.register("a", { usd: 1, per: "month" })
    const spanning = await begin(shield, "a", 1, 0.7)
    await setTime("2027-02-01T00:00:01Z")
    expect(await spend(shield, "a", 1)).toBe("ok")
    expect(await spanning.finish()).toBe("ok")
    expect(await shield.statusOf("a")).toMatchObject({ spentUsd: 1, heldUsd: 0, lifetimeUsd: 1.7 })
    expect(await shield.report()).toMatchObject([
      { day: "2027-01-31", spentUsd: 0.7 },
      { day: "2027-02-01", spentUsd: 1 }
    ])
  })

  test("charges a step to its own window when the step around it began in the last", async ({ shield, setTime }) => {
    await setTime("2027-01-31T23:59:59Z")
    await shield.register("a", { usd: 1, per: "day" })
    await shield.session({ agent: "a" }, (session) =>
      session.step(
        async () => {
          await setTime("2027-02-01T00:00:01Z")
          await session.step(() => {}, costing(0.8))
          expect(await outcome(session.step(() => {}, costing(0.8)))).toBe(REFUSED)
        },
        costing(1, 0.9)
      )
    )
    expect(await shield.statusOf("a")).toMatchObject({ spentUsd: 0.8, lifetimeUsd: 0.9 })
  })

  test("frees nothing when the clock is set back across a turn", async ({ shield, setTime }) => {
    await setTime("2027-02-01T00:00:01Z")
    await shield.register("a", { usd: 1, per: "day" })
    await setTime("2027-01-31T23:59:00Z")
    expect([await spend(shield, "a", 1), await spend(shield, "a", 1)]).toEqual(["ok", REFUSED])
  })

  test("counts what is already spent when the window changes", async ({ shield, setTime }) => {
    for (const [date, usd] of [
      ["2027-01-20T12:00Z", 1],
      ["2027-02-09T22:00Z", 2],
      ["2027-02-10T08:00Z", 4]
    ]) {
      await setTime(date)
      await spend(shield, "a", usd)
    }
    const spentUnder = async (budget) => (await shield.setBudget("a", budget)).spentUsd
    expect(await spentUnder({ per: "day" })).toBe(4)
    expect(await spentUnder({ timeZone: "Asia/Tokyo" })).toBe(6)
    expect(await spentUnder({ per: "month" })).toBe(6)
    expect(await spentUnder({ per: "life" })).toBe(7)
  })

  test("alerts once for each threshold and window", async ({ shield, setTime, notices }) => {
    await shield.register("a", { usd: 1, per: "day", alertAt: [0.5, 0.8] })
    for (let step = 0; step < 9; step++) await spend(shield, "a", 0.1)
    await setTime("2026-12-02T12:00Z")
    await spend(shield, "a", 0.6)
    expect(notices.map(({ threshold, used, max }) => [threshold, used, max])).toEqual([
      [0.5, 0.5, 1],
      [0.8, 0.8, 1],
      [0.5, 0.6, 1]
    ])
    expect(notices[0].message).toBe('"a" has used $0.50 of $1.00, its budget for the day.')
  })

  test("records spend made elsewhere, and then fails if the agent should stop", async ({ shield }) => {
    await shield.register("a", { usd: 1 })
    const record = (spent) => outcome(shield.recordSpend("a", spent))
    expect(await record({ model: "gpt-4o", tokens: 1000, usd: 0.5 })).toBe("ok")
    expect(await record({ model: "gpt-4o", inputTokens: 4000, outputTokens: 0 })).toBe("ok")
    expect(await record({ model: "gpt-4o", tokens: 1000 })).toBe("ok")
    expect(await record({ model: "home-made\u0000", tokens: 10 })).toBe("StepOverran UnpricedModel")
    expect(await record({ usd: 0.6 })).toBe("StepOverran BudgetExceeded")
    expect(await record({ usd: 0.1 })).toBe("StepOverran BudgetExceeded")
    await shield.kill("a")
    expect(await record({ usd: 1 })).toBe("StepOverran Killed")
    for (const bad of [{}, { tokens: 5 }, { usd: -1 }, { usd: NaN }, { cost: 1 }])
      expect(await record(bad)).toBe("InvalidOptions")
    expect(await shield.statusOf("a")).toMatchObject({
      spentUsd: 2.22,
      unconfirmedUsd: 0.01,
      tokens: 6010,
      modelCalls: 4
    })
  })

  test("resets and adjusts spend, keeping open holds and the history", async ({ shield }) => {
    await shield.register("a", { usd: 2 })
    await spend(shield, "a", 1)
    const open = await begin(shield, "a", 0.5, 0.5, { usage: undefined })
    expect(await shield.resetSpend("a")).toMatchObject({ spentUsd: 0, heldUsd: 0.5 })
    await open.finish()
    expect(await shield.adjust("a", { spentUsd: -0.2, limitUsd: 1 })).toMatchObject({
      spentUsd: 0.3,
      unconfirmedUsd: 0.3,
      lifetimeUsd: 1.3,
      budget: { usd: 3 }
    })
    await expect(shield.adjust("a", { spentUsd: -1, limitUsd: 1 })).rejects.toThrow(
      "only $0.30 is spent in this window"
    )
    expect((await shield.statusOf("a")).budget.usd).toBe(3)
    expect(await outcome(shield.resetSpend("b"))).toBe("UnknownAgent")
    expect(await shield.report()).toMatchObject([
      { model: null, spentUsd: 1.5 },
      { model: "(adjustment)", spentUsd: -0.2 }
    ])
  })

  test("reports each cost once, by the days of any zone", async ({ shield, setTime }) => {
    await setTime("2027-01-31T20:00Z")
    await spend(shield, { agent: "a", accounts: ["team"] }, 1, 1, { model: "gpt-4o" })
    await setTime("2027-02-01T03:00Z")
    await spend(shield, { agent: "b", accounts: ["team"] }, 2)
    await spend(shield, "a", 4, 4, { model: "gpt-4o" })
    const lines = async (options) =>
      (await shield.report(options)).map((row) => `${row.day} ${row.agent} ${row.model} ${row.spentUsd}`)
    expect(await lines()).toEqual(["2027-01-31 a gpt-4o 1", "2027-02-01 a gpt-4o 4", "2027-02-01 b null 2"])
    expect(await lines({ timeZone: "America/Denver" })).toEqual(["2027-01-31 a gpt-4o 5", "2027-01-31 b null 2"])
    expect(await lines({ account: "team", since: "2027-02-01" })).toEqual(["2027-02-01 b null 2"])
    expect(await lines({ until: "2027-01-31" })).toEqual(["2027-01-31 a gpt-4o 1"])
    await expect(shield.report({ since: "2027-02-30" })).rejects.toThrow("since must be a date")
  })

  test("keeps an agent's budget through the manual controls, without ever yielding", async ({ shield }) => {
    await shield.register("a", { usd: 1 })
    await spend(shield, "a", 0.25)
    await shield.session({ agent: "a" }, (session) => {
      const check = () => session.checkBeforeStep({ maxUsd: 0.5 })
      const record = () => session.recordLlmCall({ usd: 0.5 })
      expect([check, record, check, record, session.checkBeforeStep].map(thrownBy)).toEqual([
        "ok",
        "ok",
        REFUSED,
        "StepOverran BudgetExceeded",
        REFUSED
      ])
    })
    expect(await shield.statusOf("a")).toMatchObject({ spentUsd: 1.25, modelCalls: 2, state: "exhausted" })
    const decisions = await shield.receipts({ type: "decision" })
    expect(tally(decisions.map(({ outcome }) => outcome))).toEqual({ allow: 2, block: 2 })
  })

  test("lets a manual check through once the window has turned", async ({ shield, setTime }) => {
    await shield.register("a", { usd: 1, per: "day" })
    await shield.session({ agent: "a" }, async (session) => {
      await session.step(() => {}, costing(1))
      expect(thrownBy(session.checkBeforeStep)).toBe(REFUSED)
      await shield.status()
      await setTime("2026-12-02T12:00Z")
      expect(thrownBy(session.checkBeforeStep)).toBe("ok")
    })
  })

  test("books what a manual control reports after its session has ended", async ({ shield }) => {
    const session = await shield.session({ agent: "a" }, (session) => session)
    expect(thrownBy(() => session.recordLlmCall({ usd: 0.5 }))).toBe("StepOverran SessionEnded")
    expect((await session.summary()).spentUsd).toBe(0.5)
    await expect.poll(async () => (await shield.statusOf("a")).spentUsd).toBe(0.5)
  })

  test("takes any name as text", async ({ shield }) => {
    const names = ["'; DROP TABLE breakwater_accounts; --", '"a\\b"', "__proto__", "007", "A", "a", "港".repeat(200)]
    for (const agent of names) expect(await spend(shield, agent, 1, 1, { model: "𠮷".repeat(500) })).toBe("ok")
    expect((await shield.status()).map(({ agent, spentUsd }) => [agent, spentUsd])).toEqual(
      names.toSorted().map((name) => [name, 1])
    )
    for (const agent of ["", " a", "a\n", "a\u0000", "\ud800", "a".repeat(201)])
      expect(await spend(shield, agent, 1)).toBe("InvalidOptions")
  })
}
