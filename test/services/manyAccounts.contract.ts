import { expect, it } from "vitest"
import { outcome } from "../support/shield.ts"
import { begin, spend } from "../support/steps.ts"

export const registerMany = (shield, count) =>
  Promise.all(Array.from({ length: count }, (_, n) => shield.register(`customer:${1000 + n}`, { usd: 10 })))

const namesIn = ({ agents }) => agents.map(({ agent }) => agent)

/** What a fleet with many customers needs of every store. */
export const manyAccountsContract = (emptyStore) => {
  const test = (name, body) => it(name, async () => body((await emptyStore()).open({ storeTimeout: "1 minute" })))

  test("takes many changes at once, and writes none of one that fails", async (shield) => {
    await shield.register("a", { usd: 1 })
    const changes = Array.from({ length: 30 }, (_, n) =>
      n % 10 === 5 ? shield.adjust("a", { limitUsd: 100, spentUsd: -999 }) : shield.adjust("a", { limitUsd: 1 })
    )
    const [ended] = await Promise.all([Promise.allSettled(changes), registerMany(shield, 30)])
    expect(ended.flatMap(({ status }, n) => (status === "rejected" ? n : []))).toEqual([5, 15, 25])
    expect((await shield.statusOf("a")).budget.usd).toBe(28)
    expect(await shield.receipts({ type: "budget", limit: 100 })).toHaveLength(58)
  })

  test("lists agents in pages, by any order, with each agent once", async (shield) => {
    await registerMany(shield, 450)
    await shield.register("Tiny", { usd: 0.5 })
    await Promise.all([
      spend(shield, "customer:1440", 3),
      spend(shield, "customer:1007", 2),
      spend(shield, "Tiny", 0.4)
    ])
    await shield.kill("customer:1449")
    const running = await begin(shield, "customer:1300", 0)

    for (const sort of ["name", "spent"]) {
      const names = []
      for (let after; after !== null;) {
        const page = await shield.agents({ sort, after, limit: 200 })
        names.push(...namesIn(page))
        after = page.next
      }
      expect([names.length, new Set(names).size]).toEqual([451, 451])
    }
    const found = async (query) => namesIn(await shield.agents(query))
    expect(await found({ sort: "spent", limit: 3 })).toEqual(["customer:1440", "customer:1007", "Tiny"])
    expect(await found({ sort: "used", limit: 2 })).toEqual(["Tiny", "customer:1440"])
    expect(await found({ sort: "stopped", limit: 1 })).toEqual(["customer:1449"])
    expect(await found({ search: "tIN" })).toEqual(["Tiny"])
    expect([await found({ only: "killed" }), await found({ only: "running" })]).toEqual([
      ["customer:1449"],
      ["customer:1300"]
    ])
    await expect(shield.agents({ after: "nonsense" })).rejects.toThrow("the next of an earlier page")
    expect(await shield.status()).toHaveLength(451)
    await running.finish()
  })

  test("says whether all are killed, and kills again what was revived by name", async (shield) => {
    await registerMany(shield, 120)
    expect(await shield.killAll("incident")).toHaveLength(100)
    expect((await shield.agents({ limit: 1 })).killAll).toMatchObject({ reason: "incident" })
    await shield.revive("customer:1119")
    expect([await spend(shield, "customer:1118", 1), await spend(shield, "customer:1119", 1)]).toEqual([
      "StepBlocked Killed",
      "ok"
    ])
    await shield.killAll("again")
    expect(await outcome(shield.session({ agent: "customer:1119" }, expect.unreachable))).toBe("StepBlocked Killed")
    await shield.reviveAll()
    expect(await shield.agents({ only: "killed" })).toEqual({ agents: [], next: null, killAll: null })
  })
}
