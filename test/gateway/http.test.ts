/** The gateway as an agent in another language uses it. */
import { execFile } from "node:child_process"
import { readFileSync } from "node:fs"
import { DatabaseSync } from "node:sqlite"
import { setTimeout } from "node:timers/promises"
import { promisify } from "node:util"
import { Ajv2020 } from "ajv/dist/2020.js"
import { expect, it } from "vitest"
import { registerMany } from "../services/manyAccounts.contract.ts"
import { untilWaiting } from "../services/waiters.contract.ts"
import { RESET, WIPE } from "../support/firewall.ts"
import { clientOf, emptyGateway } from "../support/gateway.ts"
import { tally } from "../support/kernel.ts"
import { PRICE_DATE } from "../support/shield.ts"
import { begin, spend } from "../support/steps.ts"

const test = (name, body) =>
  it(name, async () => {
    const place = await emptyGateway()
    await place.setTime(`${PRICE_DATE}T12:00Z`)
    const [key, operator] = [await place.keyFor("agent", { agent: "a" }), place.open()]
    await operator.register("a", { usd: 1 })
    await body({
      ...place,
      key,
      operator,
      call: clientOf(place.store, key),
      admin: clientOf(place.store, place.apiKey)
    })
  })

test("holds a cap over a burst, and has a step wait for money that is only held", async ({ call, operator }) => {
  const step = async (usd) => {
    const { status, body } = await call("/v1/holds", { maxUsd: 0.05 })
    return status === 200 ? (await call("/v1/holds/settle", { id: body.id, usage: { usd } })).status : body.error
  }
  const burst = async (usd) => tally(await Promise.all(Array.from({ length: 100 }, () => step(usd))))
  expect([await burst(0.001), await burst(0.05)]).toEqual([{ 200: 100 }, { 200: 18, BudgetExceeded: 82 }])
  expect(await operator.statusOf("a")).toMatchObject({ spentUsd: 1, heldUsd: 0, running: 0 })
  expect(await operator.receipts({ outcome: "block", limit: 1000 })).toHaveLength(82)
})

test("counts once a hold that outlasts the one around it, in receipts as in the account", async ({
  call,
  operator
}) => {
  const outer = (await call("/v1/holds", { maxUsd: 0.5 })).body.id
  const inner = (await call("/v1/holds", { maxUsd: 0.4, enclosing: outer })).body.id
  await call("/v1/holds/settle", { id: outer, usage: { usd: 0.3 } })
  expect((await call("/v1/holds/settle", { id: inner, usage: { usd: 0.4 } })).body.costUsd).toBe(0.1)
  expect((await operator.receipts({ type: "outcome" })).map(({ costUsd }) => costUsd)).toEqual([0.1, 0.3])
  expect((await operator.statusOf("a")).spentUsd).toBe(0.4)
})

test("gives a large hold its turn among many small ones", async ({ call }) => {
  const state = { isBusy: true }
  const take = async () => (await call("/v1/holds", { maxUsd: 0.02 })).body.id
  // The workers keep their holds for different times, so the account is never free by chance.
  const worker = async (id, index) => {
    for (; state.isBusy; id = await take()) {
      for (let turn = 0; turn <= index; turn++) await call("/health")
      await call("/v1/holds/settle", { id, usage: { usd: 0 } })
    }
  }
  const workers = (await Promise.all(Array.from({ length: 20 }, take))).map(worker)
  const large = await call("/v1/holds", { maxUsd: 0.99, waitSeconds: 5 })
  state.isBusy = false
  expect(large.status).toBe(200)
  await call("/v1/holds/settle", { id: large.body.id, usage: { usd: 0 } })
  await Promise.all(workers)
})

test("lets a program's small steps pass a waiting hold, which still gets its turn", async (place) => {
  const { call, operator } = place
  const first = await begin(operator, "a", 0.5, 0)
  const large = call("/v1/holds", { maxUsd: 0.6 })
  await untilWaiting(place)
  const atOnce = (...cost) => spend(operator, { agent: "a", queueTimeout: 0 }, ...cost)
  for (let step = 0; step < 10; step++) expect(await atOnce(0.1, 0)).toBe("ok")
  const passed = await begin(operator, "a", 0.4, 0)
  expect(await atOnce(0.01)).toBe("StepBlocked BudgetContended")
  await first.finish()
  expect([(await large).status, await passed.finish()]).toEqual([200, "ok"])
})

