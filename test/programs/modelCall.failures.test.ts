import { once } from "node:events"
import { setImmediate as tick } from "node:timers/promises"
import Anthropic from "@anthropic-ai/sdk"
import { paidValueOf } from "breakwater/promise"
import { recordingTelemetry } from "breakwater/testing"
import OpenAI from "openai"
import { describe, expect, it } from "vitest"
import { CHAT, geminiAt, MESSAGES, stopIn, withCalls } from "../support/calls.ts"
import { sendEvents } from "../support/provider.ts"
import { sendJson, serve } from "../support/server.ts"
import { gate, outcome, settled } from "../support/shield.ts"
import { data, fillerOf, replyFor } from "../support/wire.ts"

const request = { model: "gpt-4o", messages: [], max_tokens: 1000, service_tier: "default" }
const streaming = { ...request, stream: true, stream_options: { include_usage: true } }
const reply = (path = CHAT, cut = false) =>
  replyFor(path, { id: "1", model: "gpt-4o", input: 100, output: 10, cut, request: streaming })
const holdOf = (json) => ((JSON.stringify(json).length + 1000) * 2500 + 1000 * 10_000) / 1e9

const expectHoldCharged = async (session, json) =>
  expect(await session.summary()).toMatchObject({ spentUsd: holdOf(json), unconfirmedUsd: holdOf(json), heldUsd: 0 })

describe("a request that fails", () => {
  it.each([400, 401, 402, 429, 500, 503, 529])("with status %d is free, and reaches the caller as it is", (status) =>
    withCalls(
      { handle: (_request, response) => response.writeHead(status, { "retry-after": "7" }).end("no") },
      async ({ session, post, url }) => {
        const response = await post(CHAT, request)
        expect([response.status, response.headers.get("retry-after"), response.url, await response.text()]).toEqual([
          status,
          "7",
          url + CHAT,
          "no"
        ])
        expect(await session.summary()).toMatchObject({ spentUsd: 0, tokens: 0, failed: 1, modelCalls: 1 })
      }
    )
  )

  it.each([502, 504])("with status %d is charged its hold", (status) =>
    withCalls({ handle: (_request, response) => sendJson(response, {}, status) }, async ({ session, post }) => {
      expect((await post(CHAT, request)).status).toBe(status)
      await expectHoldCharged(session, request)
    })
  )

  it("before it could be sent, for a bad key or for TLS on a plain port, is free", () =>
    withCalls({ handle: {} }, async ({ session, post, url, received }) => {
      for (const key of ["sk-…", "sk\nkey"])
        await expect(post(CHAT, request, { headers: { authorization: key } })).rejects.toThrow(TypeError)
      await expect(
        session.fetch(url.replace("http", "https") + CHAT, { method: "POST", body: JSON.stringify(request) })
      ).rejects.toThrow(TypeError)
      expect([received, await session.summary()]).toMatchObject([[], { spentUsd: 0, failed: 3 }])
    }))

  it("on a refused connection is free", async () => {
    const closed = await serve(() => {})
    await closed[Symbol.asyncDispose]()
    await withCalls({}, async ({ session }) => {
      const call = session.fetch(closed.url + CHAT, { method: "POST", body: JSON.stringify(request) })
      await expect(call).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } })
      expect(await session.summary()).toMatchObject({ spentUsd: 0, failed: 1 })
    })
  })

  it.each([
    ["before the reply", (response) => response.destroy()],
    [
      "in the middle of it",
      (response) => response.writeHead(200, { "content-length": "99" }).write("{", () => response.destroy())
    ]
  ])("on a connection lost %s is charged its hold", (_when, drop) =>
    withCalls({ handle: (_request, response) => drop(response) }, async ({ session, post }) => {
      await expect(post(CHAT, request).then((response) => response.text())).rejects.toThrow(TypeError)
      await expectHoldCharged(session, request)
    })
  )

  it("in the middle of its body is not paid for again by an SDK's retries", () =>
    withCalls(
      { handle: (_request, response) => response.writeHead(200).write("{", () => response.socket.end()) },
      async ({ session, url, received }) => {
        const openai = new OpenAI({ baseURL: `${url}/v1`, apiKey: "test", fetch: session.fetch })
        await expect(openai.chat.completions.create(request)).rejects.toThrow("terminated")
        expect(received).toHaveLength(1)
      }
    ))

  it("by the caller's timeout keeps its hold, and one aborted before it was sent has none", () => {
    const caller = new AbortController()
    const reason = new DOMException("too slow", "TimeoutError")
    return withCalls({ handle: () => caller.abort(reason) }, async ({ session, post, received }) => {
      await expect(post(CHAT, request, { signal: caller.signal })).rejects.toBe(reason)
      await expect(post(CHAT, request, { signal: caller.signal })).rejects.toBe(reason)
      expect(await session.summary()).toMatchObject({ heldUsd: holdOf(request), spentUsd: 0 })
      expect(received).toHaveLength(1)
    })
  })

  it("is a step at each of an SDK's retries, and opens the circuit", () =>
    withCalls(
      {
        options: { limits: { usd: 1 }, circuit: { maxFailures: 3 } },
        handle: (_request, response) => response.writeHead(502, { "retry-after-ms": "1" }).end()
      },
      async ({ session, url, received }) => {
        const openai = new OpenAI({ baseURL: `${url}/v1`, apiKey: "test", fetch: session.fetch, maxRetries: 9 })
        expect(await outcome(openai.chat.completions.create(request))).toBe("StepBlocked CircuitOpen")
        expect(received).toHaveLength(3)
        expect((await session.summary()).unconfirmedUsd).toBeCloseTo(3 * holdOf(request), 9)
      }
    ))
})

