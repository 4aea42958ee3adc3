import { Breakwater, Guard, ProviderMemory } from "breakwater"
import { layerGuardedClient, unwrapStop } from "breakwater/http"
import { stopOf } from "breakwater/promise"
import { recordingTelemetry } from "breakwater/testing"
import { Effect, Layer } from "effect"
import { FetchHttpClient, HttpBody, HttpClient } from "effect/http"
import { describe, expect, it } from "vitest"
import { CHAT, geminiAt, MESSAGES, RESPONSES, stopIn } from "../support/calls.ts"
import { mediaOf, startProvider, tokensIn } from "../support/provider.ts"
import { sendJson } from "../support/server.ts"
import { gate, testShield } from "../support/shield.ts"

const [OPUS, GEMINI] = ["claude-opus-4-8", geminiAt("gemini-2.5-pro")]
const text = (tokens, word = "abc ") => word.repeat(tokens)
const user = (content) => ({ role: "user", content })
const opus = (messages, more) => ({ model: OPUS, max_tokens: 128_000, messages, ...more })
const hi = opus([user("Hi")])
const pdf = user([{ type: "document", source: { type: "base64", media_type: "application/pdf", data: mediaOf(7000) } }])

/** Runs `body` in a session against a billing provider, and checks that the books equal its bill, within the cap. */
const run = async ({ provider: providerOptions, shield: shieldOptions, usd = 1, ...options }, body) => {
  await using provider = await startProvider({ outputTokens: () => 100, ...providerOptions })
  const telemetry = recordingTelemetry()
  const { shield, advance } = testShield({
    ...shieldOptions,
    layer: Layer.merge(telemetry.layer, shieldOptions?.layer ?? Layer.empty)
  })
  await shield.session({ limits: { usd }, ...options }, async (session) => {
    const post = (path, json, init) =>
      session.fetch(provider.url + path, { method: "POST", body: JSON.stringify(json), ...init })
    const heldUsd = () => telemetry.ofTag("StepStarted").at(-1).maxUsd
    await body({ post, provider, session, shield, advance, heldUsd })
    expect((await session.summary()).spentUsd).toBeCloseTo(provider.billedUsd(), 8)
    expect(provider.billedUsd()).toBeLessThanOrEqual(usd)
  })
}

