import { DatabaseSync } from "node:sqlite"
import { stopOf } from "breakwater/promise"
import { describe, expect, it } from "vitest"
import { recorder, RESET } from "../support/firewall.ts"
import { tally } from "../support/kernel.ts"
import { auditOf } from "../support/log.ts"
import { startProxy } from "../support/proxy.ts"
import { seeded } from "../support/random.ts"
import { outcome } from "../support/shield.ts"
import { costing, spend } from "../support/steps.ts"
import { emptyPostgres, emptySqlite, postgresUrl } from "../support/stores.ts"

const storeTimeout = "300 millis"

const throughProxy = (state) => async () => {
  const { open, store } = await emptyPostgres()
  const proxy = await startProxy(store)
  // Loading the driver and making the tables can take longer than the timeout.
  await open().register("a")
  const setState = (next) => {
    proxy.state = next
    if (next !== "silent") proxy.dropAll()
  }
  return {
    shield: open({ store: proxy.store, storeTimeout }),
    leave: () => setState(state),
    back: () => setState("open")
  }
}

const locked = async () => {
  const { open, store } = await emptySqlite()
  const other = new DatabaseSync(store, { timeout: 5000 })
  return { shield: open({ storeTimeout }), leave: () => other.exec("BEGIN IMMEDIATE"), back: () => other.close() }
}

for (const [name, setUp, tags] of [
  ["SQLite is locked", locked, []],
  ["PostgreSQL refuses connections", throughProxy("refusing"), ["postgres"]],
  ["PostgreSQL says nothing", throughProxy("silent"), ["postgres"]]
]) {
  it(`while ${name}, steps are blocked and no value or spend is lost, and then work resumes`, { tags }, async () => {
    const { shield, leave, back } = await setUp()
    await shield.register("a", { usd: 1 })
    await shield.session({ agent: "a" }, async (session) => {
      const work = () => (leave(), "paid for")
      expect(await session.step(work, costing(0.5, 0.1))).toBe("paid for")
      expect(await outcome(session.step(expect.unreachable, costing(0.5)))).toBe("StepBlocked GuardUnavailable")
      expect(await spend(shield, { agent: "b", detached: true }, 0.5)).toBe("StepBlocked GuardUnavailable")
      await expect(shield.recordSpend("a", { usd: 0.2 })).rejects.toThrow("Do not record it again")
      expect(await spend(shield, { detached: true }, 0.5)).toBe("ok")

      back()
      await expect.poll(() => outcome(session.step(() => {}, costing(0.5, 0)))).toBe("ok")
      expect(await session.summary()).toMatchObject({ spentUsd: 0.1, heldUsd: 0 })
    })
    await expect.poll(shield.status).toMatchObject([{ spentUsd: 0.3, unconfirmedUsd: 0, heldUsd: 0, running: 0 }])
  })
}

