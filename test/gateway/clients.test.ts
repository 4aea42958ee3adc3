/** What a program and the command see of a gateway, on good days and bad. */
import { execFile, execFileSync, spawnSync } from "node:child_process"
import { join } from "node:path"
import { createShield, stopOf } from "breakwater/promise"
import { expect, it, onTestFinished, vi } from "vitest"
import { outliveLease } from "../services/durability.contract.ts"
import { run } from "../support/command.ts"
import { logging, policyFile, recorder, RESET, WIPE } from "../support/firewall.ts"
import { clientOf, emptyGateway, keyOn, startBalancer, startCommand } from "../support/gateway.ts"
import { tally } from "../support/kernel.ts"
import { auditOf, newPem } from "../support/log.ts"
import { seeded } from "../support/random.ts"
import { sendJson, serve } from "../support/server.ts"
import { outcome } from "../support/shield.ts"
import { begin, costing, spend } from "../support/steps.ts"
import { emptyPostgres, temporaryFolder } from "../support/stores.ts"

it("runs under the gateway's policy, which a program's own can only tighten", async () => {
  const policy = {
    version: 1,
    rules: [{ id: "no-mail", tool: "mail", outcome: "deny" }],
    exceptions: [{ rule: "git.reset-hard" }]
  }
  const { open, store, apiKey } = await emptyGateway({ policy })
  const call = (shield, tool, args?) => outcome(shield.tool(tool, recorder())(args))
  expect([await call(open(), "mail"), await call(open(), "bash", RESET)]).toEqual(["StepBlocked PolicyDenied", "ok"])
  const own = open({
    policy: {
      version: 1,
      rules: [
        { id: "mail", tool: "mail", outcome: "allow" },
        { id: "no-fax", tool: "fax", outcome: "deny" }
      ]
    }
  })
  expect([await call(own, "mail"), await call(own, "fax")]).toEqual([
    "StepBlocked PolicyDenied",
    "StepBlocked PolicyDenied"
  ])
  const input = JSON.stringify({ hook_event_name: "PreToolUse", tool_name: "mail", tool_input: {} })
  expect(
    (await run(["hook", "claude-code"], { BREAKWATER_STORE: store, BREAKWATER_API_KEY: apiKey }, { input })).stdout
  ).toContain('"deny"')
})

it.each([
  ["says nothing", () => {}],
  ["answers with a page", (response) => response.end("<h1>It works</h1>")],
  ["answers with other JSON", (response) => sendJson(response, { ok: true, outcome: "allow" })],
  ["redirects", (response) => response.writeHead(307, { location: "/elsewhere" }).end()],
  ["fails", (response) => sendJson(response, {}, 500)],
  ["hangs up", (response) => response.destroy()]
])("blocks steps and tools at a gateway that %s", async (_, answer) => {
  await using server = await serve((_request, response) => answer(response))
  await using shield = createShield({ store: server.url, apiKey: "key", storeTimeout: 200 })
  const endings = [await spend(shield, "a", 1), await outcome(shield.tool("bash", expect.unreachable)("ls"))]
  expect(endings).toEqual(["StepBlocked GuardUnavailable", "StepBlocked GuardUnavailable"])
})

it("says what is wrong with a key or an address, and repeats no key", async () => {
  const { store } = await emptyGateway()
  const messageWith = async (apiKey) => {
    await using shield = createShield({ store, apiKey })
    return (await shield.session({ agent: "a" }, expect.unreachable).catch(stopOf)).message
  }
  expect(await messageWith(undefined)).toContain("needs a key in BREAKWATER_API_KEY")
  expect(await messageWith("bw_canary")).toMatch(/^(?!.*canary).*missing, unknown or revoked/)
  expect(() => createShield({ store: "http://guard.example.test" })).toThrow("needs https://")
  expect(() => createShield({ store: "https://ann:canary@guard.example.test" })).toThrow(
    /^(?!.*canary).*BREAKWATER_API_KEY/
  )
})

it("delivers a value and keeps its cost through an outage, and hears of a kill that fell in it", async () => {
  const { open, store } = await emptyGateway()
  const balancer = await startBalancer(store)
  const [shield, operator] = [open({ store: balancer.url, storeTimeout: 300 }), open()]
  const [finishing, running] = [await begin(shield, "a", 0.5, 0.1), await begin(shield, "b", 1)]
  balancer.isDown = true
  balancer.dropAll()
  expect([await finishing.finish(), await spend(shield, "a", 1)]).toEqual(["ok", "StepBlocked GuardUnavailable"])
  await operator.kill("b")
  await operator.revive("b")
  balancer.isDown = false
  expect(await running.ended).toBe("StepInterrupted Killed")
  await running.finish()
  await expect.poll(operator.status).toMatchObject([
    { spentUsd: 0.1, heldUsd: 0 },
    { spentUsd: 1, running: 0 }
  ])
})

