/** Many writers on PostgreSQL: what they need not wait for, and what must hold although they do not. */
import { Client } from "pg"
import { describe, expect, it, onTestFinished } from "vitest"
import { registerMany } from "../services/manyAccounts.contract.ts"
import { run } from "../support/command.ts"
import { logging, recorder, RESET } from "../support/firewall.ts"
import { tally } from "../support/kernel.ts"
import { auditOf, newPem } from "../support/log.ts"
import { startProxy } from "../support/proxy.ts"
import { outcome } from "../support/shield.ts"
import { costing, spend } from "../support/steps.ts"
import { emptyPostgres } from "../support/stores.ts"

const WAITING_FOR_A_ROW = `pg_locks WHERE NOT granted AND locktype IN ('transactionid', 'tuple') AND pid IN (
    SELECT pid FROM pg_locks WHERE relation = 'breakwater_accounts'::regclass
  )`

const test = (name, body) =>
  it(name, async () => {
    const place = await emptyPostgres()
    const open = (options) => place.open({ storeTimeout: "1 minute", ...options })
    const count = async (rows) => Number((await place.query(`SELECT count(*) FROM ${rows}`))[0].count)
    /** Keeps a record locked, as a slow transaction would, until the function that it gives is called. */
    const lock = async (name) => {
      const client = await new Client(place.store).connect()
      onTestFinished(() => client.end())
      await client.query(`BEGIN; SELECT FROM breakwater_accounts WHERE name = '${name}' FOR UPDATE`)
      return () => client.query("COMMIT")
    }
    await body({ ...place, open, count, lock })
  })

const verdictOn = async (store) => {
  const { key, exported } = auditOf(store)
  return JSON.parse((await run(["verify", await exported(), "--key", await key(), "--json"])).stdout)
}

