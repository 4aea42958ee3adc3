import { retry, stopOf } from "breakwater/promise"
import { expect, it } from "vitest"
import { recorder, WIPE } from "../support/firewall.ts"
import { outcome } from "../support/shield.ts"
import { begin, costing, spend } from "../support/steps.ts"

/** What every store must have a receipt of. */
export const auditContract = (emptyStore) => {
  const test = (name, body) =>
    it(name, async () => {
      const shield = (await emptyStore()).open()
      await body(shield, async (query = {}) => (await shield.receipts({ limit: 1000, ...query })).toReversed())
    })

  test("has a step's decision before it starts, and its cost after", async (shield, log) => {
    const during = await shield.session({ agent: "a", accounts: ["team"] }, (session) =>
      session.step(() => log(), costing(0.5, 0.2, { name: "plan" }))
    )
    const [decision, ending] = await log()
    expect(during).toEqual([decision])
    expect(decision).toMatchObject({
      index: 0,
      agent: "a",
      accounts: ["team"],
      outcome: "allow",
      name: "plan",
      holdUsd: 0.5
    })
    expect(ending).toMatchObject({
      index: 1,
      outcome: "completed",
      costUsd: 0.2,
      confirmed: true,
      follows: [decision.id]
    })
  })

  test("has costs that add up to the books, with steps inside steps", async (shield, log) => {
    await shield.session({ agent: "a" }, async (session) => {
      await session.step(() => session.step(() => {}, costing(0.5, 0.25)), costing(1, 0.75))
      await outcome(session.step(() => Promise.reject(new Error(WIPE)), costing(0.5)))
    })
    await shield.recordSpend("a", { usd: 2 })
    const [outer, inner] = await log({ type: "decision" })
    expect(inner.within).toBe(outer.id)
    const costs = (await log({ type: "outcome" })).map((each) => [each.outcome, each.costUsd])
    expect(costs).toEqual([
      ["completed", 0.25],
      ["completed", 0.5],
      ["failed", 0.5],
      ["recorded", 2]
    ])
    expect((await shield.statusOf("a")).spentUsd).toBe(3.25)
  })

  test("has checks and blocks, links a retry to its block, and holds no argument", async (shield, log) => {
    const bash = shield.tool("bash", recorder())
    const checked = await shield.check("bash", WIPE, { agent: "a" })
    const { receiptId } = await shield.session({ agent: "a" }, async () => {
      const { reason } = await bash(WIPE).catch(stopOf)
      await retry(bash, reason.receiptId)("ls \ud800")
      await shield.tool("odd\ud800\0", recorder())()
      return reason
    })
    await spend(shield, { agent: "a", limits: { usd: 0 } }, 1)
    await shield.check("bash", WIPE)
    await spend(shield, {}, 1)

    const decisions = await log({ type: "decision" })
    expect(decisions).toMatchObject([
      { id: checked.receiptId, check: true, outcome: "deny", rule: checked.rule },
      { id: receiptId, outcome: "deny", reason: "PolicyDenied", tool: "bash" },
      { outcome: "allow", follows: [receiptId], rule: "default", policy: "built-in" },
      { outcome: "allow", tool: "odd\ufffd\0" },
      { outcome: "block", reason: "BudgetExceeded" }
    ])
    expect(new Set(decisions.slice(0, 3).map(({ argsDigest }) => argsDigest)).size).toBe(3)
    expect(JSON.stringify(await log())).not.toMatch(/rm -rf|salt/)
    expect(await log({ tool: "bash", outcome: "deny", before: decisions[1].index })).toEqual([decisions[0]])
  })

  test("links a kill to what it stopped, and to its revive", async (shield, log) => {
    const running = await begin(shield, "a", 1)
    await shield.kill("a", "it loops")
    await shield.kill("a")
    await running.ended
    await running.finish()
    await spend(shield, "a", 1)
    await shield.revive("a")
    await shield.killAll()
    await shield.reviveAll()
    const [allowed, kill, ...rest] = await log({ agent: "a" })
    expect(kill).toMatchObject({ type: "kill", note: "it loops" })
    expect(rest).toMatchObject([
      { outcome: "interrupted", reason: "Killed", costUsd: 1, confirmed: false, follows: [allowed.id, kill.id] },
      { outcome: "block", reason: "Killed", follows: [kill.id] },
      { type: "revive", follows: [kill.id] },
      { type: "kill", agent: "*" },
      { type: "revive", agent: "*", follows: [rest[3].id] }
    ])
  })

  test("has each change of a budget, and none that was refused", async (shield, log) => {
    await shield.register("a", { usd: 1, per: "day" })
    await shield.register("a", { usd: 1, per: "day" })
    await shield.setBudget("a", { usd: 2 })
    await shield.adjust("a", { spentUsd: 0.5 })
    await expect(shield.adjust("a", { spentUsd: -9 })).rejects.toThrow("only $0.50")
    await shield.resetSpend("a")
    await shield.restoreBudget("a")
    expect(await log()).toMatchObject([
      { change: "register", usd: 1, per: "day" },
      { change: "set", usd: 2 },
      { change: "adjust", spentBeforeUsd: 0, spentUsd: 0.5 },
      { change: "reset", spentBeforeUsd: 0.5, spentUsd: 0 },
      { change: "restore", usd: 1 }
    ])
  })
}
