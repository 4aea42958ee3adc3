import { execFile } from "node:child_process"
import { join } from "node:path"
import { promisify } from "node:util"
import { Breakwater, Budget } from "breakwater"
import { createShield, stopOf } from "breakwater/promise"
import { Effect, Layer } from "effect"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { CHAT, geminiAt, MESSAGES, RESPONSES, withCalls } from "../support/calls.ts"
import { sendEvents, startProvider } from "../support/provider.ts"
import { sendJson } from "../support/server.ts"
import { gate, testShield, settled } from "../support/shield.ts"
import { temporaryFolder } from "../support/stores.ts"
import { data, replyFor } from "../support/wire.ts"

const capped = { limits: { usd: 5 }, grace: 0 }
const opus = { model: "claude-opus-4-8", max_tokens: 128_000, messages: [], stream: true }
const gpt = { model: "gpt-5.4", messages: [], stream: true }

const post = (session, url, json, init) => session.fetch(url, { method: "POST", body: JSON.stringify(json), ...init })

/** Reads the first event of a stream, and cancels the rest. */
const glance = async (response) => {
  const reader = (await response).body.getReader()
  await reader.read()
  await reader.cancel()
}

/** A provider whose replies wait for `finish`. */
const slowProvider = async () => {
  const finished = gate()
  const provider = await startProvider({ outputTokens: () => 300, pause: () => finished.promise })
  return { ...provider, finish: finished.resolve }
}

it("hangs up on a stream at its deadline, without waiting for the store to take the charge", async () => {
  await using provider = await slowProvider()
  const store = gate()
  const slowly = (budget) => ({
    ...budget,
    settle: (...given) =>
      Effect.andThen(
        Effect.promise(() => store.promise),
        budget.settle(...given)
      )
  })
  const layer = Layer.provide(Layer.effect(Budget, Budget.useSync(slowly)), Breakwater.layerMemory)
  const { shield, advance } = testShield({ layer })
  const session = shield.session({ limits: { usd: 5, duration: 100 } }, async (session) => {
    const response = await post(session, provider.url + CHAT, gpt)
    void advance(100)
    await response.text()
  })
  const stop = session.catch(stopOf)
  await provider.nextRequest()
  await provider.allHungUp()
  store.resolve()
  expect((await stop).reason._tag).toBe("DurationLimitExceeded")
})

describe("where the host goes on generating, the real usage is booked after the session has ended", () => {
  const abort = async (session, url, json, provider) => {
    const [caller, arrived] = [new AbortController(), provider.nextRequest()]
    const text = post(session, url, json, { signal: caller.signal }).then((response) => response.text())
    await arrived
    caller.abort()
    await expect(text).rejects.toMatchObject({ name: "AbortError" })
  }

  it.each([
    ["cancels a stream", MESSAGES, opus, (...call) => glance(post(...call.slice(0, 3)))],
    ["cancels a chat stream", CHAT, gpt, (...call) => glance(post(...call.slice(0, 3)))],
    [
      "cancels Gemini's",
      geminiAt("gemini-2.5-pro", "streamGenerateContent"),
      {},
      (...call) => glance(post(...call.slice(0, 3)))
    ],
    ["aborts a stream", RESPONSES, gpt, abort],
    ["aborts a reply that is not streamed", MESSAGES, { ...opus, stream: false }, abort]
  ])("when the caller %s", async (_how, path, json, leave) => {
    await using provider = await slowProvider()
    const { shield } = testShield({ store: "memory" })
    const outer = await shield.session({ agent: "chat" }, async (session) => {
      await shield.session({ limits: { usd: 5 }, grace: "1 hour" }, (inner) =>
        leave(inner, provider.url + path, json, provider)
      )
      return session
    })
    expect(await outer.summary()).toMatchObject({ spentUsd: 0, heldUsd: expect.toSatisfy((usd) => usd > 0.5) })
    provider.finish()
    expect(await settled(outer)).toMatchObject({ spentUsd: provider.billedUsd(), unconfirmedUsd: 0, completed: 1 })
    expect(await shield.statusOf("chat")).toMatchObject({ spentUsd: provider.billedUsd(), heldUsd: 0 })
  })

  it.each([true, false])("when the session ends with the call in flight, streamed: %s", async (stream) => {
    await using provider = await slowProvider()
    const { session, ending } = await testShield().shield.session(capped, async (session) => {
      const arrived = provider.nextRequest()
      const response = post(session, provider.url + MESSAGES, { ...opus, stream })
      await (stream ? response : arrived)
      return { session, ending: response.then((reply) => reply.text()).then(stopOf, stopOf) }
    })
    expect(await ending).toMatchObject({ _tag: "StepInterrupted", reason: { _tag: "SessionEnded" } })
    provider.finish()
    expect(await settled(session)).toMatchObject({ spentUsd: provider.billedUsd(), unconfirmedUsd: 0 })
  })

  it("once, through two guarded fetches", async () => {
    await using provider = await slowProvider()
    const { shield } = testShield({ fetch: testShield().shield.fetch })
    const session = await shield.session({ ...capped, grace: "1 hour" }, async (session) => {
      await glance(post(session, provider.url + MESSAGES, opus))
      return session
    })
    provider.finish()
    expect(await settled(session)).toMatchObject({ spentUsd: provider.billedUsd(), modelCalls: 1 })
  })
})

