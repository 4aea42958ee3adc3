import { readFileSync } from "node:fs"
import { request } from "node:http"
import { stopOf } from "breakwater/promise"
import { expect, it } from "vitest"
import { run } from "../support/command.ts"
import { logging, recorder, RESET } from "../support/firewall.ts"
import { clientOf, emptyGateway, keyOn } from "../support/gateway.ts"
import { tally } from "../support/kernel.ts"
import { outcome } from "../support/shield.ts"
import { spend } from "../support/steps.ts"

const [AGENT, APPROVER, ADMIN] = ["agent", "approver", "admin"]
const [anyone, spenders, people, admins] = [[AGENT, APPROVER, ADMIN], [AGENT, ADMIN], [APPROVER, ADMIN], [ADMIN]]

const decision = (agent) => ({ type: "decision", id: crypto.randomUUID(), agent, outcome: "deny" })

/** Written out apart from the gateway's own table. Each request is about one agent, where it names any. */
const everyRoute = (agent) => [
  [anyone, "/v1/me"],
  [anyone, "/openapi.json"],
  [people, "/metrics"],
  [anyone, "/v1/live"],
  [anyone, "/v1/kills"],
  [spenders, "/v1/check", { agent, tool: "bash", args: "ls" }],
  [spenders, "/v1/verdicts", { agent, tool: "bash", args: "ls" }],
  [spenders, "/v1/histories/read", { agent, id: "run" }],
  [spenders, "/v1/histories/replace", { agent, id: "run", revision: 0, next: { revision: 1, tallies: [] } }],
  [spenders, "/v1/holds", { agent, id: "h", maxUsd: 0.1 }],
  [spenders, "/v1/holds/renew", { lease: "h", accounts: [agent] }],
  [spenders, "/v1/holds/settle", { id: "h" }],
  [spenders, "/v1/accounts", { accounts: [agent] }],
  [spenders, "/v1/usage", { entries: [{ agent, usage: { usd: 0.1 } }] }],
  [spenders, "/v1/events", { id: "e", events: [] }],
  [spenders, "/v1/decisions", { receipts: [decision(agent)] }],
  [anyone, "/v1/agents"],
  [anyone, "/v1/agents/page"],
  [anyone, `/v1/agents/status?agent=${agent}`],
  [anyone, `/v1/agents/alive?agent=${agent}`],
  [spenders, "/v1/agents/register", { agent, budget: { usd: 5 } }],
  [admins, "/v1/budgets/set", { agent, budget: { usd: 5 } }],
  [people, "/v1/budgets/defaults"],
  [admins, "/v1/budgets/defaults/set", { pattern: "c:*", budget: { usd: 5 } }],
  [admins, "/v1/budgets/defaults/remove", { pattern: "c:*" }],
  [admins, "/v1/agents/remove", { agent: "nobody" }, 404],
  [admins, "/v1/budgets/restore", { agent }],
  [admins, "/v1/budgets/reset", { agent }],
  [admins, "/v1/budgets/adjust", { agent, limitUsd: 1 }],
  [anyone, `/v1/report?account=${agent}`],
  [people, "/v1/report/csv?by=agent"],
  [people, "/v1/report/summary?by=agent"],
  [people, "/v1/spend?hours=1"],
  [people, "/v1/spend/rates", {}],
  [people, "/v1/spend/agents"],
  [people, "/v1/receipts/stops"],
  [people, "/v1/receipts/timeline?receipt=0"],
  [anyone, "/v1/approvals"],
  [people, "/v1/approvals/status?id=abc", undefined, 404],
  [people, "/v1/approvals/approve", { id: "abc" }, 409],
  [people, "/v1/approvals/reject", { id: "abc" }, 409],
  [
    spenders,
    "/v1/approvals/claim",
    { agent, tool: "t", args: 1, rule: "r", reason: "", binding: "b", receipt: decision(agent) }
  ],
  [spenders, "/v1/approvals/pending", { ids: [] }],
  [spenders, "/v1/approvals/give-back", { id: "abc", agent, ticket: "t" }],
  [spenders, "/v1/approvals/withdraw", { id: "abc", agent }],
  [anyone, `/v1/receipts?agent=${agent}`],
  [anyone, "/v1/receipts/chain?receipt=0"],
  [anyone, "/v1/receipts/proof?receipt=0"],
  [anyone, "/v1/log"],
  [people, "/v1/log/leaves?from=0&to=1"],
  [anyone, "/v1/log/consistency?earlier=1&size=2"],
  [admins, "/v1/log/prune", { beforeMillis: 0 }],
  [admins, "/v1/log/rotate", {}],
  [spenders, "/v1/agents/kill", { agent }],
  [admins, "/v1/agents/revive", { agent }],
  [admins, "/v1/agents/kill-all", {}],
  [admins, "/v1/agents/revive-all", {}]
]

