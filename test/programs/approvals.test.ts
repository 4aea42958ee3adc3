import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { it } from "@effect/vitest"
import { Breakwater, Fleet, Guard } from "breakwater"
import { createShield, stopOf } from "breakwater/promise"
import { Effect } from "effect"
import { expect } from "vitest"
import { policyFile, recorder, RESET, shieldWith } from "../support/firewall.ts"
import { during, ending } from "../support/kernel.ts"
import { serve } from "../support/server.ts"
import { outcome } from "../support/shield.ts"
import { begin } from "../support/steps.ts"
import { emptySqlite, temporaryFolder } from "../support/stores.ts"

const rules = (outcome, more = "") =>
  `version: 1\nrules:\n  - { id: refunds, tool: refund, outcome: ${outcome} }\n${more}`
const OTHER_RULE = "  - { id: other, tool: other, outcome: deny }\n"

it("says how to set approvals up where no agent is named, and touches no disk even with a handler", async () => {
  const store = join(temporaryFolder(), "fleet.db")
  await using plain = createShield({ store })
  const { reason } = await plain.tool("bash", recorder())(RESET).catch(stopOf)
  expect([reason.approvalId, reason.message]).toEqual([undefined, expect.stringMatching(/name an agent.*handler/)])
  await using handled = createShield({ store, approvals: { handler: () => true } })
  expect([await handled.tool("bash", recorder())(RESET), existsSync(store)]).toEqual(["done", false])
})

it("binds an approval to the policy's rules, and not to its comments", async () => {
  const path = policyFile(rules("ask"))
  const shield = shieldWith(path, { agent: "a" })
  const refund = shield.tool("refund", recorder())
  const after = async (text) => {
    writeFileSync(path, rules("ask"))
    await shield.approve((await refund(text).catch(stopOf)).reason.approvalId)
    writeFileSync(path, text)
    return outcome(refund(text))
  }
  expect(await after(rules("ask", "# A comment\n"))).toBe("ok")
  expect(await after(rules("ask", OTHER_RULE))).toBe("StepBlocked ApprovalRequired")
  expect(await after(rules("deny"))).toBe("StepBlocked PolicyDenied")
})

it("faces the policy again after a wait for a person, and after a wait for money", async () => {
  const path = policyFile(rules("ask"))
  let meanwhile = () => writeFileSync(path, rules("deny"))
  const shield = shieldWith(path, { agent: "a", approvals: { handler: () => (meanwhile(), true) } })
  const refund = shield.tool("refund", expect.unreachable, { maxUsd: 1 })
  expect(await outcome(refund(1))).toBe("StepBlocked PolicyDenied")

  writeFileSync(path, rules("ask"))
  meanwhile = () => {}
  await shield.register("a", { usd: 1 })
  const holder = await begin(shield, "a", 1, 0)
  const queued = outcome(refund(2))
  await expect.poll(() => shield.receipts({ outcome: "approved" })).toHaveLength(2)
  writeFileSync(path, rules("ask", OTHER_RULE))
  await holder.finish()
  expect(await queued).toBe("StepBlocked ApprovalRequired")
  expect(await shield.receipts({ limit: 2 })).toMatchObject([
    { outcome: "ask" },
    { outcome: "not-started", costUsd: 0 }
  ])
})

it(
  "refuses to ask about more than a person can be shown, or for an agent with too many requests",
  { tags: "stress" },
  async () => {
    const shield = shieldWith(policyFile(rules("ask")), { agent: "a" })
    const refund = shield.tool("refund", expect.unreachable)
    expect((await refund("x".repeat(2 ** 20)).catch(stopOf)).message).toContain("too large to show")
    const stops = await Promise.all(Array.from({ length: 1001 }, (_, usd) => refund(usd).catch(stopOf)))
    expect(stops.filter(({ reason }) => !reason.approvalId).map(({ message }) => message)).toEqual([
      expect.stringContaining("already has 1000 open requests")
    ])
  }
)

it("shows all of a large object that a class made", async () => {
  class Batch {
    ids = Array.from({ length: 6000 }, (_, id) => id)
  }
  const shield = shieldWith(policyFile(rules("ask")), { agent: "a" })
  await outcome(shield.tool("refund", expect.unreachable)(new Batch()))
  expect((await shield.approvals())[0].args[0].$Batch.ids).toHaveLength(6000)
})

it("ends a wait as soon as its session's body has, and leaves the request for the next try", async () => {
  const shield = shieldWith(policyFile(rules("ask")), { agent: "a", approvals: { wait: true } })
  const refund = shield.tool("refund", recorder())
  const batch = outcome(shield.session({}, () => Promise.all([refund(1), refund(2)])))
  await expect.poll(shield.approvals).toHaveLength(2)
  const [first, second] = await shield.approvals()
  await shield.reject(first.id)
  expect(await batch).toBe("StepBlocked ApprovalRejected")
  await shield.approve(second.id)
  expect(await refund(...second.args)).toBe("done")
})

it("posts each request once, without its arguments", async () => {
  const posted = []
  await using server = await serve(({ body }, response) => (posted.push(body), response.end()))
  const shield = (await emptySqlite()).open({ agent: "a", webhook: server.url })
  const call = () => shield.tool("bash", recorder())(`${RESET} canary`).catch(stopOf)
  const [{ reason }] = [await call(), await call()]
  await shield.close()
  expect(posted.map((body) => JSON.parse(body))).toMatchObject([
    { type: "approval", id: reason.approvalId, tool: "bash" }
  ])
  expect(posted[0]).not.toContain("canary")
})

it.effect("waits on the test clock in Effect, and withdraws the request of a caller who leaves", () =>
  Effect.gen(function* () {
    const call = Guard.session(Guard.tool("bash", () => Effect.void)(RESET), { agent: "a" })
    expect(yield* during("10 minutes", ending(call))).toBe("StepBlocked ApprovalExpired")
    expect(yield* during("1 minute", ending(Effect.timeout(call, "1 minute")))).toBe("TimeoutError")
    expect(yield* Fleet.receipts({ type: "approval" })).toMatchObject([
      { outcome: "withdrawn" },
      { outcome: "expired" }
    ])
  }).pipe(Effect.provide(Breakwater.layerMemoryWith({ approvals: { wait: true, expiresIn: "10 minutes" } })))
)