it.each([1, 2])("books each cost and uses each approval once, whichever answers are lost (seed %i)", async (seed) => {
  const { open, store } = await emptyGateway()
  const [balancer, random, ran] = [await startBalancer(store), seeded(seed), recorder()]
  const shield = open({ store: balancer.url, agent: "a", approvals: { handler: () => true } })
  balancer.lose = (request) => request.startsWith("POST") && random.chance(0.3)
  await Promise.all([
    ...Array.from({ length: 20 }, () => spend(shield, "a", 2, 1)),
    ...[1, 2, 3].flatMap((n) => [
      outcome(shield.recordSpend("a", { usd: 1 })),
      shield.tool("bash", ran)(`${RESET} ${n}`),
      outcome(shield.tool("bash", ran)(WIPE))
    ])
  ])
  await shield.adjust("a", { spentUsd: 0.5 })
  await shield.close()
  expect([await open().status(), ran.calls.length]).toMatchObject([[{ spentUsd: 23.5, heldUsd: 0, running: 0 }], 3])
  const receipts = await open().receipts({ limit: 1000 })
  expect(tally(receipts.map(({ outcome, type }) => outcome ?? type))).toEqual({
    allow: 23,
    completed: 23,
    recorded: 3,
    ask: 3,
    approved: 3,
    deny: 3,
    budget: 1
  })
})

it("gives back a hold whose answer never came", async () => {
  const { open, store } = await emptyGateway()
  const balancer = await startBalancer(store)
  balancer.lose = (request) => request === "POST /v1/holds"
  expect(await spend(open({ store: balancer.url, storeTimeout: 300 }), "a", 1)).toBe("StepBlocked GuardUnavailable")
  await expect.poll(() => open().receipts()).toMatchObject([{ outcome: "not-started" }, { outcome: "allow" }])
  expect(await open().statusOf("a")).toMatchObject({ spentUsd: 0, heldUsd: 0 })
})

it("renews its holds, and has them charged once it is gone", async () => {
  const { open, ...place } = await emptyGateway()
  const balancer = await startBalancer(place.store)
  const shield = open({ store: balancer.url, lease: "1 second", layer: logging([]) })
  const long = await outliveLease(place, () => begin(shield, "a", 0.5, 0.1))
  const operator = open()
  expect(await operator.statusOf("a")).toMatchObject({ heldUsd: 0.5, unconfirmedUsd: 0 })
  balancer.isDown = true
  balancer.dropAll()
  // A renewal may still be on its way, so time keeps passing.
  let minutes = 0
  const aMinuteLater = () => place.setTime(new Date(Date.UTC(2027, 0, 1, 0, ++minutes)).toISOString())
  await expect
    .poll(() => aMinuteLater().then(() => operator.statusOf("a")))
    .toMatchObject({ heldUsd: 0, unconfirmedUsd: 0.5 })
  balancer.isDown = false
  await long.finish()
  await expect.poll(() => operator.statusOf("a")).toMatchObject({ spentUsd: 0.1, unconfirmedUsd: 0 })
})

it("sends events every 5 seconds and at exit, within a bound, and again after an outage", async () => {
  const { open, store, apiKey } = await emptyGateway()
  const figure = async (name) =>
    Number(
      (await clientOf(store, apiKey)("/metrics")).body
        .split("\n")
        .find((line) => line.startsWith(name))
        ?.split(" ")[1] ?? 0
    )
  const completed = () => figure('breakwater_steps_total{state="completed"}')
  const program = `import { createShield } from "breakwater/promise"; await createShield().session({ agent: "a" }, (session) => session.step(() => {}))`
  await new Promise((resolve) =>
    execFile(
      process.execPath,
      ["--input-type=module", "-e", program],
      { env: { BREAKWATER_STORE: store, BREAKWATER_API_KEY: apiKey } },
      resolve
    )
  )
  expect([await completed(), await figure('breakwater_agent_spent_usd{agent="a"}')]).toEqual([1, 0])

  const balancer = await startBalancer(store)
  const timers = vi.spyOn(globalThis, "setTimeout")
  onTestFinished(() => timers.mockRestore())
  const shield = open({ store: balancer.url })
  await shield.session({}, async (session) => {
    for (let step = 0; step < 6000; step++) await session.step(() => {})
  })
  const fiveSecondsPass = () => timers.mock.calls.findLast(([, millis]) => millis === 5000)[0]()
  let lost = 0
  balancer.lose = () => ++lost === 1
  fiveSecondsPass()
  await expect.poll(() => lost).toBe(1)
  await expect.poll(() => (fiveSecondsPass(), completed())).toBe(1 + 4999)
  expect(await figure("breakwater_events_dropped_total")).toBe(2002)
})