test("lets hundreds of small holds pass one that waits at the same gateway", async (place) => {
  const { call } = place
  const settle = (id) => call("/v1/holds/settle", { id, usage: { usd: 0 } })
  await call("/v1/holds", { id: "first", maxUsd: 0.5 })
  const large = call("/v1/holds", { maxUsd: 0.6 })
  await untilWaiting(place)
  for (let hold = 0; hold < 200; hold++) await settle((await call("/v1/holds", { maxUsd: 0.01 })).body.id)
  await settle("first")
  expect((await large).status).toBe(200)
})

test("lets an endless flow of small holds pass a program's waiting step, and not starve it", async (place) => {
  const { call, operator } = place
  const settle = (id) => call("/v1/holds/settle", { id, usage: { usd: 0 } })
  await call("/v1/holds", { id: "first", maxUsd: 0.5 })
  const endings = []
  void spend(operator, "a", 0.6, 0).then((ended) => endings.push(ended))
  await untilWaiting(place)
  let holds = 0
  const flow = async () => {
    while (endings.length === 0) {
      const { status, body } = await call("/v1/holds", { maxUsd: 0.1 })
      expect(status).toBe(200)
      await (++holds === 30 ? settle("first") : call("/health"))
      await settle(body.id)
    }
  }
  await Promise.all(Array.from({ length: 12 }, flow))
  expect(endings).toEqual(["ok"])
})

test("stays alive after an oversized hold, until little is left", async ({ call, operator }) => {
  await operator.setBudget("a", { modelCalls: 100 })
  const after = async (usd, hold) => {
    await call("/v1/usage", { entries: [{ usage: { usd } }] })
    return [(await call("/v1/holds", hold)).status, (await call("/v1/agents/alive?agent=a")).body.alive]
  }
  expect(await after(0.01, { maxUsd: 5 })).toEqual([402, true])
  expect(await after(0.8, { maxUsd: 0, modelCalls: 500 })).toEqual([402, true])
  expect(await after(0, { maxUsd: 0.2 })).toEqual([402, false])
})

test("says what a shadow budget would have stopped, in the answer and the receipt", async (place) => {
  const { call, admin, operator, store } = place
  const toShadow = { agent: "a", budget: { usd: 1, mode: "shadow" } }
  expect((await call("/v1/agents/register", toShadow)).status).toBe(403)
  expect((await admin("/v1/budgets/set", toShadow)).body.budget.mode).toBe("shadow")
  // These two would only have waited for each other.
  for (const id of ["one", "two"]) expect((await call("/v1/holds", { id, maxUsd: 0.9 })).body.shadow).toBeUndefined()
  for (const id of ["one", "two"]) expect((await call("/v1/holds/settle", { id })).body.overrun).toBeUndefined()

  const over = await call("/v1/holds", { id: "three", maxUsd: 0.5 })
  expect(over).toMatchObject({
    status: 200,
    body: { shadow: { error: "BudgetExceeded", details: { account: "a", max: 1, spent: 1.8, needed: 0.5 } } }
  })
  expect(await call("/v1/holds", { id: "three", maxUsd: 0.5 })).toEqual(over)
  expect((await operator.receipts({ type: "decision" })).filter(({ shadow }) => shadow)).toMatchObject([
    { id: over.body.receiptId, outcome: "allow", shadow: "block BudgetExceeded" }
  ])
  const metrics = (await admin("/metrics")).body
  for (const line of ['shadow{agent="a"} 1', 'over_shadow_budget{agent="a"} 1', 'exhausted{agent="a"} 0'])
    expect(metrics).toContain(`breakwater_agent_${line}`)

  const other = clientOf(store, await place.keyFor("agent", { agent: "b" }))
  const register = async (mode) => (await other("/v1/agents/register", { agent: "b", budget: { usd: 1, mode } })).status
  expect([await register("shadow"), await register("enforce"), await register("shadow")]).toEqual([200, 200, 403])
})