describe("PostgreSQL", { tags: "postgres" }, () => {
  it.each([1, 2, 3])(
    "books each cost and gives each alert once, whichever commits or replies are lost (seed %i)",
    async (seed) => {
      const { open, store } = await emptyPostgres()
      const [proxy, random, alerts] = [await startProxy(store), seeded(seed), []]
      const options = {
        store: proxy.store,
        storeTimeout: "30 seconds",
        onAlert: ({ threshold }) => alerts.push(threshold)
      }
      const shields = [open(options), open(options)]
      await shields[0].register("team", { usd: 100, alertAt: [0.1, 0.2, 0.3] })
      let losses = 0
      proxy.loseCommit = () => (random.chance(0.15) ? (++losses % 2 ? "request" : "reply") : undefined)

      const work = (shield, agent) =>
        shield.session({ agent, accounts: ["team"] }, async (session) => {
          for (let step = 0; step < 5; step++) await session.step(() => {}, costing(2, 1, { model: "gpt-4o" }))
        })
      const adjustments = [1, 2, 3, 4].map(() => shields[0].adjust("team", { spentUsd: 0.25 }))
      await Promise.all([
        ...adjustments,
        ...["a", "b", "c"].flatMap((agent) => shields.map((shield) => work(shield, agent)))
      ])
      await Promise.all(shields.map((shield) => shield.close()))

      const settled = { heldUsd: 0, unconfirmedUsd: 0, running: 0 }
      const agent = { ...settled, spentUsd: 10, modelCalls: 10 }
      expect(await open().status()).toMatchObject([agent, agent, agent, { ...settled, spentUsd: 31, modelCalls: 30 }])
      expect((await open().report()).map(({ spentUsd }) => spentUsd)).toEqual([10, 10, 10, 1])
      expect([alerts.toSorted(), losses > 1]).toEqual([[0.1, 0.2, 0.3], true])
      const receipts = await auditOf(store).verified()
      expect(tally(receipts.map(({ outcome, type }) => outcome ?? type))).toEqual({
        allow: 30,
        completed: 30,
        budget: 5
      })
    }
  )

  it("books each cost once for a busy process that has its account to itself, and loses some commits", async () => {
    const { open, store } = await emptyPostgres()
    const proxy = await startProxy(store)
    let commits = 0
    proxy.loseCommit = () => ({ 0: "request", 11: "reply" })[++commits % 23]
    await using shield = open({ store: proxy.store })
    await shield.session({ agent: "a" }, async (session) => {
      for (let step = 0; step < 60; step++) await session.step(() => {}, costing(2, 1))
    })
    expect(await shield.status()).toMatchObject([{ spentUsd: 60, heldUsd: 0, running: 0 }])
    expect(await shield.report()).toMatchObject([{ spentUsd: 60 }])
  })

  it("does not take a lost commit for the one before it, which changed nothing", async () => {
    const { open, store } = await emptyPostgres()
    const proxy = await startProxy(store)
    await using shield = open({ store: proxy.store })
    for (let round = 0; round < 3; round++) {
      for (let session = 0; session < 5; session++) await shield.session({ agent: "a" }, () => {})
      proxy.loseCommit = () => ((proxy.loseCommit = () => undefined), "request")
      await outcome(shield.recordSpend("a", { usd: 1 }))
    }
    expect(await shield.status()).toMatchObject([{ spentUsd: 3 }])
  })

  it("says in the log that a step never started, if the commit that allowed it was not answered in time", async () => {
    const { open, store } = await emptyPostgres()
    const proxy = await startProxy(store)
    // Loading the driver and making the tables can take longer than the timeout.
    await open().register("a")
    const shield = open({ store: proxy.store, storeTimeout })
    await shield.session({ agent: "a" }, async (session) => {
      proxy.loseCommit = () => ((proxy.state = "refusing"), "reply")
      expect(await outcome(session.step(expect.unreachable, costing(1)))).toBe("StepBlocked GuardUnavailable")
    })
    Object.assign(proxy, { state: "open", loseCommit: () => undefined })
    await expect
      .poll(() => shield.receipts())
      .toMatchObject([{ outcome: "not-started" }, { outcome: "allow" }, { type: "budget" }])
    expect(await shield.statusOf("a")).toMatchObject({ heldUsd: 0, spentUsd: 0 })
  })

  it.each([1, 2, 3])("asks once and uses an approval once, although commits are lost (seed %i)", async (seed) => {
    const { open, store } = await emptyPostgres()
    const proxy = await startProxy(store)
    const [shield, ran] = [open({ store: proxy.store, agent: "a", approvals: { handler: () => true } }), recorder()]
    await shield.register("a")
    const random = seeded(seed)
    proxy.loseCommit = () => (random.chance(0.3) ? random.pick(["request", "reply", "reply"]) : undefined)
    await shield.tool("bash", ran)(RESET)
    const outcomes = (await shield.receipts()).map(({ outcome }) => outcome)
    expect([ran.calls, outcomes]).toEqual([[RESET], ["completed", "allow", "approved", "ask", undefined]])
  })

  it.each([
    ["an account", (shield) => shield.resetSpend("a")],
    ["the whole fleet", (shield) => shield.reviveAll()]
  ])("is not held up for long by a process that froze with %s locked", async (_what, change) => {
    const { open, store } = await emptyPostgres()
    const proxy = await startProxy(store)
    const frozen = open({ store: proxy.store })
    await frozen.register("a")
    await frozen.receipts()
    const froze = Promise.withResolvers()
    proxy.loseCommit = () => froze.resolve((proxy.state = "silent"))
    const changed = change(frozen)
    await froze.promise
    expect(await spend(open(), "a", 1)).toBe("ok")
    proxy.loseCommit = () => undefined
    proxy.state = "open"
    proxy.dropAll()
    await outcome(changed)
  })

  it("says what is wrong with a database that is not there, and keeps its password to itself", async () => {
    const { open } = await emptyPostgres()
    const url = Object.assign(new URL(postgresUrl), { pathname: "/no_such_database" })
    url.password ||= "hunter2"
    const stop = await open({ store: url.href }).session({ agent: "a" }, expect.unreachable).catch(stopOf)
    expect(stop.message).toContain('database "no_such_database" does not exist')
    expect(JSON.stringify(stop)).not.toContain(url.password)
  })
})