describe("a malformed reply reaches the caller as it is, and is charged its hold", () => {
  const [first, ...rest] = reply().events
  it.each([
    ["text", request, "<html>oops</html>"],
    ["nothing", request, ""],
    ["no usage", request, "{}"],
    ["negative usage", request, '{"usage":{"prompt_tokens":-5,"completion_tokens":9}}'],
    ["usage as text", request, '{"usage":{"prompt_tokens":"5","completion_tokens":9}}'],
    ["usage of zero", request, '{"usage":{"prompt_tokens":0,"completion_tokens":0}}'],
    ["a broken event", streaming, `${first}data: {"cut\n\n${rest.join("")}`],
    ["a stream that ends before its usage", streaming, `${first}data: {"cut`],
    [
      "a running total only",
      streaming,
      data({ choices: [{ delta: {} }], usage: { prompt_tokens: 1, completion_tokens: 1 } })
    ]
  ])("%s", (_what, json, body) =>
    withCalls(
      { handle: (_request, response) => (json.stream ? sendEvents(response) : response).end(body) },
      async ({ session, post }) => {
        expect(await (await post(CHAT, json)).text()).toBe(body)
        await expectHoldCharged(session, json)
      }
    )
  )
})

describe("a stream", () => {
  it.each([
    [MESSAGES, { ...streaming, model: "claude-sonnet-4-6" }],
    [geminiAt("gemini-2.5-pro", "streamGenerateContent"), {}]
  ])("at %s is not billed by its running total when the connection is lost", (path, json) =>
    withCalls(
      {
        handle: (_request, response) => sendEvents(response).write(reply(path).events[0], () => response.socket.end())
      },
      async ({ session, post }) => {
        const reader = (await post(path, json)).body.getReader()
        await settled(session)
        // What had arrived is paid for, and comes before the error.
        expect(Buffer.from((await reader.read()).value).toString()).toBe(reply(path).events[0])
        await expect(reader.read()).rejects.toThrow(TypeError)
        expect((await session.summary()).unconfirmedUsd).toBeGreaterThan(0.01)
      }
    )
  )

  it("is still billed by its usage when the caller stops at finish_reason", () => {
    const left = gate()
    const { events } = reply()
    const handle = async (_request, response) => {
      sendEvents(response).write(events.slice(0, 3).join(""))
      response.end(await left.promise.then(() => events.slice(3).join("")))
    }
    return withCalls({ handle }, async ({ session, url }) => {
      const openai = new OpenAI({ baseURL: `${url}/v1`, apiKey: "test", fetch: session.fetch })
      for await (const chunk of await openai.chat.completions.create({ ...request, stream: true }))
        if (chunk.choices[0].finish_reason) break
      left.resolve()
      await settled(session)
      expect(await session.summary()).toMatchObject({ spentUsd: 0.00035, unconfirmedUsd: 0, completed: 1 })
    })
  })

  it.each([
    ["openai", (options) => new OpenAI(options).chat.completions],
    ["Anthropic", (options) => new Anthropic(options).messages]
  ])("ends in an error at the deadline, even when %s was given the session's signal", async (_sdk, connect) => {
    const ending = gate()
    const handle = ({ url }, response) => sendEvents(response).write(reply(url).events[0])
    const run = withCalls({ options: { limits: { duration: 100 } }, handle }, async ({ session, url, advance }) => {
      const stream = await connect({ baseURL: url, apiKey: "test", fetch: session.fetch }).create(streaming, {
        signal: session.signal
      })
      ending.resolve(outcome(Array.fromAsync(stream, (_event, index) => void (index === 0 && advance(100)))))
      await ending.promise
    })
    expect([await outcome(run), await ending.promise]).toEqual(Array(2).fill("StepInterrupted DurationLimitExceeded"))
  })

  it("is settled without being read, if it is short, so that it holds nobody up", () =>
    withCalls(
      { handle: (_request, response) => sendEvents(response).end(reply().events.join("")) },
      async ({ session, post }) => {
        const responses = await Promise.all(
          Array.from({ length: 20 }, () => post(CHAT, { ...streaming, max_tokens: 50_000 }))
        )
        for (const response of responses) expect(await response.text()).toBe(reply().events.join(""))
        expect((await session.summary()).spentUsd).toBe(0.007)
      }
    ))

  it("makes the provider wait for a caller that does not read", () => {
    const filler = Buffer.from(fillerOf(reply().events[0], 1000))
    const TOTAL_BYTES = 64 * 2 ** 20
    let sent = 0
    const handle = async (_request, response) => {
      sendEvents(response)
      for (; sent < TOTAL_BYTES; sent += filler.length) if (!response.write(filler)) await once(response, "drain")
      response.end(reply().events.join(""))
    }
    return withCalls({ handle }, async ({ session, post }) => {
      const response = await post(CHAT, streaming)
      for (let still = 0, before = -1; still < 500; before = sent, await tick()) still = sent === before ? still + 1 : 0
      expect(sent).toBeLessThan(TOTAL_BYTES / 2)
      await response.body.pipeTo(new WritableStream())
      expect(await session.summary()).toMatchObject({ spentUsd: 0.00035, unconfirmedUsd: 0 })
    })
  })
})

