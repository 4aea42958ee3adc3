import { expect, it } from "vitest"
import { gate, PRICE_DATE } from "../support/shield.ts"
import { begin, spend } from "../support/steps.ts"

const CONTENDED = "StepBlocked BudgetContended"

/** Resolves once some process has a place among those that wait for the account "a". Later requests are then behind it. */
export const untilWaiting = async ({ query, setTime }) => {
  const waiters = async () =>
    JSON.parse((await query("SELECT record FROM breakwater_accounts WHERE name = 'a'"))[0].record).waiters
  await expect.poll(waiters).toHaveLength(1)
  await setTime(`${PRICE_DATE}T12:00:00.010Z`)
}

/** How processes take turns on one account. Of its $1, one holds $0.50, and another waits for $0.60. */
export const waitersContract = (emptyStore) => {
  const test = (name, body, waiting = {}) =>
    it(name, async () => {
      const place = await emptyStore()
      await place.setTime(`${PRICE_DATE}T12:00Z`)
      const [busy, patient] = [place.open(), place.open()]
      await busy.register("a", { usd: 1 })
      await spend(busy, "a", 0.5, 0)
      const first = await begin(busy, "a", 0.5, 0)
      const large = spend(patient, { agent: "a", ...waiting }, 0.6)
      await untilWaiting(place)
      const atOnce = (...cost) => spend(busy, { agent: "a", queueTimeout: 0 }, ...cost)
      await body({ busy, patient, first, large, atOnce, setTime: place.setTime })
    })

  it("judges a step under a shadow budget by what other processes have spent", async () => {
    const { open } = await emptyStore()
    const [idle, busy] = [open(), open()]
    await busy.register("a", { modelCalls: 1, mode: "shadow" })
    const call = { model: "gpt-4o", maxInputTokens: 1, maxOutputTokens: 0 }
    const opened = gate()
    const spent = opened.promise.then(() => busy.session({ agent: "a" }, ({ step }) => step(() => {}, call)))
    const { wouldStop } = await idle.session({ agent: "a" }, async (session) => {
      await session.step(() => {})
      opened.resolve()
      await spent
      await session.step(() => {}, call)
      return session.summary()
    })
    expect(wouldStop).toBe(1)
  })

  test("runs small steps past a waiting one for as long as they leave it enough", async ({ first, large, atOnce }) => {
    for (let step = 0; step < 10; step++) expect(await atOnce(0.1, 0.01)).toBe("ok")
    expect([await atOnce(0.3), await atOnce(0.01)]).toEqual(["ok", CONTENDED])
    expect([await first.finish(), await large]).toEqual(["ok", "ok"])
  })

  test("lets the waiting step in while all that passed it still runs", async ({ busy, first, large, atOnce }) => {
    const passed = [await begin(busy, "a", 0.2), await begin(busy, "a", 0.2)]
    expect(await atOnce(0.01)).toBe(CONTENDED)
    expect([await first.finish(), await large]).toEqual(["ok", "ok"])
    await Promise.all(passed.map(({ finish }) => finish()))
  })

  test("puts a step behind those that already wait, though its clock says that it came first", async (world) => {
    await world.setTime(`${PRICE_DATE}T11:59:59.900Z`)
    expect(await world.atOnce(0.45)).toBe(CONTENDED)
    expect([await world.first.finish(), await world.large]).toEqual(["ok", "ok"])
  })

  test("lets nothing more pass once only those that passed are in its way", async ({ busy, first, large, atOnce }) => {
    const passed = await begin(busy, "a", 0.4, 0)
    await busy.adjust("a", { limitUsd: 0.2 })
    expect(await atOnce(0.1)).toBe(CONTENDED)
    expect([await passed.finish(), await large, await first.finish()]).toEqual(["ok", "ok", "ok"])
  })

  test("does not let an endless flow of small steps starve it", async ({ busy, first, large }) => {
    const endings = []
    void large.then((ended) => endings.push(ended))
    let steps = 0
    // Between them, these would never leave $0.60 free.
    const flow = async () => {
      while (endings.length === 0) {
        const step = await begin(busy, "a", 0.1, 0)
        await (++steps === 30 ? first.finish() : busy.status())
        await step.finish()
      }
    }
    await Promise.all(Array.from({ length: 12 }, flow))
    expect(endings).toEqual(["ok"])
  })

  test("keeps its place when other steps of its own process come and go", async ({ patient, first, large, atOnce }) => {
    await patient.recordSpend("a", { usd: 0.01 })
    await spend(patient, "a", 50)
    expect(await atOnce(0.45)).toBe(CONTENDED)
    expect([await first.finish(), await large]).toEqual(["ok", "ok"])
  })

  test("counts the steps that pass in its own process with the others", async ({ patient, first, large, atOnce }) => {
    const passed = await begin(patient, "a", 0.3)
    expect([await atOnce(0.15, 0), await atOnce(0.1)]).toEqual([CONTENDED, "ok"])
    expect([await first.finish(), await large, await passed.finish()]).toEqual(["ok", "ok", "ok"])
  })

  for (const passer of ["busy", "patient"]) {
    test(
      `gives up on a hold that never ends, however many steps pass in the ${passer} process`,
      async ({ first, large, [passer]: shield }) => {
        const endings = []
        void large.then((ended) => endings.push(ended))
        while (endings.length === 0) expect(await spend(shield, "a", 0.01, 0)).toBe("ok")
        expect([...endings, await first.finish()]).toEqual([CONTENDED, "ok"])
      },
      { queueTimeout: 500 }
    )
  }
}
