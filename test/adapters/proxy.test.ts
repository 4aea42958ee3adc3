import { request } from "node:http"
import { brotliCompressSync, deflateSync, gzipSync, zstdCompressSync } from "node:zlib"
import { createOpenAI } from "@ai-sdk/openai"
import { streamText } from "ai"
import { Effect, Layer } from "effect"
import { describe, expect, it } from "vitest"
import { MAX_REQUEST_MIB } from "../../src/adapters/proxy/body.ts"
import { layerMemory } from "../../src/layers/sets.ts"
import { Background } from "../../src/services/Background.ts"
import { clients, readAll } from "../support/clients.ts"
import { rawRequest, startModelProxy } from "../support/modelProxy.ts"
import { nickelOf, sendEvents, startProvider } from "../support/provider.ts"
import { sendJson, serve } from "../support/server.ts"

const capped = (usd) => ({ session: { limits: { usd } } })
/** It reads no reply on after its client has left. */
const layerThatHangsUp = Layer.merge(layerMemory, Layer.succeed(Background, Background.defaultValue()))
const chat = { model: "gpt-4o", messages: [{ role: "user", content: "Hi" }], max_tokens: 10 }
const post = (url, body, headers = {}) => fetch(url, { method: "POST", body: JSON.stringify(body), headers })
const failureOf = (promise) =>
  promise.then(
    () => "a normal end",
    (error) => `${error.message} ${error.error?.message}`
  )

/** An upstream that keeps what it was sent. */
const recording = async (answer = (response) => sendJson(response, {})) => {
  const seen = []
  return { seen, ...(await serve((request, response) => (seen.push(request), answer(response)))) }
}

it("blames the body, and not the endpoint, for a call that is not JSON", async () => {
  await using upstream = await recording()
  await using proxy = await startModelProxy(upstream.url, capped(1))
  const response = await fetch(`${proxy.url}/v1/chat/completions`, { method: "POST", body: '{"model":' })
  expect((await response.json()).message).toContain("a body that is not a valid JSON request")
})

describe("Codex's compaction", () => {
  const input = [{ role: "user", content: "Hi" }, { type: "compaction_trigger" }]
  const usage = { input_tokens: 1000, output_tokens: 2000 }
  const reply = { model: "gpt-5", output: [{ type: "compaction", encrypted_content: "abc" }], usage }
  const compact = async (usd) => {
    await using upstream = await recording((response) => sendJson(response, reply))
    await using proxy = await startModelProxy(upstream.url, capped(usd))
    const response = await post(`${proxy.url}/v1/responses`, { model: "gpt-5", input, service_tier: "default" })
    return { ...(await response.json()), ...(await proxy.summary()), sent: upstream.seen }
  }

  it("is a model call under a cap, with an output limit that OpenAI accepts for it", async () => {
    const { spentUsd, sent } = await compact(0.22)
    expect(spentUsd).toBe(0.02125)
    expect(JSON.parse(sent[0].body).max_output_tokens).toBe(20_000)
  })

  it("is stopped at the cap if that limit cannot be paid for", async () => {
    expect(await compact(0.15)).toMatchObject({ error: { code: "BudgetExceeded" }, sent: [] })
  })
})

