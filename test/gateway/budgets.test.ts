/** Further limits, defaults and removal, over HTTP and from the command line. */
import { expect, it } from "vitest"
import { run } from "../support/command.ts"
import { clientOf, emptyGateway } from "../support/gateway.ts"
import { spend } from "../support/steps.ts"
import { emptySqlite } from "../support/stores.ts"

const [daily, rate] = [
  { usd: 5, per: "day" },
  { usd: 1, rolling: "5 minutes" }
]
const budget = { usd: 50, per: "month", billingDay: 15, also: [daily, rate] }

it.each(["its own budget", "a default"])("lets an agent's key loosen no part of %s", async (kind) => {
  const { store, apiKey, keyFor } = await emptyGateway()
  const [admin, agent] = [clientOf(store, apiKey), clientOf(store, await keyFor("agent", { agent: "c:1" }))]
  const register = async (budget) => (await agent("/v1/agents/register", { agent: "c:1", budget })).status
  if (kind === "a default") await admin("/v1/budgets/defaults/set", { pattern: "c:*", budget })
  else await register(budget)

  for (const looser of [
    { also: [daily] },
    { also: [daily, { ...rate, usd: 2 }] },
    { also: [daily, { ...rate, rolling: "1 minute" }] },
    { also: [{ tokens: 1, per: "day" }, rate] },
    { billingDay: 16 },
    { timeZone: "Asia/Tokyo" },
    { usd: null },
    { mode: "shadow" }
  ])
    expect([looser, await register({ ...budget, ...looser })]).toEqual([looser, 403])
  expect(await register({ billingDay: 2 })).toBe(403)
  expect((await agent("/v1/holds", { maxUsd: 1.5 })).body).toMatchObject({ details: { per: "5 minutes" } })

  expect(await register({ ...budget, also: [{ ...rate, usd: 0.5 }, daily] })).toBe(200)
  expect(await register({})).toBe(403)
})

it.each([
  ["/v1/budgets/set", { agent: "a" }],
  ["/v1/budgets/defaults/set", { pattern: "c:*" }]
])("refuses a write to %s that is based on a stale read", async (path, target) => {
  const { store, apiKey, open } = await emptyGateway()
  const set = (budget, ifVersion?) => clientOf(store, apiKey)(path, { ...target, budget, ifVersion })
  const [read] = [(await set(budget)).body].flat()
  await spend(open(), "a", 0.5)
  // What was read can be sent back as it is.
  const edited = { also: read.budget.also.slice(1) }
  const answers = await Promise.all([set(edited, read.budgetVersion), set({ usd: 1 }, read.budgetVersion)])
  expect(answers.map(({ status }) => status).toSorted()).toEqual([200, 409])
  expect((await set({ usd: 2 }, read.budgetVersion)).body.error).toBe("Conflict")
  expect((await set(edited)).status).toBe(200)
})

it("sets limits and defaults, and removes an account, from the command line", { tags: "process" }, async () => {
  const { store, open } = await emptySqlite()
  const cli = (line, ...rest) => run([...line.split(" "), ...rest], { BREAKWATER_STORE: store })
  const also = ["$5/day", "60 Calls per minute", "1 usd per 10 minutes"].flatMap((limit) => ["--also", limit])
  expect((await cli("budget default c:* --usd 50 --per month --billing-day 15", ...also)).stdout).toContain(
    "$50.00 per month and $5.00 per day and 60 calls per 1 minute and $1.00 per 10 minutes"
  )
  await spend(open(), "c:1", 0.5)
  expect((await cli("budget show c:1")).stdout).toContain("$0.50 of $1.00 per 10 minutes, rolling")
  expect(JSON.parse((await cli("budget set c:1 --also none --json")).stdout).budget).toMatchObject({
    usd: 50,
    also: []
  })
  expect((await cli("budget set c:* --usd 1")).stderr).toContain("use `budget default`")

  expect((await cli("remove c:1")).stderr).toContain("Add --yes")
  expect((await cli("remove c:1 --yes")).stdout).toContain('Removed "c:1"')
  expect(await open().status()).toEqual([])
})
