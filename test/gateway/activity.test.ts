import { expect, it } from "vitest"
import { clientOf, emptyGateway } from "../support/gateway.ts"
import { begin, spend } from "../support/steps.ts"

const start = async () => {
  const gateway = await emptyGateway()
  await gateway.setTime("2027-03-01T10:00:00Z")
  const call = clientOf(gateway.store, gateway.apiKey)
  const rates = async () =>
    (await call("/v1/spend/rates", {})).body.map(({ status, perHour, runsOutAt }) => [
      status.agent,
      perHour.usd,
      runsOutAt
    ])
  return { ...gateway, call, rates, shield: gateway.open() }
}

it("gives a shared account the rate of all that is charged to it, and lets a rate fade", async () => {
  const { shield, call, rates, setTime } = await start()
  await spend(shield, { agent: "a", accounts: ["team"] }, 1)
  await call("/v1/usage", { entries: [{ agent: "b", accounts: ["team"], usage: { usd: 2 } }] })
  expect(await rates()).toEqual([
    ["team", 180, null],
    ["b", 120, null],
    ["a", 60, null]
  ])
  await setTime("2027-03-01T10:02:00Z")
  expect((await rates())[0]).toEqual(["team", 36, null])
  await setTime("2027-03-01T10:06:00Z")
  expect(await rates()).toEqual([])
})

it("gives a page of agents with the rates of those that are spending", async () => {
  const { shield, call } = await start()
  for (const agent of ["a", "c"]) await spend(shield, agent, 1)
  await shield.register("b")
  const { agents, rates, next } = (await call("/v1/spend/agents?limit=2")).body
  expect(agents.map(({ agent }) => agent)).toEqual(["a", "b"])
  expect(rates).toMatchObject([{ status: { agent: "a" }, perHour: { usd: 60 } }])
  expect((await call(`/v1/spend/agents?after=${next}`)).body.rates).toMatchObject([{ status: { agent: "c" } }])
})

it("lists a run for an hour after it has ended, and for as long as it has a step in flight", async () => {
  const { shield, call, setTime } = await start()
  const listed = async () => (await call("/v1/agents")).body.map(({ agent }) => agent)
  for (const agent of ["a", "run/old-0000000a"]) await spend(shield, agent, 1)
  await setTime("2027-03-01T10:59:00Z")
  expect(await listed()).toEqual(["a", "run/old-0000000a"])
  await call("/v1/holds", { id: "step", agent: "run/busy-0000000b", maxUsd: 1, leaseSeconds: 86_400 })
  await setTime("2027-03-01T13:00:00Z")
  expect(await listed()).toEqual(["a", "run/busy-0000000b"])
})

it("finds an agent's receipts on both sides of a long stretch of others'", async () => {
  const { call } = await start()
  const report = (agent, length) => {
    const stop = () => ({ type: "decision", id: crypto.randomUUID(), agent, outcome: "deny", reason: "PolicyDenied" })
    return call("/v1/decisions", { receipts: Array.from({ length }, stop) })
  }
  await report("quiet", 1)
  for (let batch = 0; batch < 11; batch++) await report("noisy", 1000)
  await report("quiet", 1)
  expect((await call("/v1/receipts?agent=quiet")).body.map(({ index }) => index)).toEqual([11_001, 0])
})

it("has each hour's spend once in the series of a week", async () => {
  const { call, setTime } = await start()
  for (let hour = 10; hour < 24; hour++) {
    await setTime(`2027-03-01T${hour}:00:00Z`)
    await call("/v1/usage", { entries: [{ agent: "a", usage: { usd: hour } }] })
  }
  const series = (await call("/v1/spend?hours=168")).body
  expect(series.map(({ usd }) => usd)).toEqual(Array.from({ length: 14 }, (_, n) => 10 + n))
})

it.each([
  [{ usd: 11 }, "2027-03-01T10:10:00.000Z"],
  [{ usd: 100, per: "hour" }, null],
  [{ usd: 100, per: "day", also: [{ modelCalls: 6, per: "day" }] }, "2027-03-01T10:05:00.000Z"],
  [{ also: [{ usd: 4, rolling: "10 minutes" }] }, "2027-03-01T10:03:00.000Z"],
  [{ also: [{ usd: 4, rolling: "1 minute" }] }, null]
])("says when %j runs out at a dollar and a call a minute", async (budget, runsOutAt) => {
  const { shield, rates } = await start()
  await shield.register("a", budget)
  await spend(shield, "a", 1, 1, { model: "gpt-4o" })
  expect(await rates()).toEqual([["a", 60, runsOutAt]])
})

it("keeps a quiet agent's stop in the list, however often and however variously another is stopped", async () => {
  const { call, setTime } = await start()
  const stop = (agent, tool) => ({
    type: "decision",
    id: crypto.randomUUID(),
    agent,
    outcome: "deny",
    reason: "PolicyDenied",
    tool
  })
  const report = (receipts) => call("/v1/decisions", { receipts })
  const stops = async () =>
    (await call("/v1/receipts/stops?limit=6")).body.map(({ last, times }) => [last.agent, last.tool, times])
  await report([stop("quiet", "bash"), ...Array.from({ length: 30 }, (_, n) => stop("noisy", `tool-${n}`))])
  for (const _ of [1, 2]) await report(Array.from({ length: 1000 }, () => stop("noisy", "bash")))
  expect(await stops()).toEqual([
    ["noisy", "bash", 2000],
    ["noisy", "tool-29", 1],
    ["quiet", "bash", 1]
  ])
  await report([stop("quiet", "bash")])
  expect((await stops())[0]).toEqual(["quiet", "bash", 2])
  await setTime("2027-03-01T12:00:00Z")
  await report([stop("quiet", "bash")])
  expect((await stops())[0]).toEqual(["quiet", "bash", 1])
})

it("puts a kill in the timeline of the session that it cut off, and leaves out the agent's other sessions", async () => {
  const { shield, call } = await start()
  await spend(shield, "a", 0.1)
  const running = await begin(shield, "a", 1)
  await shield.kill("a", "enough")
  await running.ended
  await running.finish()
  const [stop] = await shield.receipts({ type: "outcome", stopped: true })
  expect((await call(`/v1/receipts/timeline?receipt=${stop.index}`)).body.receipts).toMatchObject([
    { type: "decision", holdUsd: 1 },
    { type: "kill", note: "enough" },
    { type: "outcome", reason: "Killed" }
  ])
})