describe("a caller's output limit", () => {
  it("is lowered when it is not affordable, with its thinking budget", () =>
    run({ usd: 0.1 }, async ({ post, provider }) => {
      const thinking = { type: "enabled", budget_tokens: 127_999 }
      expect((await post(MESSAGES, { ...hi, thinking })).status).toBe(200)
      expect(provider.requests).toMatchObject([
        {
          limit: expect.toSatisfy((limit) => limit > 3000 && limit < 4000),
          thinking: { type: "enabled", budget_tokens: 2048 }
        }
      ])
    }))

  it("is not lowered so far that no thinking budget fits", () =>
    run({ usd: 0.03 }, async ({ post }) => {
      expect((await post(MESSAGES, { ...hi, thinking: { budget_tokens: 2000 } })).status).toBe(402)
      expect((await post(MESSAGES, hi)).status).toBe(200)
    }))

  it("gives a stop if the lowered limit cuts the answer, and the next such call is not sent", () =>
    run({ provider: { outputTokens: () => 50_000 } }, async ({ post, provider }) => {
      const stop = await stopIn(post(MESSAGES, hi))
      expect(stop).toMatchObject({ _tag: "StepOverran", reason: { cutAtTokens: provider.requests[0].limit } })
      expect((await stopIn(post(MESSAGES, hi))).message).toMatch(
        /an answer of \d+ tokens \(with less it would probably/
      )
      expect(provider.requests).toHaveLength(1)
    }))

  it("is not lowered below the answers that its agent got in earlier sessions", async () => {
    await using provider = await startProvider()
    const { shield } = testShield({ store: "memory", agent: "writer" })
    await shield.register("writer", { usd: 0.14 })
    const body = JSON.stringify({ model: "gpt-4o", messages: [], max_tokens: 5000, service_tier: "default" })
    const ask = async () => (await shield.fetch(provider.url + CHAT, { method: "POST", body })).status
    expect([await ask(), await ask(), await ask(), provider.requests.length]).toEqual([200, 200, 402, 2])
  })

  it("stays with keepOutputLimit, in nested sessions too", () =>
    run({ keepOutputLimit: true }, async ({ post, shield }) => {
      const stop = await shield.session({}, () => stopIn(post(MESSAGES, { ...hi, inference_geo: "global" })))
      expect(stop.reason.message).toBe(
        "It could cost $3.2056, and the limit of $1.00 has $1.00 left. That is $3.20 for its output limit of 128000 tokens, plus $0.0056 for up to 1116 tokens of input (going by the request's size). Raise limits.usd, or lower the request's output limit."
      )
    }))

  it("stays in a request whose body is signed", () =>
    run({}, async ({ post }) => {
      const headers = { authorization: "AWS4-HMAC-SHA256 Credential=test" }
      expect((await stopIn(post(MESSAGES, hi, { headers }))).reason._tag).toBe("BudgetExceeded")
    }))

  it.each([
    ["is not affordable", 2],
    ["is affordable once", 4]
  ])("that %s lets calls made in one tick run side by side", (_what, usd) => {
    const all = gate()
    let arrived = 0
    const pause = () => (++arrived === 4 && all.resolve(), all.promise)
    return run({ usd, provider: { pause } }, ({ post }) =>
      Promise.all(Array.from({ length: 4 }, async () => expect((await post(MESSAGES, hi)).status).toBe(200)))
    )
  })

  it("is lowered only once through two guarded fetches", async () => {
    await using provider = await startProvider({ outputTokens: () => 100 })
    const inner = testShield().shield
    const limitThrough = (shield) =>
      shield.session({ limits: { usd: 1 } }, async (session) => {
        await session.fetch(provider.url + MESSAGES, { method: "POST", body: JSON.stringify(hi) })
        return provider.requests.at(-1).limit
      })
    expect(await limitThrough(testShield({ fetch: inner.fetch }).shield)).toBe(await limitThrough(inner))
  })
})

describe("an account on the priority tier", () => {
  const essay = { model: "gpt-5.4", input: "Write.", max_output_tokens: 60_000 }
  const provider = { priority: true, outputTokens: () => 60_000 }

  it("cannot be taken past the cap by its first call", () =>
    run({ provider }, async ({ post }) => expect((await stopIn(post(RESPONSES, essay)))._tag).toBe("StepOverran")))

  it("is named in a refusal, with the field that rules it out", () =>
    run({ provider, keepOutputLimit: true }, async ({ post }) => {
      expect((await stopIn(post(RESPONSES, essay))).message).toContain('service_tier: "default"')
      expect((await post(RESPONSES, { ...essay, service_tier: "default" })).status).toBe(200)
    }))
})

describe("a request that goes on from a metered one", () => {
  const mark = { cache_control: { type: "ephemeral" } }
  const long = user(text(20_000))
  const reply = { role: "assistant", content: "Done." }
  const first = opus([long], { max_tokens: 100, system: "Be brief.", inference_geo: "global" })
  const next = (messages = [long, reply, user("More.")], more) => ({ ...first, messages, ...more })
  const meteredTokens = (request) => tokensIn(JSON.stringify(request)) + 100
  const heldTokens = async (before, after, path = MESSAGES, shield) => {
    let tokens
    await run({ usd: 100, shield }, async ({ post, heldUsd, provider }) => {
      await post(path, before)
      await post(path, after)
      tokens = (heldUsd() - 0.0025) / 5e-6
      expect(provider.counts).toEqual([])
    })
    return Math.round(tokens)
  }

  it("reserves the earlier input and output, the new bytes and 1,000", async () =>
    expect(await heldTokens(first, next())).toBe(
      meteredTokens(first) + JSON.stringify([reply, user("More.")]).length - 1 + 1000
    ))

  it("is recognised when its cache mark has moved on", async () => {
    const marked = (content) => user([{ type: "text", text: content, ...mark }])
    const [before, after] = [next([marked(long.content)]), next([long, reply, marked("More.")])]
    expect(await heldTokens(before, after)).toBeLessThan(22_000 * 1.25)
  })

  it("adds an image by the rule for images", async () => {
    const image = user([{ type: "image", source: { type: "url", url: "u" } }])
    expect(await heldTokens(first, next([long, reply, image]))).toSatisfy((n) => n > 29_000 && n < 30_000)
  })

  it("knows the size of a document that was in the earlier one", async () =>
    expect(await heldTokens(next([pdf]), next([pdf, reply, user("More.")]))).toBeLessThan(9000))

  it.each([
    ["another system prompt", next(undefined, { system: "Be long." })],
    ["other tools", next(undefined, { tools: [{ name: "search" }] })],
    ["a field that is not known", next(undefined, { invented: true })],
    ["another model", next(undefined, { model: "claude-opus-4-7" })],
    ["an earlier message changed", next([user(text(20_000, "xyz ")), reply])],
    ["a new document", next([long, reply, pdf])],
    ["a deferred tool loaded", next([long, user([{ type: "tool_result", content: [{ type: "tool_reference" }] }])])]
  ])("is not recognised with %s", async (_what, after) =>
    expect(await heldTokens(first, after)).toBeGreaterThan(80_000)
  )

  it("is not recognised where the provider clears old tool results", async () => {
    const clearing = { context_management: { edits: [{ type: "clear_tool_uses_20250919" }] } }
    expect(await heldTokens(next([long], clearing), next(undefined, clearing))).toBeGreaterThan(80_000)
  })

  it("is remembered as a digest, in a memory that can be replaced", async () => {
    const kept = []
    const layer = Layer.succeed(ProviderMemory, {
      recall: (keys) => Effect.succeed(keys.map(() => undefined)),
      remember: (sizes) => Effect.sync(() => kept.push(...sizes))
    })
    expect(await heldTokens(first, next(), MESSAGES, { layer })).toBeGreaterThan(80_000)
    expect(kept.map(([key, { tokens }]) => [key.length, tokens])).toEqual([
      [44, meteredTokens(first)],
      [44, meteredTokens(next())]
    ])
    expect(JSON.stringify(kept)).not.toMatch(/abc |brief/)
  })

  it("is unknown to another shield", async () => {
    await using provider = await startProvider({ outputTokens: () => 100, count: (_p, _b, response) => response.end() })
    const status = (shield, usd, json) =>
      shield.session({ limits: { usd } }, async ({ fetch }) => {
        return (await fetch(provider.url + MESSAGES, { method: "POST", body: JSON.stringify(json) })).status
      })
    const [mine, theirs] = [testShield().shield, testShield().shield]
    await status(mine, 1, first)
    expect([await status(theirs, 0.2, next()), await status(mine, 0.2, next())]).toEqual([402, 200])
  })
})

describe("the context window", () => {
  it("is the most input that is reserved", () =>
    run({ usd: 100 }, async ({ post, heldUsd }) => {
      await post(RESPONSES, { model: "gpt-4o", input: text(100_000), max_output_tokens: 100, service_tier: "default" })
      expect(heldUsd()).toBe(0.321)
    }))

  it.each([
    ["a batch of embeddings", "/v1/embeddings", { model: "text-embedding-3-large", input: Array(999).fill(text(999)) }],
    ["a model whose listed window may be too small", CHAT, { model: "deepseek-chat", messages: [user(text(999_000))] }]
  ])("does not bound %s", (_what, path, request) =>
    run({ usd: 0.2 }, async ({ post }) => expect((await post(path, request)).status).toBe(402))
  )
})

describe("the provider is asked to count", () => {
  const long = text(100_000)

  it.each([
    ["a PDF", MESSAGES, opus([pdf], { stream: true }), "/v1/messages/count_tokens"],
    ["a long prompt", `${MESSAGES}?beta=true`, opus([user(long)]), "/v1/messages/count_tokens?beta=true"],
    ["a stored response", RESPONSES, { model: "gpt-5.4", previous_response_id: "r" }, "/v1/responses/input_tokens"],
    ["a long chat", CHAT, { model: "gpt-5.4", messages: [user(long)] }, "/v1/responses/input_tokens"],
    [
      "a file for Gemini",
      `${geminiAt("gemini-2.5-pro", "streamGenerateContent")}?alt=sse&key=k`,
      { contents: [{ parts: [{ inlineData: { mimeType: "application/pdf", data: mediaOf(800) } }] }] },
      `${geminiAt("gemini-2.5-pro", "countTokens")}?key=k`
    ]
  ])("%s that does not fit otherwise, with the caller's key", (_what, path, request, url) =>
    run({}, async ({ post, provider, session }) => {
      const response = await post(path, request, { headers: { "x-api-key": "k", "idempotency-key": "once" } })
      expect([response.status, (await response.text()).includes("Hello")]).toEqual([200, true])
      expect(provider.counts).toMatchObject([{ url, headers: { "x-api-key": "k" } }])
      expect(provider.counts[0].headers).not.toHaveProperty("idempotency-key")
      expect((await session.summary()).modelCalls).toBe(1)
    })
  )

  it("in the shape that each of Google's APIs takes", () =>
    run({ usd: 0.5 }, async ({ post, provider }) => {
      const request = { contents: [{ parts: [{ text: long }] }], safetySettings: [] }
      await post(GEMINI, request)
      await post("/v1/publishers/google/models/gemini-2.5-pro:generateContent", { ...request, labels: {} })
      const { contents } = request
      expect(provider.counts.map((count) => count.request)).toEqual([
        { generateContentRequest: { contents, model: "models/gemini-2.5-pro" } },
        { contents }
      ])
    }))

  it.each([
    ["fits as it is", 10, MESSAGES, opus([user(long)]), 200],
    ["is short", 0.02, MESSAGES, hi, 200],
    ["would not fit with no input at all", 1, MESSAGES, opus([user(long)]), 402, { keepOutputLimit: true }],
    ["names a conversation, which can grow", 1, RESPONSES, { model: "gpt-5.4", conversation: "c" }, 402]
  ])("nothing for a call that %s", (_what, usd, path, request, status, options) =>
    run({ usd, ...options }, async ({ post, provider }) => {
      expect([(await post(path, request)).status, provider.counts]).toEqual([status, []])
    })
  )

  it.each([
    ["an error", (response) => sendJson(response, { input_tokens: 5 }, 429)],
    ["no count", (response) => sendJson(response, { input_tokens: 0 })],
    ["a lost connection", (response) => response.destroy()]
  ])("and the call is blocked if it answers with %s", (_what, answer) =>
    run({ provider: { count: (_path, _body, response) => answer(response) } }, async ({ post, provider }) => {
      expect((await stopIn(post(MESSAGES, opus([pdf])))).reason._tag).toBe("UnboundedCost")
      expect((await stopIn(post(MESSAGES, opus([user(long)])))).message).toMatch(/request's size.*send less input/)
      expect([provider.counts.length, provider.requests.length]).toEqual([2, 0])
    })
  )

  it("and is hung up on after five seconds", () => {
    const [asked, hungUp] = [gate(), gate()]
    const count = (_path, _body, response) => asked.resolve(response.on("close", hungUp.resolve))
    return run({ provider: { count } }, async ({ post, advance }) => {
      const stop = stopIn(post(MESSAGES, opus([pdf])))
      await asked.promise
      await advance("5 seconds")
      expect((await stop).reason._tag).toBe("UnboundedCost")
      await hungUp.promise
    })
  })

  it("through Effect's HttpClient too", async () => {
    await using provider = await startProvider({ outputTokens: () => 100 })
    const body = HttpBody.jsonUnsafe(opus([pdf]))
    const status = await HttpClient.post(provider.url + MESSAGES, {
      body,
      urlParams: { beta: "true" },
      headers: { "x-api-key": "k" }
    }).pipe(
      unwrapStop,
      Effect.map((response) => response.status),
      Guard.session({ limits: { usd: 1 } }),
      Effect.provide([Breakwater.layerMemory, layerGuardedClient.pipe(Layer.provide(FetchHttpClient.layer))]),
      Effect.runPromise
    )
    expect([status, provider.counts]).toMatchObject([
      200,
      [{ url: "/v1/messages/count_tokens?beta=true", headers: { "x-api-key": "k" } }]
    ])
  })
})

it.each([
  [
    { usd: 0.1 },
    { maxUsd: 0.25 },
    "It could cost $0.25, and the limit of $0.10 has $0.10 left. That is its maxUsd. Raise limits.usd, or lower maxUsd."
  ],
  [
    { usd: 0.1 },
    { model: "gpt-4o", maxInputTokens: 1000, maxOutputTokens: 16_000 },
    "It could cost $0.1625, and the limit of $0.10 has $0.10 left. That is $0.16 for 16000 tokens of output, plus $0.0025 for 1000 tokens of input. Raise limits.usd, or lower maxOutputTokens."
  ],
  [
    { tokens: 500 },
    { maxUsd: 1, maxInputTokens: 1000, maxOutputTokens: 10 },
    "It could use 1010 tokens, and the limit of 500 tokens has 500 tokens left. That is 1000 tokens of input, plus 10 tokens of output. Raise limits.tokens, or lower maxInputTokens."
  ]
])("under %j, the refusal of a step that declares %j names the part to lower", async (limits, options, message) => {
  const stop = await testShield().shield.session({ limits }, (session) => session.step(() => {}, options).catch(stopOf))
  expect(stop.reason.message).toBe(message)
})
