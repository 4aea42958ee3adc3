/** Loops that show only in a model's replies: empty ones, one that runs away, and those that the provider keeps. */
import { stopOf } from "breakwater/promise"
import { Layer, References } from "effect"
import OpenAI from "openai"
import { describe, expect, it } from "vitest"
import { sendEvents } from "../support/provider.ts"
import { sendJson, serve } from "../support/server.ts"
import { outcome, testShield } from "../support/shield.ts"
import { data } from "../support/wire.ts"

const [model, STOPPED] = ["gpt-4o", "StepBlocked LoopDetected"]
const user = (content) => ({ role: "user", content })

/** Runs `body` with a client whose requests `answer` replies to, and gives how it ended and those requests. */
const run = async (answer, body, options = {}) => {
  const requests = []
  await using provider = await serve((request, response) => answer(response, requests.push(JSON.parse(request.body))))
  const { shield } = testShield({ layer: Layer.succeed(References.MinimumLogLevel, "None") })
  const ended = await outcome(
    shield.session(options, (session) =>
      body(new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "test", fetch: session.fetch }), session)
    )
  )
  return { ended, requests, sent: requests.length }
}

const usage = { prompt_tokens: 10, completion_tokens: 2 }
const streamOf = (texts) => (response) => {
  const deltas = texts.map((content) => data({ model, choices: [{ index: 0, delta: { content } }] }))
  const end = data({ model, choices: [{ index: 0, delta: {}, finish_reason: "stop" }], usage })
  sendEvents(response).end(deltas.join("") + end + data("[DONE]"))
}

describe("empty replies", () => {
  const whole = (response) =>
    sendJson(response, {
      model,
      usage,
      choices: [{ finish_reason: "stop", message: { role: "assistant", content: "" } }]
    })
  const asking =
    (messagesAt, stream = false) =>
    async (openai) => {
      for (let n = 0; n < 30; n++) {
        const reply = await openai.chat.completions.create({ model, messages: messagesAt(n), stream })
        if (stream) await Array.fromAsync(reply)
      }
    }
  const again = [{ role: "assistant", content: "" }, user("Please answer.")]

  it.each([
    ["as they are", whole, asking(() => [user("Hi")])],
    ["as streams", streamOf(["", "\n"]), asking(() => [user("Hi")], true)],
    ["with a reminder each time", whole, asking((n) => [user("Hi"), ...Array.from({ length: n }, () => again).flat()])]
  ])("are stopped when they are retried %s", async (_how, answer, body) =>
    expect(await run(answer, body)).toMatchObject({ ended: STOPPED, sent: 12 })
  )

  it("are no loop when the question is in the system prompt", async () => {
    const messagesAt = (n) => [{ role: "system", content: `Text ${n}` }, user("Any names?")]
    expect(await run(whole, asking(messagesAt))).toMatchObject({ ended: "ok", sent: 30 })
  })

  it("are no loop when each is to another question", async () =>
    expect(
      await run(
        whole,
        asking((n) => [user(`Any names in text ${n}?`)])
      )
    ).toMatchObject({ ended: "ok", sent: 30 }))
})

describe("one streamed reply", () => {
  const read = async (openai) =>
    Array.fromAsync(await openai.chat.completions.create({ model, messages: [user("Hi")], stream: true }))
  const times = (count, line) => Array.from({ length: count }, (_, n) => line(n))

  it.each([
    ["a line", times(3000, () => ["I will check", " the file.\n"]).flat()],
    ["two lines in turn", times(3000, (n) => (n % 2 ? "Wait.\n" : "Let me look again.\n"))],
    ["white space", ["{", ...times(3000, () => "\n    ")]]
  ])("is cut when it repeats %s thousands of times", async (_what, texts) => {
    let stop
    await run(streamOf(["Here goes.\n", ...texts]), (openai) => read(openai).catch((error) => (stop = stopOf(error))))
    expect(stop).toMatchObject({ _tag: "StepInterrupted", reason: { _tag: "LoopDetected", inReply: true } })
  })

  it.each([
    ["a long table of like rows", times(3000, (n) => `| ${n} | pending | 0.00 |\n`), {}],
    ["a few hundred equal rows", times(500, () => "| none | pending | 0.00 |\n"), {}],
    ["a repeated line, with the rule off", times(3000, () => "I will check.\n"), { detector: { progress: false } }]
  ])("is not cut for %s", async (_what, texts, options) =>
    expect((await run(streamOf(texts), read, options)).ended).toBe("ok")
  )

  it("is not cut for a pause in its speech", async () => {
    const silence = { audio: { data: Buffer.alloc(24_000).toString("base64") } }
    const speaking = (response) =>
      sendEvents(response).end(
        data({ model, choices: [{ index: 0, delta: silence }] }) +
          data({ model, choices: [{ index: 0, delta: {}, finish_reason: "stop" }], usage }) +
          data("[DONE]")
      )
    expect((await run(speaking, read)).ended).toBe("ok")
  })

  it("is only counted in shadow mode", async () => {
    const body = async (openai, session) => (await read(openai), expect((await session.summary()).wouldStop).toBe(1))
    expect((await run(streamOf(times(3000, () => "I will check.\n")), body, { mode: "shadow" })).ended).toBe("ok")
  })
})

describe.each([
  ["previous_response_id", (last) => ({ previous_response_id: last?.id })],
  ["a conversation's id", () => ({ conversation: "conv_1" })]
])("a conversation that is kept by %s", (_how, goOnFrom) => {
  const replying = (item) => (response, n) =>
    sendJson(response, {
      id: `resp_${n}`,
      object: "response",
      model,
      status: "completed",
      conversation: { id: "conv_1" },
      output: [item(n)],
      usage: { input_tokens: 10, output_tokens: 2 }
    })
  const calling = (args) =>
    replying((n) => ({
      type: "function_call",
      call_id: `call_${n}`,
      name: "search",
      arguments: JSON.stringify(args(n))
    }))
  const converse = async (openai) => {
    let last
    for (let n = 0; n < 35; n++) {
      const call_id = last?.output[0].call_id
      const input = call_id ? [{ type: "function_call_output", call_id, output: "nothing" }] : "Continue"
      last = await openai.responses.create({ model, input, ...goOnFrom(last) })
    }
  }

  it("is nudged and stopped like any other", async () => {
    const { ended, requests } = await run(
      calling(() => ({ q: "a" })),
      converse
    )
    expect([ended, requests.map((request) => JSON.stringify(request).includes("[Breakwater]"))]).toEqual([
      STOPPED,
      [false, false, false, true]
    ])
  })

  it("runs on while its calls are new", async () =>
    expect(
      await run(
        calling((q) => ({ q })),
        converse
      )
    ).toMatchObject({ ended: "ok", sent: 35 }))

  it("is stopped if it is only told to continue", async () => {
    const done = replying(() => ({
      type: "message",
      role: "assistant",
      content: [{ type: "output_text", text: "All done." }]
    }))
    expect(await run(done, converse)).toMatchObject({ ended: STOPPED, sent: 21 })
  })
})