describe.each(clients)("$name", ({ model, connect }) => {
  const nickel = nickelOf(model)
  const modes = { whole: (client) => client.ask(nickel), streamed: (client) => readAll(client.stream(nickel)) }

  it.each(Object.entries(modes))("holds a cap in a burst, %s, and is stopped in one try", async (_mode, call) => {
    await using provider = await startProvider()
    await using proxy = await startModelProxy(provider.url, { ...capped(0.3), explain: () => "No more." })
    const client = connect(proxy.url, fetch, model)
    const endings = await Promise.all(Array.from({ length: 12 }, () => call(client).catch((error) => error.message)))

    const summary = await proxy.summary()
    expect(provider.billedUsd()).toBeLessThanOrEqual(0.3)
    expect(summary).toMatchObject({ spentUsd: provider.billedUsd(), unconfirmedUsd: 0, heldUsd: 0 })
    expect(summary.started + summary.blocked).toBe(12)
    expect(endings.filter((text) => text === "Hello there.")).toHaveLength(provider.requests.length)
    expect(endings.filter((text) => text.includes("No more."))).toHaveLength(summary.blocked)
    expect(summary.started).toBeGreaterThan(3)
  })

  it("fails, and the provider is hung up on, when a stop cuts its stream", async () => {
    await using provider = await startProvider({ stall: true })
    await using proxy = await startModelProxy(provider.url, { ...capped(1), explain: () => "No more." })
    const stream = connect(proxy.url, fetch, model).stream(nickel)
    expect((await stream.next()).value).toBe("Hello")
    await Effect.runPromise(proxy.session.expire)
    expect(await failureOf(readAll(stream))).toContain("No more.")
    await provider.allHungUp()
    expect(provider.requests).toHaveLength(1)
  })

  it("reads the same answer through pings", async () => {
    await using provider = await startProvider({ pause: () => Effect.runPromise(Effect.sleep(30)) })
    await using proxy = await startModelProxy(provider.url, { pingMillis: 5, delayMillis: 40 })
    expect(await modes.streamed(connect(proxy.url, fetch, model))).toBe("Hello there.")
  })
})