describe("writers on PostgreSQL", { tags: "postgres" }, () => {
  test("register 1,000 customers at once in a few commits, and make no process read again", async (place) => {
    const shield = place.open({ storeTimeout: "20 seconds" })
    await registerMany(shield, 1000)
    expect(await place.count("breakwater_accounts WHERE name LIKE 'customer:%'")).toBe(1000)
    expect(await place.count("breakwater_writers WHERE last_commit > 10")).toBe(0)
    expect(await place.query("SELECT record FROM breakwater_accounts WHERE name = ''")).toEqual([{ record: "" }])
  })

  test("take steps while the log is locked, and sequence their receipts afterwards", async ({ open, lock, count }) => {
    const shield = open()
    await shield.register("a")
    const unlock = await lock(" log")
    expect(await spend(shield, "a", 1)).toBe("ok")
    expect([await count("breakwater_queue"), await count("breakwater_receipts")]).toEqual([2, 1])
    await unlock()
    await expect.poll(() => count("breakwater_receipts")).toBe(3)
    expect(await count("breakwater_queue")).toBe(0)
  })

  test("share one account by amendments, up to exactly its cap, and give each alert once", async (place) => {
    const alerts = []
    const shields = Array.from({ length: 4 }, () => place.open({ onAlert: ({ threshold }) => alerts.push(threshold) }))
    await shields[0].register("team", { usd: 1.5, alertAt: [0.3, 0.6] })
    await place.query(`
      CREATE TABLE amended (record TEXT);
      CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO amended VALUES (new.record); RETURN new; END';
      CREATE TRIGGER note AFTER UPDATE ON breakwater_accounts FOR EACH ROW WHEN (strpos(new.record, chr(10)) > 0) EXECUTE FUNCTION note()`)
    let served = 0
    const spendAll = async (session) => {
      while (true) await session.step(() => served++, costing(0.01))
    }
    const ends = await Promise.all(shields.map((shield) => outcome(shield.session({ agent: "team" }, spendAll))))
    expect([tally(ends), served, alerts.toSorted()]).toEqual([{ "StepBlocked BudgetExceeded": 4 }, 150, [0.3, 0.6]])
    expect(await shields[0].statusOf("team")).toMatchObject({ spentUsd: 1.5, heldUsd: 0, running: 0 })
    expect(await shields[0].report()).toMatchObject([{ spentUsd: 1.5 }])
    expect(await place.count("amended")).toBeGreaterThan(0)
    expect(await verdictOn(place.store)).toMatchObject({ verified: true, size: 305, signedLate: 0 })
  })

  for (const [what, budget, change, second] of [
    ["the room is gone", { usd: 1, alertAt: 1 }, (other) => spend(other, "a", 0.6), "StepBlocked BudgetExceeded"],
    [
      "the budget is lowered",
      { usd: 100 },
      (other) => other.setBudget("a", { usd: 0.5 }),
      "StepBlocked BudgetExceeded"
    ],
    ["the agent is killed", { usd: 100 }, (other) => other.kill("a"), "StepBlocked Killed"]
  ]) {
    test(`refuse a step that was decided before ${what}`, async ({ open, lock, count }) => {
      const [other, shield] = [open(), open()]
      await other.register("a", budget)
      await Promise.all([other.receipts(), shield.status()])
      const untilWaiting = (writers) => expect.poll(() => count(WAITING_FOR_A_ROW)).toBeGreaterThanOrEqual(writers)
      const unlock = await lock("a")
      const changed = change(other)
      await untilWaiting(1)
      const ended = spend(shield, "a", 0.6)
      await untilWaiting(2)
      await unlock()
      expect((await Promise.all([changed, ended]))[1]).toBe(second)
    })
  }

  test("admit no more than the room, when several amend at once", async ({ open, lock, count }) => {
    const shields = Array.from({ length: 4 }, () => open())
    await shields[0].register("a", { usd: 1, alertAt: 1 })
    await Promise.all(shields.map((shield) => shield.receipts()))
    const unlock = await lock("a")
    const ended = shields.map((shield) => spend(shield, "a", 0.4))
    await expect.poll(() => count(WAITING_FOR_A_ROW)).toBeGreaterThanOrEqual(4)
    await unlock()
    expect(tally(await Promise.all(ended))).toEqual({ ok: 2, "StepBlocked BudgetExceeded": 2 })
  })

  test("make a kill of all wait for a commit that is under way, and admit none after it", async (place) => {
    const [shield, operator] = [place.open(), place.open()]
    await operator.register("a")
    const waiting = (kind) => place.count(`pg_locks WHERE NOT granted AND ${kind}`)
    await using session = await shield.open({ agent: "a" })
    const unlock = await place.lock("a")
    const before = outcome(session.step(() => {}, costing(1)))
    await expect.poll(() => place.count(WAITING_FOR_A_ROW)).toBeGreaterThan(0)
    const killed = operator.killAll()
    await expect.poll(() => waiting("relation = 'breakwater_writers'::regclass")).toBe(1)
    const after = spend(place.open(), "b", 1)
    await expect.poll(() => waiting("relation = 'breakwater_writers'::regclass")).toBeGreaterThan(1)
    await unlock()
    await Promise.all([before, killed])
    expect(await after).toBe("StepBlocked Killed")
    const [kill] = await operator.receipts({ type: "kill" })
    expect(await operator.receipts({ outcome: "allow", after: kill.index })).toEqual([])
  })

  test("book a cost once, although the commit that was given up on is still waiting at the server", async (place) => {
    const proxy = await startProxy(place.store)
    const shield = place.open({ store: proxy.store })
    await shield.register("a")
    await Promise.all([shield.receipts(), shield.recordSpend("a", { usd: 1 })])
    const waiting = () => place.count(WAITING_FOR_A_ROW)
    const unlock = await place.lock("a")
    const recorded = outcome(shield.recordSpend("a", { usd: 1 }))
    await expect.poll(waiting).toBeGreaterThan(0)
    proxy.dropAll()
    await expect.poll(() => place.count("breakwater_writers WHERE fenced_before > 0")).toBe(1)
    await unlock()
    await recorded
    await expect.poll(shield.status).toMatchObject([{ spentUsd: 2 }])
    expect(await shield.receipts({ outcome: "recorded" })).toHaveLength(2)
  })

  test("use one approval once between them", async ({ open }) => {
    const [shields, ran] = [Array.from({ length: 4 }, () => open({ agent: "a" })), recorder()]
    const callAll = () => Promise.all(shields.map((shield) => outcome(shield.tool("bash", ran)(RESET))))
    await callAll()
    const requests = await shields[0].approvals()
    await shields[0].approve(requests[0].id)
    expect(tally(await callAll())).toEqual({ ok: 1, "StepBlocked ApprovalRequired": 3 })
    expect([requests.length, ran.calls]).toEqual([1, [RESET]])
  })

  test("sequence the receipts that a process left when it was cut off", async ({ store, open, lock, count }) => {
    const [proxy, other] = [await startProxy(store), open()]
    await other.register("a")
    const unlock = await lock(" log")
    await spend(open({ store: proxy.store, storeTimeout: "2 seconds", layer: logging([]) }), "a", 1)
    proxy.state = "refusing"
    proxy.dropAll()
    await unlock()
    await spend(other, "a", 1)
    await expect.poll(() => count("breakwater_receipts")).toBe(5)
    expect(await verdictOn(store)).toMatchObject({ verified: true, signedLate: 0 })
  })

  test("mark a batch that was changed in the queue as late, and go on past a damaged one", async (place) => {
    const shield = place.open()
    await shield.register("a")
    const unlock = await place.lock(" log")
    await spend(shield, "a", 5)
    await place.query(`
      UPDATE breakwater_queue SET batch = replace(batch, '"costUsd":5', '"costUsd":1');
      INSERT INTO breakwater_queue (writer, batch) VALUES ('nobody', 'nonsense')`)
    await unlock()
    await spend(shield, "a", 1)
    const types = (await shield.receipts()).toReversed().map(({ type }) => type)
    expect(types).toEqual(["budget", "decision", "outcome", "gap", "late", "decision", "outcome"])
    expect(await verdictOn(place.store)).toMatchObject({ verified: true, signedLate: 2, dropped: 1 })
  })

  test("sign nothing late when the key changes under them", async ({ store, open }) => {
    const done = new AbortController()
    const shield = open()
    await shield.register("a")
    const busy = shield.session({ agent: "a" }, async (session) => {
      do await session.step(() => {}, costing(0))
      while (!done.signal.aborted)
    })
    expect(await auditOf(store).cli("audit", "rotate")).toMatchObject({ code: 0 })
    done.abort()
    await busy
    expect(await verdictOn(store)).toMatchObject({ verified: true, signedLate: 0, unvouchedKeys: 0 })
  })

  test("leave the queue alone when they only read, and lack the key", async ({ open, lock, count }) => {
    const shield = open({ signingKey: newPem() })
    await shield.register("a")
    const unlock = await lock(" log")
    await spend(shield, "a", 1)
    expect([(await open().receipts()).length, await count("breakwater_queue")]).toEqual([1, 2])
    await unlock()
  })
})