test("bills a usage as a step in the process is billed", async ({ call, operator }) => {
  const worst = { model: "gpt-4o", maxUsd: 0.1 }
  const tokens = { maxInputTokens: 1000, maxOutputTokens: 0 }
  const booked = async (agent) => {
    const { spentUsd, unconfirmedUsd, tokens, modelCalls } = await operator.statusOf(agent)
    return { spentUsd, unconfirmedUsd, tokens, modelCalls }
  }
  const zero = { inputTokens: 0, outputTokens: 0 }
  for (const usage of [{ ...zero, usd: 0.01 }, { ...zero, model: "mystery" }, zero, { usd: 0 }, { usd: 0.02 }, {}]) {
    const { id } = (await call("/v1/holds", { ...worst, maxTokens: 1000 })).body
    await call("/v1/holds/settle", { id, usage })
    await operator.session({ agent: "b" }, ({ step }) => step(() => {}, { ...worst, ...tokens, usage: () => usage }))
    expect(await booked("a"), JSON.stringify(usage)).toEqual(await booked("b"))
  }
})

test("does a repeated request once", async ({ call, admin, operator }) => {
  const twice = async (send, ...sent) => (await Promise.all([send(...sent), send(...sent)])).map(({ status }) => status)
  expect(await twice(call, "/v1/holds", { id: "h", maxUsd: 0.5 })).toEqual([200, 200])
  expect((await call("/v1/holds", { id: "h", maxUsd: 0.4 })).status).toBe(409)
  expect(await twice(call, "/v1/holds/settle", { id: "h", usage: { usd: 0.25 } })).toEqual([200, 200])
  expect((await call("/v1/holds/settle", { id: "h", usage: { usd: 0 } })).body.costUsd).toBe(0.25)
  expect((await call("/v1/holds", { id: "h", maxUsd: 0.5 })).status).toBe(409)
  expect(await twice(call, "/v1/usage", { entries: [{ id: "u", usage: { usd: 0.125 } }] })).toEqual([200, 200])
  const once = { "idempotency-key": "k" }
  expect(await twice(admin, "/v1/budgets/adjust", { agent: "a", spentUsd: 0.5 }, once)).toEqual([200, 200])
  expect((await admin("/v1/budgets/reset", { agent: "a" }, once)).status).toBe(409)

  await call("/v1/holds/settle", { id: "late", outcome: "not-started" })
  expect((await call("/v1/holds", { id: "late", maxUsd: 0.1 })).status).toBe(409)
  expect(await operator.statusOf("a")).toMatchObject({ spentUsd: 0.875, heldUsd: 0 })
  expect(await operator.receipts({ type: "outcome" })).toHaveLength(2)
})

test("prices tokens, and charges the hold where it cannot", async ({ call, operator }) => {
  const costOf = async (usage, model?) => {
    const { id } = (await call("/v1/holds", { maxUsd: 0.2, model })).body
    return (await call("/v1/holds/settle", { id, usage })).body.costUsd
  }
  const tokens = { inputTokens: 4000, outputTokens: 1000 }
  expect([
    await costOf(tokens, "gpt-4o"),
    await costOf({ model: "home-made", ...tokens }),
    await costOf(undefined)
  ]).toEqual([0.02, 0.2, 0.2])
  expect(await operator.statusOf("a")).toMatchObject({
    spentUsd: 0.42,
    unconfirmedUsd: 0.4,
    tokens: 10_000,
    modelCalls: 2
  })
  const { entries } = (await call("/v1/usage", { entries: [{ usage: { usd: 0.1 } }, { usage: { usd: 1 } }] })).body
  expect(entries.map(({ stop }) => stop?.error)).toEqual([undefined, "BudgetExceeded"])
})

test("charges a hold that is not renewed, and corrects that when it is settled late", async ({
  call,
  operator,
  setTime
}) => {
  for (const id of ["kept", "left"]) await call("/v1/holds", { id, maxUsd: 0.4, leaseSeconds: 60 })
  await setTime(`${PRICE_DATE}T12:00:50Z`)
  await call("/v1/holds/renew", { id: "kept" })
  await setTime(`${PRICE_DATE}T12:01:10Z`)
  await operator.kill("a")
  expect(await operator.statusOf("a")).toMatchObject({ heldUsd: 0.4, unconfirmedUsd: 0.4 })
  expect((await call("/v1/holds", { maxUsd: 0 })).status).toBe(423)
  await call("/v1/holds/settle", { id: "kept", usage: { usd: 0.1 } })
  expect((await operator.statusOf("a")).kill.stop).toBe("unknown")
  await call("/v1/holds/settle", { id: "left", usage: { usd: 0.1 } })
  expect(await operator.statusOf("a")).toMatchObject({ spentUsd: 0.2, unconfirmedUsd: 0, kill: { stop: "confirmed" } })
})