describe("forwarding", () => {
  it("passes unknown headers, the query and the very bytes, both ways", async () => {
    await using upstream = await recording((response) =>
      response.writeHead(201, { "x-new": "b", "set-cookie": ["a=1", "b=2"] }).end('{ "odd" :1}')
    )
    await using proxy = await startModelProxy(`${upstream.url}/base/?version=2`)
    const body = ` ${JSON.stringify(chat, null, 3)}`
    const headers = { "x-new": "a", authorization: "Bearer k", connection: "x-hop", "x-hop": "1" }
    const reply = await rawRequest(proxy.origin, "/up/v1/chat/completions?beta=true", { method: "POST", headers, body })

    expect(reply).toMatchObject({ status: 201, text: '{ "odd" :1}' })
    expect(reply.headers).toMatchObject({ "x-new": "b", "set-cookie": ["a=1", "b=2"] })
    expect(upstream.seen).toMatchObject([{ url: "/base/v1/chat/completions?beta=true&version=2", body }])
    const sent = upstream.seen[0].headers
    expect(sent).toMatchObject({ "x-new": "a", authorization: "Bearer k", host: new URL(upstream.url).host })
    expect(sent).not.toHaveProperty("x-hop")
  })

  it("adds what the guard needs to a body, and leaves the rest of its text as it is", async () => {
    await using upstream = await recording()
    await using proxy = await startModelProxy(upstream.url)
    const start = '{ "model": "gpt-4o", "seed": 12345678901234567890, "messages": [], "stream": true '
    await fetch(`${proxy.url}/chat/completions`, { method: "POST", body: `${start}}\n` })
    expect(upstream.seen[0].body).toBe(`${start},"stream_options":{"include_usage":true}}`)
  })

  it("makes the provider wait for a client that reads nothing, and in the end hangs up on both", async () => {
    const event = `data: {"choices":[{"delta":{"content":"${Array.from({ length: 12_000 }, (_, n) => n).join(" ")}"}}]}\n\n`
    const hungUp = Promise.withResolvers()
    let sentBytes = 0
    await using upstream = await recording((response) => {
      const fill = () => {
        do sentBytes += event.length
        while (response.write(event))
      }
      sendEvents(response).on("drain", fill).on("close", hungUp.resolve)
      fill()
    })
    await using proxy = await startModelProxy(upstream.url, { pingMillis: 10, layer: layerThatHangsUp })
    const client = request(`${proxy.url}/chat/completions`, { method: "POST" }).on("error", () => {})
    client
      .on("response", (response) => response.on("error", () => {}).pause())
      .end(JSON.stringify({ ...chat, stream: true }))
    await hungUp.promise
    expect(sentBytes).toBeLessThan(64 * 2 ** 20)
  })

  it("fails a stream that the provider cuts off", async () => {
    await using upstream = await recording((response) =>
      sendEvents(response).write(": hi\n\n", () => response.destroy())
    )
    await using proxy = await startModelProxy(upstream.url)
    const text = await (await post(`${proxy.url}/chat/completions`, { ...chat, stream: true })).text()
    expect(text).toMatch(/^: hi\n\ndata: \{"error":.*connection to .* failed/)
  })

  it("passes free traffic with no step", async () => {
    await using upstream = await recording()
    await using proxy = await startModelProxy(upstream.url, capped(0))
    expect((await fetch(`${proxy.url}/api/hello`, { method: "HEAD" })).status).toBe(200)
    expect((await fetch(`${proxy.url}/v1/files`, { method: "POST", body: "a file" })).status).toBe(200)
    expect(upstream.seen.map(({ method, body }) => [method, body])).toEqual([
      ["HEAD", ""],
      ["POST", "a file"]
    ])
    expect(await proxy.summary()).toMatchObject({ started: 0, blocked: 0 })
  })

  it.each([
    ["/other/v1/models", 404],
    ["/constructor/v1/models", 404],
    ["/up/../models", 400],
    ["/up/v1/%2e%2E/%2e./models", 400],
    ["/up/v1/..%2f..%2fmodels", 400],
    ["/up/v1/..\\..\\models", 400],
    ["/up/..;/models", 400],
    ["/up/v1/models#x", 400]
  ])("refuses %s", async (path, status) => {
    await using upstream = await recording()
    await using proxy = await startModelProxy(`${upstream.url}/base`)
    expect([(await rawRequest(proxy.origin, path)).status, upstream.seen]).toEqual([status, []])
  })

  it("takes a path that looks like a host for a path", async () => {
    await using upstream = await recording()
    await using other = await recording()
    await using proxy = await startModelProxy(upstream.url)
    await rawRequest(proxy.origin, `/up//${new URL(other.url).host}/models`)
    expect([upstream.seen.length, other.seen.length]).toEqual([1, 0])
  })

  it("neither follows a redirect nor lets the client follow it", async () => {
    await using other = await recording()
    await using upstream = await recording((response) => response.writeHead(307, { location: other.url }).end())
    await using proxy = await startModelProxy(upstream.url)
    expect([(await post(`${proxy.url}/chat/completions`, chat)).status, other.seen]).toEqual([502, []])
  })

  it("answers a WebSocket upgrade with 426", async () => {
    await using upstream = await recording()
    await using proxy = await startModelProxy(upstream.url)
    const headers = { connection: "Upgrade", upgrade: "websocket" }
    expect((await rawRequest(proxy.origin, "/up/v1/responses", { headers })).status).toBe(426)
  })

  it("charges nothing for a provider that cannot be reached", async () => {
    const upstream = await recording()
    await upstream[Symbol.asyncDispose]()
    await using proxy = await startModelProxy(upstream.url, capped(1))
    const response = await post(`${proxy.url}/chat/completions`, chat)
    expect([response.status, (await response.json()).message]).toEqual([502, expect.stringContaining("ECONNREFUSED")])
    expect(await proxy.summary()).toMatchObject({ spentUsd: 0, heldUsd: 0 })
  })

  it("settles a call whose client has left", async () => {
    const left = Promise.withResolvers()
    await using provider = await startProvider({ pause: () => left.promise })
    await using proxy = await startModelProxy(provider.url, capped(1))
    const response = await post(`${proxy.url}/chat/completions`, { ...chat, stream: true })
    await response.body.cancel()
    await expect.poll(() => proxy.session.inFlight.isEmpty).toBe(true)
    left.resolve()
    await expect.poll(() => proxy.summary()).toMatchObject({ spentUsd: provider.billedUsd(), heldUsd: 0 })
  })
})

describe("compressed bodies", () => {
  const codecs = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync, zstd: zstdCompressSync }
  const send = (proxy, encoding, body) =>
    fetch(`${proxy.url}/chat/completions`, { method: "POST", headers: { "content-encoding": encoding }, body })

  it.each(Object.entries(codecs))("meters a request and a reply in %s", async (encoding, compress) => {
    const reply = { model: "gpt-4o", usage: { prompt_tokens: 1000, completion_tokens: 0 } }
    await using upstream = await recording((response) =>
      response.writeHead(200, { "content-encoding": encoding }).end(compress(JSON.stringify(reply)))
    )
    await using proxy = await startModelProxy(upstream.url, capped(0.05))
    expect(await (await send(proxy, encoding, compress(JSON.stringify(chat)))).json()).toEqual(reply)
    // With no limit of its own, the guard writes one, and the body goes on as plain text.
    await send(proxy, encoding, compress(JSON.stringify({ ...chat, max_tokens: undefined })))

    expect(upstream.seen.map(({ headers }) => headers["content-encoding"])).toEqual([encoding, undefined])
    expect(JSON.parse(upstream.seen[1].body).max_completion_tokens).toBeGreaterThan(0)
    expect(await proxy.summary()).toMatchObject({ spentUsd: 0.005, unconfirmedUsd: 0 })
  })

  it.each([
    [
      "is too large once it is decompressed",
      "zstd",
      () => zstdCompressSync(Buffer.alloc(MAX_REQUEST_MIB * 2 ** 20 + 1)),
      413
    ],
    ["is damaged", "gzip", () => "not gzip", 400],
    ["is in an unknown encoding", "lzma", () => "x", 415]
  ])("refuses one that %s", async (_kind, encoding, body, status) => {
    await using upstream = await recording()
    await using proxy = await startModelProxy(upstream.url)
    expect([(await send(proxy, encoding, body())).status, upstream.seen]).toEqual([status, []])
  })
})

