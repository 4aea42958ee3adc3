import { describe, expect, it } from "@effect/vitest"
import { Guard, isBlock, Policy } from "breakwater"
import { currentSession, recover, retry, stopOf } from "breakwater/promise"
import { recordingTelemetry } from "breakwater/testing"
import { Effect, Layer } from "effect"
import { recorder, RESET, shieldWith, WIPE } from "../support/firewall.ts"
import { ending, inSession } from "../support/kernel.ts"
import { outcome, thrownBy } from "../support/shield.ts"

describe("shield.tool", () => {
  it("blocks a call before it runs, charges nothing for it, and lets the session go on", async () => {
    const [fn, shield] = [recorder(), shieldWith()]
    const bash = shield.tool("bash", fn, { maxUsd: 0.1 })
    await shield.session({ limits: { steps: 1 }, circuit: { maxFailures: 1 } }, async (session) => {
      const stop = await bash({ command: `${WIPE}/Documents # private` }).catch(stopOf)
      expect(stop).toMatchObject({
        _tag: "StepBlocked",
        step: "bash",
        reason: { rule: expect.stringMatching(/^shell\./), challenge: expect.stringContaining("not run") }
      })
      expect(JSON.stringify(stop) + stop.stack).not.toContain("private")
      expect(await outcome(bash({ command: RESET }))).toBe("StepBlocked ApprovalRequired")
      expect(await bash({ command: "ls" })).toBe("done")
      expect(await session.summary()).toMatchObject({ blocked: 2, completed: 1, spentUsd: 0.1 })
    })
    expect(fn.calls).toEqual([{ command: "ls" }])
  })

  it.each([`${RESET}\r\n`, `\uFEFF${RESET}`, `${RESET}\0`, `if true; then\r\n ${RESET}\r\nfi\r\n`])(
    "reads %j as a clean command",
    async (command) => expect((await shieldWith().check("bash", { command })).rule).toBe("git.reset-hard")
  )

  it("keeps this, the name, the parameters and the tool's own error", async () => {
    const error = new Error("mine")
    const tools = {
      base: 1,
      add: shieldWith().tool("add", function add(a, b) {
        if (a < 0) throw error
        return this.base + a + b
      })
    }
    expect([await tools.add(2, 3), tools.add.name, tools.add.length]).toEqual([6, "add", 2])
    await expect(tools.add(-1)).rejects.toBe(error)
  })

  it("returns its own block when asked to, but not a kill, nor the block of a tool inside it", async () => {
    const shield = shieldWith(undefined, { agent: "a" })
    const bash = shield.tool("bash", recorder(), { onBlock: "return" })
    const block = await bash({ command: WIPE })
    expect([isBlock(block), isBlock({ ...block }), `${block}`]).toEqual([true, false, block.challenge])
    expect(JSON.parse(JSON.stringify(block))).toMatchObject({
      blocked: true,
      outcome: "deny",
      receiptId: block.receiptId
    })

    const outer = shield.tool("deploy", () => shield.tool("bash", recorder())(WIPE), { onBlock: "return" })
    await expect(outer()).rejects.toMatchObject({ nested: true, reason: { _tag: "PolicyDenied" } })
    await shield.kill("a")
    expect(await outcome(bash({ command: "ls" }))).toBe("StepBlocked Killed")
  })

  it("answers to the agents and policies of all the sessions around it", async () => {
    const shield = shieldWith({ rules: [{ id: "no-mail", outcome: "deny", agent: "boss", tool: "mail" }] })
    const mail = shield.tool("mail", recorder())
    const asHelper = () => shield.session({ agent: "helper" }, () => outcome(mail()))
    expect([await asHelper(), await shield.session({ agent: "boss" }, asHelper)]).toEqual([
      "ok",
      "StepBlocked PolicyDenied"
    ])

    const [strict, lax] = [shieldWith({ default: "deny" }), shieldWith()]
    expect(await lax.session({}, () => outcome(strict.tool("a", recorder())()))).toBe("StepBlocked PolicyDenied")
    expect(await strict.session({}, () => outcome(lax.tool("a", recorder())()))).toBe("StepBlocked PolicyDenied")
  })

  it("is the same policy that a step with a tool, a manual check and check face", async () => {
    const shield = shieldWith({ rules: [{ id: "big", outcome: "deny", tool: "pay", when: "args.amount > 5" }] })
    await shield.session({}, async (session) => {
      const call = { tool: "pay", args: { amount: 6 } }
      expect(await outcome(session.step(expect.unreachable, call))).toBe("StepBlocked PolicyDenied")
      expect(thrownBy(() => session.checkBeforeStep(call))).toBe("StepBlocked PolicyDenied")
      expect((await shield.check("pay", call.args)).rule).toBe("big")
      const pay = shield.tool("pay", recorder(), { parameters: ["to", "amount"] })
      expect([await outcome(pay("Ann", 5)), await outcome(pay("Ann", 6))]).toEqual(["ok", "StepBlocked PolicyDenied"])
    })
  })

  it("fails closed when the policy throws", async () => {
    const layer = Layer.succeed(Policy, { decide: () => Effect.die(new Error("secret")) })
    const stop = await shieldWith(undefined, { layer }).tool("a", expect.unreachable)().catch(stopOf)
    expect([stop.reason._tag, stop.message.includes("secret")]).toEqual(["GuardUnavailable", false])
  })

  it("refuses bad options when the tool is made", () => {
    expect(() => shieldWith().tool("a", "not a function")).toThrow("function must be a function")
    expect(() => shieldWith().tool("a", recorder(), { kinds: { a: "bash" } })).toThrow("kinds must be")
    expect(() => recover(recorder(), { revise: recorder() })).toThrow("it must come from shield.tool")
  })
})