test("does not say that a checked call ran, and binds its approval to its run", async ({ call, admin, operator }) => {
  const check = async (runId) => (await call("/v1/check", { tool: "bash", args: { command: RESET }, runId })).body
  await admin("/v1/approvals/approve", { id: (await check("1")).approvalId })
  expect([(await check("2")).outcome, (await check("1")).outcome]).toEqual(["ask", "allow"])
  expect(await operator.receipts({ type: "outcome" })).toMatchObject([{ outcome: "delegated" }])
})

test("answers HEAD as it does GET, and 404 for what it does not have", async ({ store, key, call }) => {
  const head = (path) => fetch(store + path, { method: "HEAD", headers: { authorization: `Bearer ${key}` } })
  const heads = await Promise.all(["/health", "/v1/me", "/v1/kills", "/v1/none"].map(head))
  expect(heads.map(({ status }) => status)).toEqual([200, 200, 200, 404])
  for (const path of ["/v1/receipts/chain?receipt=999", "/v1/receipts/proof?receipt=none"])
    expect(await call(path)).toMatchObject({ status: 404, body: { message: expect.stringContaining("no receipt") } })
})

test("has an OpenAPI document that a client can be made from", async ({ call, admin }) => {
  const document = (await call("/openapi.json")).body
  const { paths } = document
  expect(paths["/v1/agents/kill"].post).toMatchObject({
    operationId: "kill",
    parameters: [{ name: "Idempotency-Key" }]
  })
  expect(paths["/health"].get.responses).toHaveProperty("503")
  const typeOf = (name) => paths["/v1/receipts"].get.parameters.find((each) => each.name === name).schema.type
  expect(["agent", "limit", "stopped"].map(typeOf)).toEqual(["string", "integer", "boolean"])

  const ajv = new Ajv2020({ strict: false })
  for (const [path, body] of [
    ["/v1/holds", { maxUsd: 0.5 }],
    ["/v1/holds", { maxUsd: 5 }],
    ["/v1/check", { tool: "bash", args: { command: RESET } }],
    ["/v1/check", { tool: "bash", args: { command: "ls" } }],
    ["/v1/agents/status?agent=a"],
    ["/v1/approvals"],
    ["/v1/receipts/chain?receipt=999"],
    ["/v1/log"]
  ]) {
    const answer = await (body ? call : admin)(path, body)
    const { schema } =
      paths[path.split("?")[0]][body ? "post" : "get"].responses[answer.status].content["application/json"]
    ajv.validate(
      { ...schema, components: document.components },
      Array.isArray(answer.body) ? answer.body : { ...answer.body, later: 1 }
    )
    expect([path, ajv.errors]).toEqual([path, null])
  }
})

for (const headers of [{}, { "idempotency-key": "1" }])
  test(`releases the hold of a caller that hung up, with ${JSON.stringify(headers)}`, async (place) => {
    const { store, behind, key, call, operator } = place
    await call("/v1/me")
    const first = await begin(operator, "a", 0.6, 0)
    const hangUp = new AbortController()
    const request = { method: "POST", body: '{"maxUsd":0.5}', signal: hangUp.signal }
    const all = { "content-type": "application/json", authorization: `Bearer ${key}`, ...headers }
    const sent = fetch(`${store}/v1/holds`, { ...request, headers: all }).catch(() => {})
    await untilWaiting(place)
    // With the store locked, its next try is on its way when the caller leaves, and finds room.
    const lock = new DatabaseSync(behind, { timeout: 5000 })
    lock.exec(
      `BEGIN IMMEDIATE; UPDATE breakwater_accounts SET record = json_set(record, '$.budget.usd', 2) WHERE name = 'a'`
    )
    await setTimeout(400)
    hangUp.abort()
    await Promise.all([sent, setTimeout(100)])
    lock.exec("COMMIT")
    lock.close()
    await expect.poll(() => operator.receipts({ outcome: "not-started" })).toHaveLength(1)
    await first.finish()
    expect(await operator.statusOf("a")).toMatchObject({ heldUsd: 0, spentUsd: 0 })
    expect((await call("/v1/holds", request.body, headers)).status).toBe(200)
  })