describe("a stream that waits", () => {
  const waiting = { pingMillis: 5, delayMillis: 60 }
  const codex = { originator: "codex_exec" }

  it.each([
    ["/v1/messages", {}, "event: ping"],
    ["/v1/chat/completions", {}, ": ping"],
    ["/v1/responses", codex, "event: response.in_progress"],
    ["/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse", {}, "data: {}"]
  ])("gets pings on %s, and then the provider's error", async (path, headers, ping) => {
    await using upstream = await recording((response) => sendJson(response, { error: { message: "Busy." } }, 529))
    await using proxy = await startModelProxy(upstream.url, waiting)
    const { body } = await post(proxy.url + path, { ...chat, stream: true }, headers)
    let text = ""
    const sink = new WritableStream({ write: (chunk) => void (text += Buffer.from(chunk)) })
    await body.pipeTo(sink).catch(() => {})
    expect([text.split("\n")[0], text]).toEqual([ping, expect.stringContaining('"message":"Busy."')])
  })

  it("keeps its status if no stream was asked for", async () => {
    await using upstream = await recording((response) => sendJson(response, {}, 529))
    await using proxy = await startModelProxy(upstream.url, waiting)
    expect((await post(`${proxy.url}/v1/messages`, chat)).status).toBe(529)
  })

  it.each(["responses", "chat"])(
    "gives the AI SDK, which opencode uses, a stop that is final in %s",
    async (format) => {
      await using upstream = await recording()
      await using proxy = await startModelProxy(upstream.url, { ...waiting, ...capped(0), explain: () => "No more." })
      const model = createOpenAI({ baseURL: `${proxy.url}/v1`, apiKey: "key" })[format]("gpt-4o")
      const errors = []
      await streamText({
        model,
        prompt: "Hi",
        maxRetries: 0,
        onError: ({ error }) => errors.push(error)
      }).consumeStream()
      expect(errors[0]).toMatchObject({ message: "No more.", isRetryable: false })
    }
  )

  it("tells Codex of a stop with response.failed", async () => {
    await using upstream = await recording()
    await using proxy = await startModelProxy(upstream.url, { ...capped(0), explain: () => "No more." })
    const response = await post(`${proxy.url}/v1/responses`, { model: "gpt-5", input: "Hi", stream: true }, codex)
    expect([response.status, JSON.parse((await response.text()).split("data: ")[1])]).toMatchObject([
      200,
      { type: "response.failed", response: { error: { code: "invalid_prompt", message: "No more." } } }
    ])
  })
})
