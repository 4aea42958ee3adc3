import { stopOf } from "breakwater/promise"
import OpenAI from "openai"
import { expect, it } from "vitest"
import { startProvider } from "../support/provider.ts"
import { forever, gate, outcome } from "../support/shield.ts"
import { begin, spend } from "../support/steps.ts"

/** What the kill switch must do on every store. On one that can be shared, the operator has a shield of their own. */
export const killSwitchContract = (emptyStore) => {
  const test = (name, body) =>
    it(name, async () => {
      const { store, open } = await emptyStore()
      const kills = []
      const shield = open({ onKill: (kill) => kills.push(kill) })
      await body({ shield, kills, operator: store === "memory" ? shield : open() })
    })

  test("blocks every later step and session until the agent is revived", async ({ shield, operator }) => {
    const ran = []
    const ended = shield.session({ agent: "a" }, async (session) => {
      await operator.kill("a", "it loops")
      await session.step(() => ran.push("step"))
    })
    expect((await ended.catch(stopOf)).reason).toMatchObject({ _tag: "Killed", agent: "a", note: "it loops" })
    expect(await outcome(shield.session({ agent: "a" }, () => ran.push("body")))).toBe("StepBlocked Killed")
    expect([ran, await shield.isAlive("a"), await spend(shield, "b", 1)]).toEqual([[], false, "ok"])

    expect(await operator.revive("a")).toMatchObject({ state: "alive", kill: null })
    expect(await spend(shield, "a", 1)).toBe("ok")
    expect(await outcome(operator.revive("nobody"))).toBe("UnknownAgent")
  })

  test("tells a stop that is requested from one that is confirmed", async ({ shield, operator, kills }) => {
    const stubborn = await begin(shield, "a", 0.5, 0.1)
    expect((await operator.kill("a", "enough")).kill).toMatchObject({ reason: "enough", stop: "requested" })
    expect([await stubborn.ended, stubborn.signal.aborted]).toEqual(["StepInterrupted Killed", true])
    expect(await operator.statusOf("a")).toMatchObject({
      running: 1,
      unconfirmedUsd: 0.5,
      heldUsd: 0,
      kill: { stop: "requested" }
    })

    await stubborn.finish()
    await expect.poll(() => operator.statusOf("a")).toMatchObject({ running: 0, kill: { stop: "confirmed" } })
    await operator.kill("a")
    expect(await spend(shield, "a", 1)).toBe("StepBlocked Killed")
    expect(kills).toMatchObject([{ by: "hand", agent: "a", reason: "enough" }])
  })

  test("hangs up on a stream in a nested session", async ({ shield, operator }) => {
    await using provider = await startProvider({ stall: true })
    const openai = new OpenAI({ baseURL: provider.url, apiKey: "unused", fetch: shield.fetch })
    const streaming = gate()
    const read = async () => {
      const stream = await openai.chat.completions.create({ model: "gpt-4o", messages: [], stream: true })
      for await (const chunk of stream) streaming.resolve(chunk)
    }
    const ended = outcome(shield.session({ agent: "boss" }, () => shield.session({ agent: "helper" }, read)))
    await streaming.promise
    await operator.kill("boss")
    expect(await ended).toBe("StepInterrupted Killed")
    await provider.allHungUp()
    expect(await operator.status()).toMatchObject([{ kill: { stop: "confirmed" } }, { state: "alive", running: 0 }])
  })

  it("counts a request whose fetch ignores its signal as running", async () => {
    const [sent, reply] = [gate(), gate()]
    const shield = (await emptyStore()).open({ agent: "a", fetch: () => (sent.resolve(), reply.promise) })
    const response = shield.fetch("http://127.0.0.1/v1/chat/completions", {
      method: "POST",
      body: '{ "model": "gpt-4o" }'
    })
    await sent.promise
    await shield.kill("a")
    expect([(await response).status, (await shield.statusOf("a")).kill.stop]).toEqual([402, "requested"])
    reply.resolve(Response.json({}))
    await expect.poll(async () => (await shield.statusOf("a")).kill.stop).toBe("confirmed")
  })

  test("ends a body between steps and a step in line, and spares the session around them", async ({
    shield,
    operator
  }) => {
    await shield.register("helper", { usd: 1 })
    await shield.session({ agent: "boss" }, async (boss) => {
      const first = await begin(shield, "helper", 1)
      const [idle, waiting] = [gate(), gate()]
      const others = [
        shield.session({ agent: "helper" }, () => (idle.resolve(), forever())),
        shield.session(
          { agent: "helper" },
          (session) => (waiting.resolve(), session.step(expect.unreachable, { maxUsd: 1 }))
        )
      ].map((session) => session.catch((error) => error.reason._tag))
      await Promise.all([idle.promise, waiting.promise])
      await operator.kill("helper")
      expect(await Promise.all([first.ended, ...others])).toEqual(["StepInterrupted Killed", "Killed", "Killed"])
      expect(await boss.step(() => "goes on")).toBe("goes on")
    })
  })

  test("cuts work off even if the kill is lifted at once", async ({ shield, operator }) => {
    const old = await begin(shield, { accounts: ["customer"] }, 1)
    await operator.kill("customer")
    await operator.revive("customer")
    expect(await spend(shield, { accounts: ["customer"] }, 1)).toBe("ok")
    expect(await old.ended).toBe("StepInterrupted Killed")
  })

  test("kills all, those yet to appear too, and lifts only that", async ({ shield, operator }) => {
    const running = await begin(shield, "a", 1)
    await operator.kill("rogue")
    await operator.register("b")
    await operator.killAll("incident")
    expect([await running.ended, await shield.isAlive("new"), await spend(shield, "new", 1)]).toEqual([
      "StepInterrupted Killed",
      false,
      "StepBlocked Killed"
    ])
    await operator.revive("b")
    expect(await spend(shield, "b", 1)).toBe("ok")
    await operator.kill("a", "its own fault")
    expect((await operator.reviveAll()).map(({ agent, state }) => `${agent} ${state}`)).toEqual([
      "a killed",
      "b alive",
      "new alive",
      "rogue killed"
    ])
    expect(await spend(shield, "newer", 1)).toBe("ok")
  })
}
