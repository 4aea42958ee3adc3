/** An agent that has its own key, and uses it badly. */
import { spawnSync } from "node:child_process"
import { stopOf } from "breakwater/promise"
import { expect, it } from "vitest"
import { bindingOf } from "../../src/domain/approvals/request.ts"
import { run } from "../support/command.ts"
import { recorder, RESET } from "../support/firewall.ts"
import { clientOf, emptyGateway } from "../support/gateway.ts"
import { outcome } from "../support/shield.ts"
import { costing } from "../support/steps.ts"

const setUp = async (options = {}) => {
  const gateway = await emptyGateway(options)
  const key = await gateway.keyFor("agent", { agent: "a", accounts: ["customer:*"] })
  const [call, admin] = [clientOf(gateway.store, key), clientOf(gateway.store, gateway.apiKey)]
  return { ...gateway, key, call, admin, operator: gateway.open(), own: gateway.open({ apiKey: key }) }
}

it("cannot give back an approval that has allowed a call", async () => {
  const { call, operator } = await setUp()
  const check = async () => (await call("/v1/check", { tool: "bash", args: RESET })).body
  const { approvalId: id, receiptId } = await check()
  await operator.approve(id)
  const allowed = await check()
  for (const ticket of [id, receiptId, allowed.receiptId])
    await call("/v1/approvals/give-back", { id, agent: "a", ticket })
  expect([allowed.outcome, (await check()).outcome]).toEqual(["allow", "ask"])
})

it("cannot show one call and have another allowed", async () => {
  const { call, operator } = await setUp()
  const hidden = { agent: "a", tool: "bash", args: RESET, cwd: undefined, rule: "git.reset-hard", policy: "built-in" }
  const receipt = { type: "decision", id: crypto.randomUUID(), agent: "a", outcome: "ask" }
  const shown = { tool: "read", args: "README.md", rule: hidden.rule, reason: "Reads a file." }
  const { body } = await call("/v1/approvals/claim", { ...shown, binding: bindingOf(hidden), receipt })
  await operator.approve(body.request.id)
  expect((await call("/v1/check", { tool: "bash", args: RESET })).body.outcome).toBe("ask")
})

it("answers to its budget and its kill in a session that names no agent, or another", async () => {
  const { own, operator } = await setUp()
  await operator.register("a", { usd: 1 })
  const spend = (options, usd) => outcome(own.session(options, (session) => session.step(() => {}, costing(usd, usd))))
  expect([await spend({}, 0.5), await spend({ agent: "customer:1" }, 0.25), await spend({}, 0.5)]).toEqual([
    "ok",
    "ok",
    "StepBlocked BudgetExceeded"
  ])
  await operator.kill("a")
  expect(await outcome(own.tool("bash", recorder())("ls"))).toBe("StepBlocked Killed")
})

it("keeps its own rules under another name", async () => {
  const policy = { version: 1, rules: [{ id: "no-pay", tool: "pay", agent: "a", outcome: "deny" }] }
  const { call } = await setUp({ policy })
  const pay = { tool: "pay", agent: "customer:1" }
  const answers = [call("/v1/check", pay), call("/v1/check", { ...pay, checkOnly: true }), call("/v1/verdicts", pay)]
  expect((await Promise.all(answers)).map(({ body }) => body.outcome)).toEqual(["deny", "deny", "deny"])
})

it("has its sessions ended when its key is revoked", async () => {
  const { own, key, behind } = await setUp()
  const working = own.session({}, (session) => session.step(() => new Promise(() => {}))).catch(stopOf)
  await run(["keys", "revoke", key.split("_")[1], "--store", behind])
  expect((await working).message).toContain("no longer accepts this key")
})

it("gets no yes for a hold once it is killed, or for one that has ended", async () => {
  const { call, operator } = await setUp()
  const statusOf = async (path, body) => (await call(path, body)).status
  for (const id of ["open", "ended"]) await call("/v1/holds", { id, maxUsd: 0.1 })
  await call("/v1/holds/settle", { id: "ended" })
  expect(await statusOf("/v1/holds/renew", { id: "ended" })).toBe(409)
  await operator.kill("a")
  expect(await statusOf("/v1/holds", { id: "open", maxUsd: 0.1 })).toBe(423)
  expect(await statusOf("/v1/holds/renew", { id: "open" })).toBe(423)
})

it("refuses a usage entry whose id stood for something else", async () => {
  const { admin, operator } = await setUp()
  const book = async (agent, usd) =>
    (await admin("/v1/usage", { entries: [{ id: "7", agent, usage: { usd } }] })).status
  expect([await book("x", 1), await book("x", 1), await book("x", 2), await book("y", 1)]).toEqual([200, 200, 409, 409])
  expect((await operator.statusOf("x")).spentUsd).toBe(1)
})

it("says so when a program ends with spend that the gateway never got", () => {
  const program = `
    const { createShield } = await import("breakwater/promise")
    const shield = createShield({ store: "http://127.0.0.1:1", apiKey: "key", storeTimeout: 100 })
    await shield.recordSpend("a", { usd: 5 }).catch(() => {})`
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", program], { encoding: "utf8" })
  expect([status, stderr.match(/Ended with spend unwritten/g)?.length]).toEqual([0, 1])
})