it.each([AGENT, APPROVER, ADMIN, "no key", "a made-up key"])(
  "answers every route as it should for %s",
  async (role) => {
    const { store, keyFor, open, apiKey } = await emptyGateway()
    await open().register("a", { usd: 5 })
    const isKnown = anyone.includes(role)
    const key = isKnown
      ? await keyFor(role, role === AGENT ? { agent: "a" } : {})
      : role !== "no key" && `bw_${"0".repeat(73)}`
    const call = clientOf(store, key)
    for (const [roles, path, body, status = 200] of everyRoute("a")) {
      const expected = roles.includes(role) ? status : isKnown ? 403 : 401
      expect([path, (await call(path, body)).status]).toEqual([path, expected])
    }
    expect(await call("/health")).toEqual({ status: 200, body: { ok: true } })

    const { paths } = (await clientOf(store, apiKey)("/openapi.json")).body
    expect(Object.keys(paths).toSorted()).toEqual(
      ["/health", ...everyRoute("a").map(([, path]) => path.split("?")[0])].toSorted()
    )
  }
)

it("lets an agent's key neither touch nor see another agent", async () => {
  const { store, keyFor, open } = await emptyGateway()
  const operator = open()
  await operator.register("b", { usd: 5 })
  const [a, b] = [
    clientOf(store, await keyFor(AGENT, { agent: "a" })),
    clientOf(store, await keyFor(AGENT, { agent: "b" }))
  ]
  await b("/v1/holds", { id: "h", maxUsd: 1 })
  const { approvalId } = (await b("/v1/check", { tool: "bash", args: RESET })).body
  const before = await operator.status()

  for (const [, path, body] of everyRoute("b").filter(([, ...rest]) =>
    /"b"[,}\]]|=b"|receipt=/.test(JSON.stringify(rest).replace('"binding":"b"', ""))
  ))
    expect([path, (await a(path, body)).status]).toEqual([path, 403])
  expect((await a("/v1/holds", { accounts: ["b"], maxUsd: 1 })).status).toBe(403)
  for (const [path, body] of [
    ["/v1/holds/settle", { id: "h" }],
    ["/v1/holds/renew", { id: "h" }],
    ["/v1/holds", { enclosing: "h", maxUsd: 1 }]
  ])
    expect((await a(path, body)).status).toBe(404)
  await a("/v1/holds/settle", { id: "h", outcome: "not-started" })
  await a("/v1/approvals/withdraw", { id: approvalId, agent: "a" })

  const lists = [
    a("/v1/agents"),
    a("/v1/approvals"),
    a("/v1/report"),
    a("/v1/approvals/pending", { ids: [approvalId] })
  ]
  expect((await Promise.all(lists)).map(({ body }) => body)).toEqual([[], [], [], []])
  expect((await a("/v1/receipts")).body.map(({ agent }) => agent)).toEqual(["a"])
  expect([await operator.status(), (await operator.approvals()).length]).toEqual([before, 1])
})

it("lets an agent's key tighten its budget, and never loosen it or answer for itself", async () => {
  const { keyFor, open } = await emptyGateway()
  const warnings = []
  const apiKey = await keyFor(AGENT, { agent: "a", accounts: ["customer-*"] })
  const shield = open({ apiKey, agent: "a", layer: logging(warnings), approvals: { handler: () => true } })
  expect((await shield.register("a", { usd: 2, per: "day" })).budget.usd).toBe(2)
  for (const budget of [
    { usd: 3, per: "day" },
    { usd: 2, per: "hour" },
    { usd: 2, per: "day", timeZone: "Asia/Tokyo" },
    {}
  ])
    expect((await shield.register("a", budget)).budget).toMatchObject({ usd: 2, per: "day", timeZone: "UTC" })
  expect([warnings.length, (await shield.register("a", { usd: 1, per: "day" })).budget.usd]).toEqual([4, 1])
  await expect(shield.register("b", { usd: 1 })).rejects.toThrow("only its own agent")

  expect(await outcome(shield.tool("bash", expect.unreachable)(RESET))).toBe("StepBlocked ApprovalRequired")
  expect(await spend(shield, { accounts: ["team"] }, 0.1)).toBe("StepBlocked GuardUnavailable")
  expect(await spend(shield, "customer-1", 0.75)).toBe("ok")
  expect(await spend(shield, { accounts: ["customer-2"] }, 0.75)).toBe("StepBlocked BudgetExceeded")
})