describe("recover", () => {
  const setUp = (options?) => {
    const [telemetry, fn] = [recordingTelemetry(), recorder()]
    const shield = shieldWith(undefined, { layer: telemetry.layer })
    return { shield, fn, bash: shield.tool("bash", fn, options), decisions: () => telemetry.ofTag("PolicyDecided") }
  }

  it("challenges, revises and retries in the caller's session, each retry naming its block", async () => {
    const { shield, fn, bash, decisions } = setUp()
    const revisions = [[{ command: RESET }], { command: "git stash" }]
    await shield.session({}, async (session) => {
      const revise = async (block, { command }) => {
        expect([currentSession(), block.outcome]).toEqual([session, command === WIPE ? "deny" : "ask"])
        return revisions.shift()
      }
      expect(await recover(bash, { revise })({ command: WIPE })).toBe("done")
    })
    expect(fn.calls).toEqual([{ command: "git stash" }])
    expect(decisions().map(({ retryOf }) => retryOf)).toEqual([
      undefined,
      ...decisions()
        .slice(0, 2)
        .map(({ receiptId }) => receiptId)
    ])
    expect(JSON.stringify(decisions())).not.toContain("stash")
  })

  it("gives up after a bounded number of tries, or when the model does", async () => {
    const { fn, bash, decisions } = setUp({ onBlock: "return" })
    expect(isBlock(await recover(bash, { revise: () => ({ command: WIPE }), maxRetries: 4 })({ command: WIPE }))).toBe(
      true
    )
    expect([decisions().length, fn.calls]).toEqual([5, []])
    expect(await outcome(recover(setUp().bash, { revise: () => undefined })({ command: WIPE }))).toBe(
      "StepBlocked PolicyDenied"
    )
  })

  it("is not needed for a retry to name its block, which grants it nothing", async () => {
    const { bash, decisions } = setUp({ onBlock: "return" })
    const { receiptId } = await bash({ command: WIPE })
    expect(isBlock(await retry(bash, receiptId)({ command: WIPE }))).toBe(true)
    expect(decisions()[1].retryOf).toBe(receiptId)
  })
})

it.effect("Guard.tool blocks, returns, recovers and checks in Effect", () =>
  inSession({}, function* () {
    const fn = recorder(Effect.succeed("done"))
    const bash = Guard.tool("bash", fn)
    expect([yield* ending(bash(WIPE)), yield* ending(Guard.retry(bash, "receipt")(RESET))]).toEqual([
      "StepBlocked PolicyDenied",
      "StepBlocked ApprovalRequired"
    ])
    expect(isBlock(yield* Guard.tool("bash", fn, { onBlock: "return" })(WIPE))).toBe(true)
    expect(yield* Guard.check("bash", WIPE)).toMatchObject({ outcome: "deny" })
    expect(fn.calls).toEqual([])
    expect(yield* Guard.recover(bash, { revise: () => Effect.succeed("ls") })(WIPE)).toBe("done")
    expect([fn.calls, yield* ending(Guard.tool("a", () => Effect.fail("mine"))())]).toEqual([["ls"], "mine"])
  })
)