test("checks a call, asks about it, and allows it once", async ({ call, admin, query }) => {
  const check = async (command, more = {}, headers = {}) =>
    (await call("/v1/check", { tool: "bash", args: { command }, ...more }, headers)).body
  expect([await check("ls"), await check(WIPE)]).toMatchObject([
    { outcome: "allow" },
    { outcome: "deny", challenge: expect.any(String) }
  ])
  expect(await check(RESET, { checkOnly: true })).toEqual(
    expect.not.objectContaining({ approvalId: expect.anything() })
  )
  const { approvalId: id } = await check(`${RESET} canary`)
  await admin("/v1/approvals/approve", { id }, { "idempotency-key": "1" })
  expect(JSON.stringify(await query("SELECT * FROM breakwater_items"))).not.toContain("canary")
  const use = async (attempt) => (await check(`${RESET} canary`, {}, { "idempotency-key": attempt })).outcome
  expect([await use("first"), await use("first"), await use("second")]).toEqual(["allow", "allow", "ask"])
})

test("pushes a kill", async ({ store, key, operator }) => {
  const { body } = await fetch(`${store}/v1/kills`, { headers: { authorization: `Bearer ${key}` } })
  await operator.kill("other")
  await operator.kill("a", "enough")
  let heard = ""
  for await (const text of body.pipeThrough(new TextDecoderStream())) if ((heard += text).includes("enough")) break
  expect(heard).toMatch(/^(?!.*other).*"killed":\[\{"agent":"a","reason":"enough"\}\]/s)
})

test("goes on for the others while one account's record is damaged", async ({ admin, operator, query }) => {
  await operator.register("damaged")
  await query("UPDATE breakwater_accounts SET record = '{}' WHERE name = 'damaged'")
  const answers = await Promise.all(
    ["a", "a", "damaged", "a", "b"].map((agent) => admin("/v1/holds", { agent, maxUsd: 0.1 }))
  )
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 503, 200, 200])
})

it("runs the manual's curl commands as they are written", async () => {
  const { store, keyFor } = await emptyGateway()
  const [, script] = /## From other languages.*?```sh\n(.*?)```/s.exec(readFileSync("docs/gateway.md", "utf8"))
  const env = {
    PATH: process.env.PATH,
    BREAKWATER_STORE: store,
    BREAKWATER_API_KEY: await keyFor("agent", { agent: "researcher" })
  }
  const { stdout } = await promisify(execFile)("bash", ["-ec", script], { env })
  const promised = [...script.matchAll(/^# (\{.*)/gm)].flatMap(([, answer]) => answer.split("…"))
  expect(promised.length).toBeGreaterThan(3)
  for (const part of promised) expect(stdout).toContain(part)
})

test("counts a large fleet for the metrics and the feed, and names only some of it", async (place) => {
  const { store, apiKey, key, operator, call, open, behind } = place
  const direct = open({ store: behind, apiKey: undefined })
  await registerMany(direct, 1100)
  await Promise.all([operator.kill("customer:2099"), spend(operator, "customer:2098", 1)])
  const get = (path, secret) => fetch(store + path, { headers: { authorization: `Bearer ${secret}` } })
  const metrics = await (await get("/metrics", apiKey)).text()
  expect(metrics.match(/^breakwater_agent_spent_usd/gm)).toHaveLength(1000)
  expect(metrics.split("\n")).toEqual(
    expect.arrayContaining([
      "breakwater_accounts 1101",
      "breakwater_accounts_killed 1",
      'breakwater_agent_spent_usd{agent="customer:2098"} 1'
    ])
  )

  const firstEvent = async (secret) => {
    let text = ""
    for await (const chunk of (await get("/v1/live", secret)).body.pipeThrough(new TextDecoderStream()))
      if ((text += chunk).includes("\n\n")) return JSON.parse(/^data:(.*)/m.exec(text)[1])
  }
  const [ofAdmin, ofAgent] = [await firstEvent(apiKey), await firstEvent(key)]
  expect([ofAdmin.agents.length, ofAdmin.overview]).toEqual([
    100,
    { accounts: 1101, running: 0, killed: 1, exhausted: 0 }
  ])
  expect([ofAgent.agents, ofAgent.overview]).toMatchObject([[{ agent: "a" }], null])
  expect((await call("/v1/agents/page?sort=spent&limit=5")).body).toMatchObject({
    agents: [{ agent: "a" }],
    next: null
  })
})