it("makes a key, keeps only its hash, lists it and revokes it", { tags: "process" }, async () => {
  const { store, behind } = await emptyGateway()
  const cli = (...args) => run(["keys", ...args, "--store", behind])
  const made = await cli("create", "--role", "approver", "--name", "kim")
  expect(made).toEqual({ code: 0, stdout: expect.stringMatching(/^bw_\w{73}\n$/), stderr: "" })
  const [, id, secret] = made.stdout.trim().split("_")
  const call = clientOf(store, made.stdout.trim())
  expect((await call("/v1/me")).body).toEqual({ id, role: "approver", name: "kim" })
  const listed = (await cli("list", "--json")).stdout
  expect([listed, readFileSync(behind), readFileSync(`${behind}-wal`)].some((text) => text.includes(secret))).toBe(
    false
  )

  const stream = await fetch(`${store}/v1/live`, { headers: { authorization: `Bearer ${made.stdout.trim()}` } })
  expect((await cli("revoke", JSON.parse(listed)[0].id)).code).toBe(0)
  expect([(await call("/v1/me")).status, await stream.text()]).toEqual([401, expect.stringContaining("data:")])
  expect([(await cli("revoke", "nope")).code, (await cli("create", "--role", "agent")).code]).toEqual([3, 2])
})

it("keeps a key to its quota, with a tool call as one decision, until the window turns", async () => {
  const { store, behind, open, setTime } = await emptyGateway()
  await setTime("2027-01-01T12:00:00Z")
  const apiKey = await keyOn(behind, AGENT, "--agent", "a", "--quota", "10", "--per", "day")
  const shield = open({ apiKey, agent: "a" })
  for (let call = 0; call < 4; call++) await shield.tool("bash", recorder())("ls")
  const endings = await Promise.all(Array.from({ length: 20 }, () => spend(shield, "a", 0)))
  expect(tally(endings)).toEqual({ ok: 6, "StepBlocked QuotaExceeded": 14 })
  expect((await shield.tool("bash", recorder())("ls").catch(stopOf)).message).toContain("Wait until 2027-01-02")
  expect(await clientOf(store, apiKey)("/v1/check", { tool: "bash" })).toMatchObject({
    status: 402,
    body: { error: "QuotaExceeded" }
  })
  await setTime("2027-01-02T00:00:00Z")
  expect(await spend(shield, "a", 0)).toBe("ok")
})

it("limits bodies and rates, and says what is wrong with a request", async () => {
  const { store, apiKey } = await emptyGateway({ serving: { requestsPerSecond: 10 } })
  const call = clientOf(store, apiKey)
  const messageFor = async (...sent) => (await call(...sent)).body.message
  expect(await messageFor("/v1/holds", { agent: "a", maxUSD: 1, maxUsd: 1 })).toContain("maxUSD")
  expect(await messageFor("/v1/holds", { agent: "a", maxUsd: -1 })).toContain("maxUsd")
  expect(await messageFor("/v1/holds", "{")).toContain("JSON")
  expect(await messageFor("/v1/holds", "{}", { "content-type": "text/plain" })).toContain("application/json")
  expect(await messageFor("/v1/report?since=soon")).toContain("since must be a date")
  expect((await call("/v1/nothing")).status).toBe(404)
  expect((await call("/v1/check", { agent: "a", tool: "t", args: "x".repeat(9 * 2 ** 20) })).status).toBe(413)
  const deep = await call("/v1/check", `{"agent":"a","tool":"t","args":${"[".repeat(50_000)}${"]".repeat(50_000)}}`)
  expect(deep.body).toMatchObject({ outcome: "ask", rule: "call.too-complex" })
  const statuses = await Promise.all(Array.from({ length: 60 }, async () => (await call("/v1/me")).status))
  expect(new Set(statuses)).toEqual(new Set([200, 429]))
})

it("refuses a foreign Host and a request from another site, whatever its key", async () => {
  const { store, apiKey } = await emptyGateway({ serving: { allowedHosts: ["Guard.example.test"] } })
  const send = (headers, path = "/v1/me") =>
    new Promise((resolve) =>
      request(store + path, { headers: { authorization: `Bearer ${apiKey}`, ...headers } }, (response) =>
        resolve(response.resume())
      ).end()
    )
  const statusesOf = (cases, path?) => Promise.all(cases.map(async (headers) => (await send(headers, path)).statusCode))

  const foreign = [
    { host: "evil.test" },
    { host: "127.0.0.1.evil.test" },
    { host: "10.0.0.1" },
    { origin: "https://evil.test" },
    { origin: "null" },
    { origin: "http://127.0.0.1:1" },
    { "sec-fetch-site": "cross-site" },
    { "sec-fetch-site": "same-site", "sec-fetch-mode": "no-cors" }
  ]
  for (const path of ["/v1/me", "/health", "/"]) expect(await statusesOf(foreign, path)).toEqual(foreign.map(() => 403))
  const own = [
    {},
    { host: "localhost:9" },
    { origin: store },
    { host: "guard.example.test", origin: "https://guard.example.test" }
  ]
  expect(await statusesOf(own)).toEqual(own.map(() => 200))

  const page = await send({ "sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate" }, "/")
  expect([page.statusCode, page.headers["content-security-policy"]]).toEqual([
    200,
    expect.stringMatching(/^default-src 'none'(?!.*unsafe)/)
  ])
})
