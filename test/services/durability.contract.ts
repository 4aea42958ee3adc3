import { readFileSync } from "node:fs"
import { join } from "node:path"
import { stopOf } from "breakwater/promise"
import { expect, it } from "vitest"
import { logging, recorder, RESET } from "../support/firewall.ts"
import { tally } from "../support/kernel.ts"
import { auditOf } from "../support/log.ts"
import { outcome } from "../support/shield.ts"
import { begin, costing, spend } from "../support/steps.ts"

/** Starts a step of agent "a" with a lease of one second, and moves the store's clock past that, waiting for each renewal. */
export const outliveLease = async ({ query, setTime }, start) => {
  const expiry = async () => {
    const [{ record }] = await query("SELECT record FROM breakwater_accounts WHERE name = 'a'")
    return JSON.parse(record).leases[0].expiresAtMillis
  }
  await setTime("2027-01-01T00:00:00Z")
  const step = await start()
  for (const seconds of ["00.600", "01.200"]) {
    const before = await expiry()
    await setTime(`2027-01-01T00:00:${seconds}Z`)
    await expect.poll(expiry).toBeGreaterThan(before)
  }
  return step
}

/** What a store that outlasts its processes must do. Each shield stands for one process. */
export const durabilityContract = (emptyStore) => {
  const test = (name, body) => it(name, async () => body(await emptyStore()))

  test("keeps spend, kills and alerts over a restart", async ({ open }) => {
    const notices = []
    const run = async (work) => {
      await using shield = open({ onAlert: (alert) => notices.push(alert) })
      await shield.register("a", { usd: 1 })
      return await work(shield)
    }
    const step = (shield) => spend(shield, "a", 0.45)
    expect([await run(step), await run(step), await run(step)]).toEqual(["ok", "ok", "StepBlocked BudgetExceeded"])
    await run((shield) => shield.kill("a"))
    expect(await run(step)).toBe("StepBlocked Killed")
    expect(notices).toHaveLength(1)
  })

  test("finishes what it was asked, and lets a killed operation end, before it closes", async ({ open }) => {
    const shield = open()
    const slowToEnd = await begin(shield, "c", 1)
    await shield.kill("c")
    const asked = [
      shield.recordSpend("a", { usd: 1 }),
      shield.status().then(() => {}),
      shield.recordSpend("b", { usd: 1 })
    ]
    await Promise.all([shield.close(), ...asked, open().status().then(slowToEnd.finish)])
    expect(await open().status()).toMatchObject([
      { spentUsd: 1 },
      { spentUsd: 1 },
      { running: 0, kill: { stop: "confirmed" } }
    ])
  })

  test("lets a line through in a few commits once there is room", async ({ open, query }) => {
    const shield = open()
    await shield.register("a", { usd: 1 })
    const all = await begin(shield, "a", 1, 0)
    await shield.session({ agent: "a" }, async (session) => {
      const waiting = Array.from({ length: 500 }, () => session.step(() => {}, costing(0.001, 0)))
      await shield.session({ agent: "b" }, () => {})
      await Promise.all([all.finish(), ...waiting])
    })
    const [{ commits }] = await query("SELECT CAST(MAX(last_commit) AS INTEGER) AS commits FROM breakwater_writers")
    expect(commits).toBeLessThan(100)
  })

  test("has a hold in the store before its step starts", async ({ open }) => {
    const seen = await open().session({ agent: "a" }, (session) => session.step(open().status, costing(0.25)))
    expect(seen).toMatchObject([{ heldUsd: 0.25, running: 1 }])
  })

  test("waits for another process's hold, and is not starved by its small steps", async ({ open }) => {
    const [busy, patient] = [open(), open()]
    await busy.register("a", { usd: 1 })
    let running = await begin(busy, "a", 0.5, 0)
    const endings = []
    const big = spend(patient, "a", 0.9, 0).then((ended) => endings.push(ended))
    // Each small step starts before the last ends, so the budget is never free unless one of them is made to wait.
    while (endings.length === 0) {
      const next = begin(busy, "a", 0.5, 0)
      await Promise.race([next, busy.status().then(busy.status).then(busy.status)])
      await running.finish()
      running = await next
    }
    await big
    expect([...endings, await running.finish()]).toEqual(["ok", "ok"])
  })

  test("shows a busy process what another has just spent, and the turn of the window", async ({ open, setTime }) => {
    await setTime("2027-01-01T23:59:59.990Z")
    const [busy, other] = [open(), open()]
    await other.register("a", { usd: 1, per: "day" })
    await busy.session({ agent: "a" }, async (session) => {
      const warmUp = async () => {
        for (let step = 0; step < 5; step++) await session.step(() => {}, costing(0.01, 0))
      }
      await warmUp()
      const overran = session.step(() => other.recordSpend("a", { usd: 0.7 }), costing(0.1, 0.4))
      expect(await outcome(overran)).toBe("StepOverran BudgetExceeded")
      await other.resetSpend("a")
      await warmUp()
      await setTime("2027-01-02T00:00:00.000Z")
      await session.step(() => {}, costing(0.5))
    })
    expect(await other.statusOf("a")).toMatchObject({ spentUsd: 0.5, lifetimeUsd: 1.6 })
  })

  test("does not let a process that has not heard of a new cap pass it", async ({ open }) => {
    const ended = await open().session({ agent: "a" }, async (session) => {
      await open().setBudget("a", { usd: 1 })
      return outcome(session.step(expect.unreachable, { usage: () => ({ usd: 5 }) }))
    })
    expect(ended).toBe("StepBlocked UnboundedCost")
  })

  test("charges a silent process's holds, and corrects that in their own window", async ({ open, setTime }) => {
    await setTime("2027-01-31T23:59:00Z")
    const [silent, other] = [open({ asleep: true }), open()]
    await other.register("a", { usd: 1, per: "day" })
    const [late, later] = [await begin(silent, "a", 0.5, 0.1), await begin(silent, "a", 0.25, 0.2)]

    await setTime("2027-01-31T23:59:29Z")
    expect(await other.statusOf("a")).toMatchObject({ heldUsd: 0.75, spentUsd: 0 })
    await setTime("2027-01-31T23:59:31Z")
    expect(await other.statusOf("a")).toMatchObject({ heldUsd: 0, spentUsd: 0.75, unconfirmedUsd: 0.75, running: 0 })
    expect(await other.report()).toMatchObject([{ unconfirmedUsd: 0.75 }])
    expect(await spend(other, "a", 0.5)).toBe("StepBlocked BudgetExceeded")

    silent.wake()
    expect(await late.finish()).toBe("ok")
    expect(await other.statusOf("a")).toMatchObject({ state: "alive", heldUsd: 0.25, spentUsd: 0.1, unconfirmedUsd: 0 })

    await setTime("2027-02-01T00:05:00Z")
    expect(await spend(other, "a", 1)).toBe("ok")
    expect(await later.finish()).toBe("ok")
    expect(await other.report()).toMatchObject([
      { day: "2027-01-31", spentUsd: 0.3, unconfirmedUsd: 0 },
      { day: "2027-02-01", spentUsd: 1 }
    ])
    expect((await other.statusOf("a")).spentUsd).toBe(1)
  })

  test("does not refund a late settle out of what was spent since a reset", async ({ open, setTime }) => {
    await setTime("2027-01-01T00:00:00Z")
    const [silent, other] = [open({ asleep: true }), open()]
    const late = await begin(silent, "a", 0.5, 0)
    await setTime("2027-01-01T00:01:00Z")
    await other.resetSpend("a")
    await spend(other, "a", 0.8)
    silent.wake()
    await late.finish()
    expect(await other.statusOf("a")).toMatchObject({ spentUsd: 0.8, lifetimeUsd: 0.8 })
  })

  test("does not refund what an operator has already corrected", async ({ open, setTime }) => {
    await setTime("2027-01-01T00:00:00Z")
    const [silent, other] = [open({ asleep: true }), open()]
    await spend(other, "a", 0.5)
    const late = await begin(silent, "a", 0.5, 0.1)
    await setTime("2027-01-01T00:01:00Z")
    await other.adjust("a", { spentUsd: -0.4 })
    silent.wake()
    await late.finish()
    expect(await other.statusOf("a")).toMatchObject({ spentUsd: 0.6, unconfirmedUsd: 0 })
  })

  test("refunds exactly the lapsed hold of a step that outlasted the one around it", async ({ open, setTime }) => {
    await setTime("2027-01-01T00:00:00Z")
    const [silent, other] = [open({ asleep: true }), open()]
    await spend(other, "a", 1, 1, { usage: undefined })
    await silent.session({ agent: "a" }, async (session) => {
      const beginInner = () => begin(silent, "a", 0.2, 0.04, { model: "inner" })
      const inner = await session.step(beginInner, costing(0.03, 0.03, { model: "outer" }))
      await setTime("2027-01-01T00:01:00Z")
      expect(await other.statusOf("a")).toMatchObject({ spentUsd: 1.2, heldUsd: 0 })
      silent.wake()
      await inner.finish()
    })
    expect(await other.statusOf("a")).toMatchObject({ spentUsd: 1.04, lifetimeUsd: 1.04, unconfirmedUsd: 1 })
  })

  test("renews a lease while its step runs", async ({ open, ...place }) => {
    const long = await outliveLease(place, () => begin(open({ lease: "1 second" }), "a", 0.5))
    expect(await open().statusOf("a")).toMatchObject({ heldUsd: 0.5, unconfirmedUsd: 0 })
    await long.finish()
  })

  test("does not confirm a kill that a silent process may not have heard", async ({ open, setTime }) => {
    await setTime("2027-01-01T00:00:00Z")
    const [silent, operator] = [open({ asleep: true }), open()]
    const stubborn = await begin(silent, "a", 1)
    await operator.kill("a")
    await stubborn.ended
    await setTime("2027-01-01T00:01:00Z")
    expect((await operator.statusOf("a")).kill.stop).toBe("unknown")
    silent.wake()
    await stubborn.finish()
    await expect.poll(async () => (await operator.statusOf("a")).kill.stop).toBe("confirmed")
  })

  test("does not confirm the kill of an agent whose process went silent shortly before", async ({ open, setTime }) => {
    await setTime("2027-01-01T00:00:00Z")
    const operator = open()
    const stalled = await begin(open({ asleep: true }), "a", 1)
    await setTime("2027-01-01T00:01:00Z")
    expect((await operator.kill("a")).kill.stop).toBe("unknown")
    await stalled.finish()
  })

  test("is left empty by a look", async ({ open, query }) => {
    await query("CREATE TABLE passing (id INTEGER); DROP TABLE passing")
    expect([await open().status(), await open().report()]).toEqual([[], []])
    await expect(query("SELECT * FROM breakwater_format")).rejects.toThrow("breakwater_format")
  })

  test("is set up once by processes that start together", async ({ open, query }) => {
    const ended = await Promise.all(Array.from({ length: 8 }, () => spend(open(), "a", 1)))
    expect(tally(ended)).toEqual({ ok: 8 })
    expect(await query("SELECT version FROM breakwater_format")).toEqual([{ version: 2 }])
    expect((await open().statusOf("a")).spentUsd).toBe(8)
  })

  test("opens format 1 whole", async ({ store, open, query, setTime }) => {
    await query(readFileSync(new URL("../fixtures/format-1.sql", import.meta.url), "utf8"))
    await setTime("2027-01-15T12:05:00Z")
    expect(await auditOf(store).verified()).toHaveLength(8)
    const shield = open({ agent: "researcher" })
    expect(await shield.status()).toMatchObject([
      {
        agent: "researcher",
        state: "alive",
        spentUsd: 1.75,
        unconfirmedUsd: 0.5,
        budget: { usd: 5, per: "day", setBy: "operator" }
      },
      { agent: "rogue", state: "killed", kill: { reason: "it loops" } }
    ])
    expect(await shield.report()).toMatchObject([{ day: "2027-01-15", model: "gpt-4o", spentUsd: 1.75 }])
    expect(await spend(shield, "researcher", 3.25)).toBe("ok")
    expect(await shield.approvals()).toMatchObject([{ tool: "bash", args: [RESET] }])
    expect(await shield.tool("bash", recorder())("git clean -fdx")).toBe("done")
  })

  test("migrates format 1 at the first write and not before, and extends its log", async (place) => {
    const { store, open, query, setTime } = place
    await query(readFileSync(new URL("../fixtures/format-1.sql", import.meta.url), "utf8"))
    // As 0.1.0 leaves a kill-all that has reached one account, from which the other was revived.
    const killAll = '{"reason":"incident","atMillis":1800014400000,"receiptId":"old"}'
    await query(
      `UPDATE breakwater_accounts SET record = replace(replace(record, '"killAll":null', '"killAll":${killAll}'), '"all":false', '"all":true')`
    )
    await setTime("2027-01-15T12:00:10Z")
    const { cli, key, exported } = auditOf(store)
    const [oldKey, since] = [await key(), join(await exported(), "checkpoint")]
    const shield = open({ layer: logging([]) })
    const states = async () => (await shield.status()).map(({ state }) => state)
    const running = async () => (await shield.agents({ only: "running" })).agents.map(({ agent }) => agent)
    const format = async () => (await query("SELECT version FROM breakwater_format"))[0].version
    expect([await states(), await running(), await format()]).toEqual([["alive", "killed"], ["researcher"], 1])

    expect(await spend(shield, "new", 1)).toBe("StepBlocked Killed")
    expect([await states(), await running(), await format()]).toEqual([
      ["killed", "alive", "killed"],
      ["researcher"],
      2
    ])
    await shield.reviveAll()
    expect(await states()).toEqual(["alive", "alive", "alive"])

    await shield.close()
    const newKey = (await cli("audit", "rotate", "--lost")).stdout.trim()
    const verified = await cli(
      "verify",
      await exported(),
      "--key",
      newKey,
      "--since",
      since,
      "--since-key",
      oldKey,
      "--json"
    )
    expect(JSON.parse(verified.stdout)).toMatchObject({ verified: true, since: 8 })
  })

  test("kills all without writing any account, and cuts work off even if that is lifted at once", async (place) => {
    const [running, operator] = [await begin(place.open(), "a", 1), place.open()]
    await operator.register("idle")
    const idle = () => place.query("SELECT * FROM breakwater_accounts WHERE name = 'idle'")
    const before = await idle()
    await operator.killAll()
    await operator.reviveAll()
    expect([await running.ended, await idle()]).toEqual(["StepInterrupted Killed", before])
    await running.finish()
  })

  test("keeps no row of a pruned receipt, and packs those that 0.1.0 left", async ({ store, open, query, setTime }) => {
    const { cli, key, exported } = auditOf(store)
    const shield = open()
    for (const day of ["01", "02", "03"]) {
      await setTime(`2020-01-${day}T12:00Z`)
      await Promise.all(Array.from({ length: 600 }, () => shield.recordSpend("a", { usd: 1 })))
    }
    const since = join(await exported(), "checkpoint")
    const rows = await query("SELECT place, hash FROM breakwater_receipts WHERE place < 600")
    await cli("audit", "prune", "--before", "2020-01-02")
    await query(
      `INSERT INTO breakwater_receipts (place, hash) VALUES ${rows.map(({ place, hash }) => `(${place}, '${hash}')`)}`
    )
    await query("DELETE FROM breakwater_items WHERE name LIKE 'hashes %'")

    await cli("audit", "prune", "--before", "2020-01-03")
    expect(await query("SELECT place FROM breakwater_receipts WHERE place < 1200")).toEqual([])
    expect((await cli("audit", "prove", "1200")).code).toBe(0)
    const verified = await cli("verify", await exported(), "--key", await key(), "--since", since, "--json")
    expect(JSON.parse(verified.stdout)).toMatchObject({ verified: true, pruned: 1200, since: 1800 })
  })

  test("refuses a newer format, even one that arrives while it runs, and writes nothing", async ({ open, query }) => {
    const running = open()
    await spend(running, "a", 1)
    await query("UPDATE breakwater_format SET version = 99")
    const before = await query("SELECT * FROM breakwater_accounts")
    for (const shield of [running, open()]) {
      const stop = await shield.session({ agent: "b" }, expect.unreachable).catch(stopOf)
      expect(stop.message).toMatch(/has format 99, from a newer release, and this one reads up to format 2/)
      expect(await outcome(shield.kill("a"))).toBe("GuardUnavailable")
    }
    expect(await query("SELECT * FROM breakwater_accounts")).toEqual(before)
  })

  test("refuses a table of somebody else's in the place of ours", async ({ open, query }) => {
    await query("CREATE TABLE breakwater_accounts (id INTEGER)")
    await expect(open().register("a")).rejects.toThrow("is not a Breakwater store")
  })

  test("blocks the steps of an account whose record is damaged", async ({ open, query }) => {
    await open().register("a", { usd: 1 })
    await query(`UPDATE breakwater_accounts SET record = '{}' WHERE name = 'a'`)
    const shield = open()
    expect((await shield.session({ agent: "a" }, expect.unreachable).catch(stopOf)).message).toContain("damaged record")
    expect(await spend(shield, "b", 1)).toBe("ok")
  })
}
