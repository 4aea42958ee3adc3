import { isBlock, stopOf } from "breakwater/promise"
import { expect, it } from "vitest"
import { recorder, RESET } from "../support/firewall.ts"
import { tally } from "../support/kernel.ts"
import { gate, outcome } from "../support/shield.ts"
import { begin } from "../support/steps.ts"

const asking = { version: 1, rules: [{ id: "refunds", tool: "refund*", outcome: "ask" }] }

const reasonOf = (call) => call.then(expect.unreachable, (error) => stopOf(error).reason)

/** What approvals must do on every store. On one that can be shared, each shield stands for a process. */
export const approvalsContract = (emptyStore) => {
  const test = (name, options, body) =>
    it(name, async () => {
      const { store, open: openAny, setTime } = await emptyStore({ policy: asking })
      await setTime("2027-01-01T12:00:00Z")
      const open = (more = {}) => openAny({ agent: "a", policy: asking, ...options, ...more })
      const shield = open()
      const another = () => (store === "memory" ? shield : open())
      const [operator, ran] = [another(), recorder()]
      const waiting = async (count = 1) => {
        await expect.poll(operator.approvals, { timeout: 10_000, interval: 10 }).toHaveLength(count)
        return operator.approvals()
      }
      await body({ shield, operator, another, waiting, setTime, ran, refund: shield.tool("refund", ran) })
    })

  test("blocks at once, and lets the same call through once after a restart", {}, async (given) => {
    const { refund, operator, another, ran } = given
    const first = await reasonOf(refund({ to: "ann", usd: 5 }))
    expect(first).toMatchObject({ _tag: "ApprovalRequired", rule: "refunds" })
    expect(first.message).toContain(first.approvalId)
    expect(first.challenge).not.toMatch(/breakwater approve|approve\(/)
    expect((await reasonOf(refund({ usd: 5, to: "ann" }))).approvalId).toBe(first.approvalId)
    expect(await operator.approvals()).toMatchObject([
      {
        id: first.approvalId,
        agent: "a",
        tool: "refund",
        args: { to: "ann", usd: 5 },
        expiresAt: "2027-01-01T13:00:00.000Z"
      }
    ])

    await operator.approve(first.approvalId, { by: "kim" })
    expect(await operator.approvals()).toEqual([])
    expect(await another().tool("refund", ran)({ to: "ann", usd: 5 })).toBe("done")
    expect((await reasonOf(refund({ to: "ann", usd: 5 }))).approvalId).not.toBe(first.approvalId)
    expect(ran.calls).toHaveLength(1)
    await expect(operator.reject(first.approvalId)).rejects.toMatchObject({ _tag: "NotPending", state: "used" })
    await expect(operator.approve("nonsense\0")).rejects.toMatchObject({ state: "unknown" })

    const [allowed] = await operator.receipts({ outcome: "allow" })
    const [approval] = await operator.receipts({ type: "approval" })
    expect([allowed.follows, approval.follows]).toEqual([[approval.id], [first.receiptId]])
    expect(allowed.approvalId).toBe(first.approvalId)
  })

  test("binds an approval to the agent, the tool and every argument", {}, async ({ shield, refund, operator, ran }) => {
    class Money {
      usd
      constructor(usd) {
        this.usd = usd
      }
    }
    const call = [{ on: new Date(1), ids: new Set([1n]), raw: Buffer.from("a") }, new Money(5)]
    await operator.approve((await reasonOf(refund(...call))).approvalId)
    const others = [
      () => refund(call[0], new Money(5000)),
      () => refund({ ...call[0], on: new Date(2) }, call[1]),
      () => refund({ ...call[0], ids: new Set([2n]) }, call[1]),
      () => refund({ ...call[0], raw: Buffer.from("b") }, call[1]),
      () => shield.tool("refund_all", ran)(...call),
      () => shield.tool("refund", ran, { cwd: "/elsewhere" })(...call),
      () => shield.session({ agent: "b" }, () => refund(...call))
    ]
    for (const other of others) expect(await outcome(other())).toBe("StepBlocked ApprovalRequired")
    await refund(...call)
    expect(ran.calls).toEqual([call])
  })

  test("runs the tool once for 50 racing uses of one approval", {}, async ({ refund, operator, another, ran }) => {
    await operator.approve((await reasonOf(refund(1))).approvalId)
    const tools = Array.from({ length: 5 }, () => another().tool("refund", ran))
    const endings = await Promise.all(Array.from({ length: 50 }, (_, index) => outcome(tools[index % 5](1))))
    expect(tally(endings)).toEqual({ ok: 1, "StepBlocked ApprovalRequired": 49 })
    expect([ran.calls.length, (await operator.approvals()).length]).toEqual([1, 1])
  })

  test("lets only the first of two answers stand", {}, async ({ refund, operator, another }) => {
    const { approvalId } = await reasonOf(refund(1))
    const answers = await Promise.allSettled([operator.approve(approvalId), another().reject(approvalId)])
    expect(tally(answers.map(({ status }) => status))).toEqual({ fulfilled: 1, rejected: 1 })
  })

  test("tells the next try of a rejection, and why", {}, async ({ shield, refund, operator, ran }) => {
    await operator.reject((await reasonOf(refund(1))).approvalId, { reason: "too much" })
    const block = await shield.tool("refund", ran, { onBlock: "return" })(1)
    expect([isBlock(block), block.outcome, String(block)]).toEqual([true, "deny", expect.stringContaining("too much")])
    expect(await outcome(refund(1))).toBe("StepBlocked ApprovalRequired")
  })

  test("expires a request, and an approval that was not used", {}, async ({ refund, operator, setTime, ran }) => {
    const [left, approved] = [await reasonOf(refund(1)), await reasonOf(refund(2))]
    await setTime("2027-01-01T12:30:00Z")
    await operator.approve(approved.approvalId)
    await setTime("2027-01-01T13:00:00Z")
    await expect(operator.approve(left.approvalId)).rejects.toMatchObject({ state: "expired" })
    await setTime("2027-01-01T13:30:00Z")
    expect([await outcome(refund(2)), ran.calls]).toEqual(["StepBlocked ApprovalRequired", []])
    expect(await operator.receipts({ outcome: "expired" })).toHaveLength(2)
  })

  test("keeps an approval that a kill or a budget stopped from being used", {}, async ({ shield, operator, ran }) => {
    const refund = shield.tool("refund", ran, { maxUsd: 1 })
    await operator.approve((await reasonOf(refund(1))).approvalId)
    await operator.kill("a")
    expect(await outcome(refund(1))).toBe("StepBlocked Killed")
    await operator.revive("a")
    expect(await outcome(shield.session({ limits: { usd: 0.5 } }, () => refund(1)))).toBe("StepBlocked BudgetExceeded")
    expect([await refund(1), ran.calls]).toEqual(["done", [1]])
  })

  test("is good only for the accounts, parent and run that asked", {}, async ({ shield, operator, refund, ran }) => {
    const asked = { agent: "a", accounts: ["customer:1", "team"], runId: "job 7" }
    const call = (options, parent = "boss") =>
      shield.session({ agent: parent, detached: true }, () => shield.session({ ...asked, ...options }, () => refund(1)))
    const { approvalId } = await reasonOf(call())
    expect(await operator.approve(approvalId)).toMatchObject({
      accounts: ["boss", "customer:1", "team"],
      runId: "job 7"
    })
    const others = [
      () => call({ accounts: ["customer:2", "team"] }),
      () => call({ accounts: [] }),
      () => call({ runId: "job 8" }),
      () => call({ runId: undefined }),
      () => call({}, "other boss"),
      () => refund(1)
    ]
    for (const other of others) expect(await outcome(other())).toBe("StepBlocked ApprovalRequired")
    expect(await operator.approvals()).toHaveLength(others.length)
    expect([await call({ accounts: ["team", "customer:1"] }), ran.calls]).toEqual(["done", [1]])
  })

  for (const [what, kill, revive] of [
    ["its agent", (operator) => operator.kill("a"), (operator) => operator.revive("a")],
    ["its account", (operator) => operator.kill("team"), (operator) => operator.revive("team")],
    ["all", (operator) => operator.killAll(), (operator) => operator.reviveAll()]
  ])
    test(`ends a pending request at a kill of ${what}`, {}, async ({ shield, operator, refund, ran }) => {
      const call = (usd) => shield.session({ accounts: ["team"] }, () => refund(usd))
      const [first, second] = [await reasonOf(call(1)), await reasonOf(call(2)), await reasonOf(call(3))]
      await kill(operator)
      await expect(operator.approve(first.approvalId)).rejects.toMatchObject({ state: "withdrawn" })
      await revive(operator)
      await expect(operator.approve(second.approvalId)).rejects.toMatchObject({ state: "withdrawn" })
      expect(await operator.approvals()).toEqual([])

      await operator.approve((await reasonOf(call(1))).approvalId)
      expect([await call(1), ran.calls]).toEqual(["done", [1]])
    })

  const wait = { approvals: { wait: true } }

  test("parks a step with no money held, and runs what was shown", wait, async ({ shield, operator, waiting, ran }) => {
    await operator.setBudget("a", { usd: 1 })
    const args = { lines: [{ usd: 5 }] }
    const call = shield.tool("refund", ran, { maxUsd: 1 })(args)
    const [request] = await waiting()
    args.lines[0].usd = 5000
    expect(await operator.statusOf("a")).toMatchObject({ heldUsd: 0, running: 0 })
    await (await begin(shield, "a", 1, 0)).finish()
    await operator.approve(request.id)
    await call
    expect([request.args, ...ran.calls]).toEqual([{ lines: [{ usd: 5 }] }, { lines: [{ usd: 5 }] }])
  })

  test("asks again about a step whose own arguments changed", wait, async ({ shield, operator, waiting }) => {
    const args = { usd: 5 }
    const step = outcome(shield.session({}, (session) => session.step(expect.unreachable, { tool: "refund", args })))
    const [first] = await waiting()
    args.usd = 5000
    await operator.approve(first.id)
    const [second] = await waiting()
    await operator.reject(second.id)
    expect([second.args, await step]).toEqual([{ usd: 5000 }, "StepBlocked ApprovalRejected"])
  })

  test("leaves the rest of a batch standing when one is refused", wait, async (given) => {
    const { shield, refund, operator, waiting, ran } = given
    const batch = shield.session({}, () => Promise.all([1, 2, 3].map((usd) => outcome(refund(usd)))))
    const requests = (await waiting(3)).toSorted((a, b) => a.args[0] - b.args[0])
    await operator.reject(requests[1].id)
    for (const { id } of await waiting(2)) await operator.approve(id)
    expect(await batch).toEqual(["ok", "StepBlocked ApprovalRejected", "ok"])
    expect(ran.calls.toSorted()).toEqual([1, 3])
  })

  test("ends a wait at its expiry, at a kill and at the deadline", wait, async (given) => {
    const { shield, refund, operator, waiting, setTime, ran } = given
    const expiring = outcome(refund(1))
    await waiting()
    await setTime("2027-01-01T13:00:01Z")
    expect(await expiring).toBe("StepBlocked ApprovalExpired")

    const killed = outcome(refund(2))
    const [{ id }] = await waiting()
    await operator.kill("a")
    expect(await killed).toMatch(/Killed$/)
    await expect(operator.approve(id)).rejects.toMatchObject({ state: "withdrawn" })

    const late = shield.session({ agent: "b", limits: { duration: 300 } }, () => refund(3))
    expect(await outcome(late)).toMatch(/DurationLimitExceeded$/)
    // A stopped session waits only briefly for its store, so the request may be withdrawn after it has ended.
    await expect.poll(() => operator.approvals()).toEqual([])
    expect(ran.calls).toEqual([])
  })

  const replies = [true, { approved: false, reason: "no" }, "no", new Error(RESET), undefined]
  const handler = async ({ args: [reply] }, signal) => {
    signal.addEventListener("abort", left.resolve)
    if (replies[reply] instanceof Error) throw replies[reply]
    return replies[reply]
  }
  const left = gate()

  test("takes a handler's answer, and only a clear one", { approvals: { handler } }, async (given) => {
    const { refund, operator, waiting, ran } = given
    expect([await outcome(refund(0)), await outcome(refund(1))]).toEqual(["ok", "StepBlocked ApprovalRejected"])
    expect((await reasonOf(refund(2))).message).toContain("approved must be true or false")
    expect((await reasonOf(refund(3))).message).toMatch(/handler is faulty. It threw Error\. To approve/)
    const undecided = refund(4)
    await operator.approve((await waiting(3)).find(({ args }) => args[0] === 4).id)
    await Promise.all([undecided, left.promise])
    expect(ran.calls).toEqual([0, 4])
  })
}