describe("reading in the background ends, and the hold is charged,", () => {
  it.each([
    ["at a kill", (shield) => shield.kill("chat", "enough")],
    ["after ten minutes", () => vi.advanceTimersByTime(600_000)],
    ["soon after the shield closes", (shield) => (vi.useRealTimers(), shield.close())]
  ])("%s", async (_when, end) => {
    await using provider = await slowProvider()
    const { shield } = testShield({ store: "memory" })
    onTestFinished(() => void vi.useRealTimers())
    const session = await shield.session({ ...capped, agent: "chat" }, async (session) => {
      const response = await post(session, provider.url + MESSAGES, opus)
      vi.useFakeTimers({ toFake: ["setTimeout"] })
      await glance(response)
      return session
    })
    const { heldUsd } = await session.summary()
    await end(shield)
    await provider.allHungUp()
    expect(await settled(session)).toMatchObject({ spentUsd: heldUsd, unconfirmedUsd: heldUsd, interrupted: 1 })
  })

  it("when the process has nothing else to do, and its agent's budget shows that", { tags: "process" }, async () => {
    await using provider = await slowProvider()
    const store = join(temporaryFolder(), "state.db")
    const script = `
      import { createShield } from "breakwater/promise"
      const [, store, url, body] = process.argv
      await createShield({ store }).session({ agent: "chat", limits: { usd: 5 } }, async (session) => {
        await (await session.fetch(url, { method: "POST", body })).body.cancel()
      })`
    const args = ["--input-type=module", "-e", script, store, provider.url + MESSAGES, JSON.stringify(opus)]
    await promisify(execFile)(process.execPath, args, { timeout: 30_000 })
    await using shield = createShield({ store })
    expect(await shield.statusOf("chat")).toMatchObject({ heldUsd: 0, spentUsd: expect.toSatisfy((usd) => usd > 3) })
  })
})

describe("where hanging up stops the generation", () => {
  /** The guard sees OpenAI's address, and the request goes to the provider on loopback. */
  const atOpenAi = async (body) => {
    await using provider = await slowProvider()
    const { shield, advance } = testShield({ fetch: (url, init) => fetch(provider.url + new URL(url).pathname, init) })
    await shield.session(capped, (session) =>
      body({
        provider,
        session,
        advance,
        send: (path, json, init) => post(session, `https://api.openai.com${path}`, json, init)
      })
    )
  }
  const request = { ...gpt, service_tier: "default" }
  const inputUsd = (JSON.stringify(request).length + 1000) * 2.5e-6

  it.each([
    [CHAT, "1 second", inputUsd + ("Hello".length + 375) * 15e-6],
    [RESPONSES, "10 seconds", inputUsd + ("messageHello".length + 2625) * 15e-6],
    [CHAT, "1 hour", inputUsd + 128_000 * 15e-6]
  ])(
    "a stream at %s that is left after %s costs its input, its output and an allowance, up to its hold",
    (path, time, usd) =>
      atOpenAi(async ({ provider, session, advance, send }) => {
        const reader = (await send(path, request)).body.getReader()
        await reader.read()
        await advance(time)
        await reader.cancel()
        await provider.allHungUp()
        const { spentUsd, unconfirmedUsd } = await settled(session)
        expect([spentUsd, unconfirmedUsd]).toEqual([expect.closeTo(usd, 8), spentUsd])
      })
  )

  it.each([{ stream: false }, { background: true }])("a call with %j is still read to its end", (more) =>
    atOpenAi(async ({ provider, session, send }) => {
      const [caller, arrived] = [new AbortController(), provider.nextRequest()]
      const text = send(RESPONSES, { ...request, ...more }, { signal: caller.signal }).then((reply) => reply.text())
      await arrived
      caller.abort()
      await text.catch(() => {})
      provider.finish()
      expect(await settled(session)).toMatchObject({ spentUsd: provider.billedUsd(), unconfirmedUsd: 0 })
    })
  )
})

describe("an error inside a 200", () => {
  const error = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }
  const started = data({ type: "message_start", message: { usage: { input_tokens: 40, output_tokens: 1 } } })
  const chat = { ...gpt, service_tier: "default" }
  const boundUsd = (json, perToken) => (JSON.stringify(json).length + 1000) * perToken
  const spentOn = (path, json, reply) =>
    withCalls(
      {
        options: capped,
        handle: (_request, response) => (json.stream ? sendEvents(response).end(reply) : sendJson(response, reply))
      },
      async (call) => {
        await (await call.post(path, json)).text()
        const { spentUsd, unconfirmedUsd } = await settled(call.session)
        expect(unconfirmedUsd).toBe(spentUsd)
        return spentUsd
      }
    )

  it.each([
    [MESSAGES, opus, started + data(error), 40 * 5e-6],
    [
      CHAT,
      chat,
      data({ choices: [{ delta: { role: "assistant", content: "" } }] }) + data(error),
      boundUsd(chat, 2.5e-6)
    ],
    [CHAT, { ...chat, stream: false }, error, boundUsd({ ...chat, stream: false }, 2.5e-6)],
    [RESPONSES, chat, data({ type: "response.failed", response: { usage: null } }), boundUsd(chat, 2.5e-6)],
    [geminiAt("gemini-2.5-pro"), {}, { error: { code: 500 } }, boundUsd({}, 1.25e-6)]
  ])("at %s before any output costs its input at most", async (path, json, reply, usd) =>
    expect(await spentOn(path, json, reply)).toBeCloseTo(usd, 8)
  )

  it.each([
    ["text", MESSAGES, opus, replyFor(MESSAGES, { input: 40 }).events[0]],
    ["reasoning", RESPONSES, chat, data({ type: "response.output_item.added", item: { type: "reasoning" } })]
  ])("after %s has begun costs the hold", async (_what, path, json, before) =>
    expect(await spentOn(path, json, before + data(error))).toBeGreaterThan(1)
  )
})