describe("an answer that stops at its limit", () => {
  it("is delivered if the limit was the caller's, whose request goes byte for byte", () =>
    withCalls({ handle: reply(CHAT, true).whole }, async ({ session, url, received }) => {
      const body = '{ "model": "gpt-4o", "max_tokens": 10, "seed": 9007199254740993 }'
      expect((await session.fetch(url + CHAT, { method: "POST", body })).status).toBe(200)
      expect(received[0].body).toBe(body)
    }))

  it("names the model's maximum as the remedy if that, and not the budget, kept the limit low", () =>
    withCalls({ handle: reply(CHAT, true).whole }, async ({ post }) => {
      const stop = await stopIn(post(CHAT, { model: "claude-haiku-4-5" }))
      expect(stop.message).toMatch(/64000 tokens.*maxOutputTokens/)
    }))

  it.each([
    ["claude-haiku-4-5", 64_000],
    ["deepseek-v4-flash", 384_000],
    ["deepseek/deepseek-chat", 128_000]
  ])("is as long as the maker lists, unless another host serves open weights: %s", (model, tokens) => {
    const shield = { prices: { [model]: { inputPerMillion: 1, outputPerMillion: 1 } } }
    return withCalls({ shield, handle: reply(CHAT, true).whole }, async ({ post }) => {
      expect((await stopIn(post(CHAT, { model }))).reason.cutAtTokens).toBe(tokens)
    })
  })

  it("is as long as its price lists", () => {
    const shield = { prices: { mine: { inputPerMillion: 1, outputPerMillion: 1, listedOutputTokens: 20_000 } } }
    return withCalls({ shield, handle: reply(CHAT, true).whole }, async ({ post }) => {
      expect((await stopIn(post(CHAT, { model: "mine" }))).reason.cutAtTokens).toBe(20_000)
    })
  })

  it("is kept in the stop if the limit was the guard's", () =>
    withCalls({ handle: reply(CHAT, true).whole }, async ({ post }) => {
      const stop = await stopIn(post(CHAT, { model: "gpt-5" }))
      expect(paidValueOf(stop)).toEqual(reply(CHAT, true).whole)
      expect(stop.message).toMatch(/cut at \d+ tokens.*set your own output limit/)
    }))
})

it("no key, header or content reaches an event or a stop", () => {
  const { layer, events } = recordingTelemetry()
  const handle = { ...reply(CHAT, true).whole, id: "SECRET" }
  return withCalls({ shield: { layer }, handle }, async ({ post }) => {
    const init = { headers: { authorization: "Bearer SECRET" } }
    const messages = [{ role: "user", content: "SECRET" }]
    const calls = [
      [`${CHAT}?key=SECRET`, { model: "gpt-5", messages }],
      [`${CHAT}?key=SECRET`, { model: "mystery", messages }],
      ["/v1/SECRET/speech?key=SECRET", { input: "SECRET" }]
    ]
    const stops = await Promise.all(calls.map(([path, json]) => stopIn(post(path, json, init))))
    expect(stops.map((stop) => stop.reason._tag)).toEqual(["BudgetExceeded", "UnpricedModel", "UnboundedCost"])
    expect(JSON.stringify([stops, events])).not.toMatch(/SECRET|Hello/)
  })
})
