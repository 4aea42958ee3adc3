import { stopOf } from "breakwater/promise"
import { expect, it } from "vitest"
import { recorder, RESET } from "../support/firewall.ts"
import { tally } from "../support/kernel.ts"
import { outcome } from "../support/shield.ts"
import { begin, costing, spend } from "../support/steps.ts"

const REFUSED = "StepBlocked BudgetExceeded"

const refusalOf = (shield, agent, usd) =>
  shield
    .session({ agent }, (session) => session.step(expect.unreachable, costing(usd)))
    .catch((error) => stopOf(error).reason)

/** Further limits, default budgets and removal, on every store. */
export const customersContract = (emptyStore) => {
  const test = (name, body) =>
    it(name, async () => {
      const place = await emptyStore()
      const notices = []
      const hear = (notice) => notices.push(notice)
      const setTime = (time) => place.setTime(`2027-${time}Z`)
      await setTime("03-10T12:00:00")
      const open = () => place.open({ onAlert: hear, onKill: hear, lease: "1 hour" })
      const shield = open()
      await body({ ...place, setTime, notices, shield, another: () => (place.store === "memory" ? shield : open()) })
    })

  test("keeps a day's limit and a month's at once, from the billing day", async ({ shield, setTime, notices }) => {
    await shield.register("a", { usd: 12, per: "month", billingDay: 15, also: [{ usd: 5, per: "day" }] })
    expect(await spend(shield, "a", 5)).toBe("ok")
    expect(await refusalOf(shield, "a", 1)).toMatchObject({
      max: 5,
      per: "day",
      message: expect.stringMatching(/\$5.00 per day.*Wait until 2027-03-11T00:00/)
    })
    expect(await shield.statusOf("a")).toMatchObject({ state: "exhausted", renewsAt: "2027-03-15T00:00:00.000Z" })

    await setTime("03-11T00:00:00")
    expect([await shield.isAlive("a"), await spend(shield, "a", 3)]).toEqual([true, "ok"])
    await setTime("03-14T23:00:00")
    expect(await spend(shield, "a", 4)).toBe("ok")
    expect(await refusalOf(shield, "a", 2)).toMatchObject({ max: 12, spent: 12 })
    expect(await shield.statusOf("a")).toMatchObject({ spentUsd: 12, also: [{ spentUsd: 4 }] })

    await setTime("03-15T00:00:00")
    expect(await spend(shield, "a", 1)).toBe("ok")
    await expect
      .poll(() => notices.map(({ message }) => message.replace('"a" has ', "")))
      .toEqual([
        "used $5.00 of $5.00, its budget for the day.",
        "exhausted its budget for the day.",
        "used $12.00 of $12.00, its budget for the month.",
        "used $4.00 of $5.00, its budget for the day.",
        "exhausted its budget for the month."
      ])
  })

  test("stays exhausted for the month when only the day turns", async ({ shield, setTime, notices }) => {
    await shield.register("a", { usd: 5, per: "day", also: [{ usd: 3, per: "month" }] })
    expect([await spend(shield, "a", 3), await spend(shield, "a", 1)]).toEqual(["ok", REFUSED])
    await setTime("03-11T12:00:00")
    expect([await shield.isAlive("a"), await spend(shield, "a", 1)]).toEqual([false, REFUSED])
    expect(notices.map(({ type }) => type)).toEqual(["alert", "kill"])
    expect(await shield.resetSpend("a")).toMatchObject({ state: "alive", also: [{ spentUsd: 0 }] })
  })

  test("lets spend out of a rolling window as it ages, and says when a step will fit", async ({ shield, setTime }) => {
    await shield.register("a", { usd: 100, also: [{ usd: 1, rolling: 60_000 }] })
    expect(await spend(shield, "a", 0.5)).toBe("ok")
    await setTime("03-10T12:00:40")
    expect(await spend(shield, "a", 0.5)).toBe("ok")
    await setTime("03-10T12:00:59.999")
    const renewal = async (usd) => new Date((await refusalOf(shield, "a", usd)).renewsAtMillis).toISOString()
    expect([await renewal(0.1), await renewal(0.9)]).toEqual(["2027-03-10T12:01:03.000Z", "2027-03-10T12:01:42.000Z"])
    expect(await shield.statusOf("a")).toMatchObject({
      state: "exhausted",
      budget: { also: [{ rolling: "1 minute" }] }
    })

    await setTime("03-10T12:01:03")
    expect([await shield.isAlive("a"), await spend(shield, "a", 0.6), await spend(shield, "a", 0.5)]).toEqual([
      true,
      REFUSED,
      "ok"
    ])
  })

  test("counts an open hold in a rolling window, however old it is", async ({ shield, setTime }) => {
    await shield.register("a", { also: [{ usd: 1, rolling: "1 minute" }] })
    const slow = await begin(shield, "a", 0.8)
    await setTime("03-10T12:20:00")
    expect(await spend(shield, { agent: "a", queueTimeout: 0, detached: true }, 0.5)).toBe(
      "StepBlocked BudgetContended"
    )
    await slow.finish()
    expect(await spend(shield, "a", 0.5)).toBe(REFUSED)
  })

  test("holds a rate over a burst from several processes", async ({ shield, another }) => {
    await shield.register("team", { usd: 100, also: [{ usd: 1, rolling: "5 minutes" }] })
    const shields = [shield, another(), another()]
    const burst = Array.from({ length: 60 }, (_, n) => spend(shields[n % 3], { accounts: ["team"] }, 0.05))
    expect(tally(await Promise.all(burst))).toEqual({ ok: 20, [REFUSED]: 40 })
  })

  test("counts what was spent in a limit that is added later, and keeps an operator's", async ({ shield, setTime }) => {
    await spend(shield, "a", 2)
    await setTime("03-11T12:00:00")
    await spend(shield, "a", 1)
    const also = [
      { usd: 9, per: "month" },
      { usd: 9, per: "day" },
      { usd: 9, rolling: "2 hours" },
      { tokens: 9, per: "life" }
    ]
    const spent = (await shield.setBudget("a", { also })).also.map(({ spentUsd }) => spentUsd)
    expect(spent).toEqual([3, 1, 1, 3])
    expect((await shield.register("a", { usd: 50 })).budget).toMatchObject({ usd: 50, also })
    expect((await shield.restoreBudget("a")).also).toEqual([])
  })

  test("stops nothing for a further limit in shadow mode", async ({ shield }) => {
    await shield.register("a", { mode: "shadow", also: [{ usd: 1, rolling: "1 minute" }] })
    expect(await spend(shield, "a", 2)).toBe("ok")
    expect(await shield.statusOf("a")).toMatchObject({ state: "alive", overShadowBudget: true })
    expect(await shield.receipts({ outcome: "allow" })).toMatchObject([{ shadow: "block BudgetExceeded" }])
  })

  test("gives each name that matches a pattern a budget of its own", async ({ shield, another }) => {
    await shield.setDefaultBudget("customer:*", { usd: 1, per: "month" })
    await shield.setDefaultBudget("customer:pro:*", { usd: 5, per: "month" })
    await shield.register("customer:own", { usd: 3 })
    await shield.register("customer:bare", { billingDay: 20 })
    const worker = another()
    for (const [name, usd] of Object.entries({ 1: 1, 2: 1, "pro:1": 5, own: 3, bare: 1 })) {
      const where = { agent: "bot", accounts: [`customer:${name}`] }
      expect([name, await spend(worker, where, usd), await spend(worker, where, 0.1)]).toEqual([name, "ok", REFUSED])
    }
    expect(await shield.statusOf("customer:bare")).toMatchObject({
      defaultPattern: "customer:*",
      renewsAt: "2027-03-20T00:00:00.000Z"
    })
    expect(await shield.statusOf("bot")).toMatchObject({ defaultPattern: null, budget: { usd: null } })

    await shield.setBudget("customer:2", { usd: 7 })
    await shield.setDefaultBudget("customer:*", { usd: 2 })
    await shield.removeDefaultBudget("customer:pro:*")
    const limits = async () => (await shield.status()).map(({ budget }) => budget.usd)
    expect(await limits()).toEqual([null, 2, 7, 2, 3, 2])
    await shield.restoreBudget("customer:2")
    expect(await shield.defaultBudgets()).toMatchObject([{ pattern: "customer:*", budget: { usd: 2, per: "month" } }])
    await shield.removeDefaultBudget("customer:*")
    expect(await limits()).toEqual([null, null, null, null, 3, null])
    expect(await shield.receipts({ agent: "customer:*" })).toMatchObject(
      ["remove-default", "set-default", "set-default"].map((change) => ({ change }))
    )
  })

  test("applies a new default to a running session, with this window's spend", async ({ shield, another, setTime }) => {
    await spend(shield, "c:1", 50)
    await setTime("04-02T12:00:00")
    await shield.session({ agent: "c:1" }, async (session) => {
      await session.step(() => {}, costing(0.75))
      await another().setDefaultBudget("c:*", { usd: 1, per: "month" })
      expect(await shield.statusOf("c:1")).toMatchObject({ spentUsd: 0.75 })
      expect(await outcome(session.step(() => {}, costing(0.5)))).toBe(REFUSED)
      await session.step(() => {}, costing(0.25))
    })
  })

  test("removes an account with its history and approvals, and keeps its receipts", async ({ shield }) => {
    const [where, ran] = [{ agent: "bot", accounts: ["c"] }, recorder()]
    const ask = () => outcome(shield.session(where, () => shield.tool("bash", ran)(RESET)))
    await shield.register("c", { usd: 5 })
    await ask()
    await shield.approve((await shield.approvals())[0].id)
    const running = await begin(shield, where, 2)
    await expect(shield.remove("c")).rejects.toThrow("has steps in flight")
    await running.finish()
    await shield.kill("c")

    expect(await shield.remove("c")).toMatchObject({ lifetimeUsd: 2 })
    await expect(shield.remove("c")).rejects.toMatchObject({ _tag: "UnknownAgent" })
    expect(await shield.status()).toMatchObject([{ agent: "bot", spentUsd: 2 }])
    expect((await shield.receipts({ agent: "c" })).map(({ type }) => type)).toEqual(["removal", "kill", "budget"])

    expect(await shield.register("c", { usd: 1, per: "month" })).toMatchObject({ spentUsd: 0, state: "alive" })
    expect(await shield.report({ account: "c" })).toEqual([])
    expect([await ask(), ran.calls]).toEqual(["StepBlocked ApprovalRequired", []])
    expect([await spend(shield, where, 1), await spend(shield, where, 1)]).toEqual(["ok", REFUSED])
  })
}