it("serves with no set-up, and the commands work through it", { tags: ["process", "smoke"] }, async () => {
  const XDG_STATE_HOME = temporaryFolder()
  const { child, ended, ...printed } = await startCommand(["serve", "--port", "0"], { XDG_STATE_HOME })
  expect(JSON.stringify(printed)).not.toContain("bw_")
  const { url } = printed
  const apiKey = await keyOn(printed.store, "admin", "--name", "ann")
  const { cli, verified } = auditOf(url, { BREAKWATER_API_KEY: apiKey })
  await using shield = createShield({ store: url, apiKey, agent: "a" })
  await cli("budget", "set", "a", "--usd", "2")
  await spend(shield, "a", 1)
  const { reason } = await shield.tool("bash", recorder())(RESET).catch(stopOf)
  expect((await cli("approvals")).stdout).toContain(RESET)
  expect([(await cli("approve", reason.approvalId)).code, (await cli("approve", reason.approvalId)).code]).toEqual([
    0, 3
  ])
  expect((await cli("kill", "a")).stdout).toBe('Killed "a". Confirmed stopped.\n')
  expect(await cli("kill", "b")).toMatchObject({ code: 3, stderr: expect.stringContaining("no agent named") })
  expect(await cli("budget", "adjust", "a", "--spent", "-5")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("only $1.00")
  })
  expect(JSON.parse((await cli("status", "--json")).stdout)).toMatchObject([{ state: "killed", spentUsd: 1 }])
  expect((await verified()).at(-1)).toMatchObject({ type: "kill", by: expect.stringContaining("ann") })
  expect((await run(["serve", "--port", new URL(url).port], { XDG_STATE_HOME })).stderr).toContain("is in use")
  await shield.close()
  child.kill("SIGINT")
  expect(await ended).toEqual([130, null])
})

it.skipIf(spawnSync("openssl", ["version"]).error)(
  "serves TLS, which a client verifies, and no plain HTTP beyond loopback",
  { tags: "process" },
  async () => {
    const [cert, key, store] = ["cert.pem", "key.pem", "fleet.db"].map((name) => join(temporaryFolder(), name))
    const flags = "req -x509 -newkey ed25519 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(
      " "
    )
    execFileSync("openssl", [...flags, "-out", cert, "-keyout", key], { stdio: "ignore" })
    const { url } = await startCommand(["serve", "--store", store, "--port", "0", "--tls-cert", cert, "--tls-key", key])
    const env = { BREAKWATER_STORE: url, BREAKWATER_API_KEY: await keyOn(store, "admin") }
    expect((await run(["status"], { ...env, BREAKWATER_CA: cert })).code).toBe(0)
    const untrusted = await run(["status"], { ...env, NODE_TLS_REJECT_UNAUTHORIZED: "0" })
    expect(untrusted).toMatchObject({ code: 4, stderr: expect.stringContaining("not trusted") })
    expect(await run(["status"], { ...env, BREAKWATER_CA: policyFile("nonsense") })).toMatchObject({ code: 2 })
    expect(await run(["serve", "--store", store, "--host", "0.0.0.0"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--behind-proxy")
    })
  }
)

it.each([1, 2])(
  "keeps the cap, the spend and the receipts when one of two gateways is killed (seed %i)",
  { tags: "postgres" },
  async (seed) => {
    const { store } = await emptyPostgres()
    const [env, random] = [{ BREAKWATER_SIGNING_KEY: newPem() }, seeded(seed)]
    const gateways = await Promise.all([1, 2].map(() => startCommand(["serve", "--store", store, "--port", "0"], env)))
    const { url } = await startBalancer(...gateways.map((gateway) => gateway.url))
    const apiKey = (
      await run(["keys", "create", "--store", store, "--role", "agent", "--agent", "racer"], env)
    ).stdout.trim()
    const [served, killAt] = [[], random.int(50, 400)]

    const spendAll = async (session) => {
      while (true) {
        const name = crypto.randomUUID()
        const work = async () => void (served.push(name) === killAt && gateways[0].child.kill("SIGKILL"))
        const ended = await outcome(session.step(work, costing(0.01, 0.002, { name })))
        if (ended !== "ok") return ended
      }
    }
    const program = async () => {
      await using shield = createShield({ store: url, apiKey, storeTimeout: "30 seconds" })
      await shield.register("racer", { usd: 1 })
      return await shield.session({ agent: "racer" }, (session) =>
        Promise.all(Array.from({ length: 10 }, () => spendAll(session)))
      )
    }
    expect(new Set((await Promise.all([program(), program(), program(), program()])).flat())).toEqual(
      new Set(["StepBlocked BudgetExceeded"])
    )
    expect([served.length, await gateways[0].ended]).toEqual([496, [null, "SIGKILL"]])

    const { cli, verified } = auditOf(store, env)
    expect(JSON.parse((await cli("status", "--json")).stdout)).toMatchObject([
      { spentUsd: 0.992, heldUsd: 0, unconfirmedUsd: 0 }
    ])
    const receipts = await verified()
    const allowed = receipts.filter((receipt) => receipt.outcome === "allow")
    expect(allowed.map(({ name }) => name).toSorted()).toEqual(served.toSorted())
    const completed = receipts.filter((receipt) => receipt.outcome === "completed")
    expect(completed.map(({ follows }) => follows[0]).toSorted()).toEqual(allowed.map(({ id }) => id).toSorted())
  }
)
