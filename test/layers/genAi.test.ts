import Anthropic from "@anthropic-ai/sdk"
import { Breakwater, GuardEvent } from "breakwater"
import { Layer, Schema } from "effect"
import { FetchHttpClient } from "effect/http"
import { OtlpSerialization, OtlpTracer } from "effect/observability"
import { expect, it } from "vitest"
import { sendJson, serve } from "../support/server.ts"
import { testShield } from "../support/shield.ts"
import { replyFor } from "../support/wire.ts"

const call = { id: "1", input: 100, output: 20, request: {} }
const messages = [{ role: "user", content: "secret" }]

/** Runs a session whose calls, to any address, `handle` answers. Gives the steps' spans as a collector got them. */
const spansOf = async (handle, body, options = { limits: { usd: 1 } }) => {
  const exported = []
  const events = []
  await using collector = await serve(({ body }, response) => (exported.push(body), sendJson(response, {})))
  await using host = await serve((request, response) =>
    typeof handle === "function" ? handle(request, response) : sendJson(response, handle)
  )
  const otlp = OtlpTracer.layer({ url: collector.url, resource: { serviceName: "test" } }).pipe(
    Layer.provide([OtlpSerialization.layerJson, FetchHttpClient.layer])
  )
  const { shield } = testShield({
    layer: Layer.provide(Breakwater.layerObservability, otlp),
    onEvent: (event) => void events.push(event),
    fetch: async (input, init) => {
      const request = new Request(input, init)
      return fetch(host.url + new URL(request.url).pathname, { method: "POST", body: await request.text() })
    }
  })
  await shield.session(options, (session) =>
    body(session, async (url, json) =>
      (await session.fetch(url, { method: "POST", body: JSON.stringify(json) })).text()
    )
  )
  await shield.close()

  expect(events.length).toBeGreaterThan(2)
  expect(events.filter((event) => !Schema.is(GuardEvent)(event))).toEqual([])
  expect(JSON.stringify([exported, events])).not.toMatch(/secret|Hello/)
  return exported
    .flatMap((text) => JSON.parse(text).resourceSpans.flatMap((each) => each.scopeSpans.flatMap(({ spans }) => spans)))
    .filter(({ name }) => name === "breakwater.step")
    .map(({ attributes }) =>
      Object.fromEntries(
        attributes
          .filter(({ key }) => !key.startsWith("breakwater."))
          .map(({ key, value }) => [key, Object.values(value)[0]])
      )
    )
}

it("describes a streamed call, with its cached tokens as part of its input", async () => {
  const { events } = replyFor("/messages", { ...call, model: "claude-haiku-4-5-20251001", cached: 60, written: 30 })
  const stream = (_request, response) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""))
  const spans = await spansOf(stream, ({ fetch }) =>
    new Anthropic({ apiKey: "secret", baseURL: "http://127.0.0.1:8000", fetch }).messages
      .stream({ model: "claude-haiku-4-5", max_tokens: 500, messages })
      .finalMessage()
  )
  expect(spans).toEqual([
    {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "anthropic",
      "gen_ai.request.model": "claude-haiku-4-5",
      "gen_ai.request.max_tokens": 500,
      "gen_ai.request.stream": true,
      "gen_ai.response.model": "claude-haiku-4-5-20251001",
      "gen_ai.usage.input_tokens": 100,
      "gen_ai.usage.output_tokens": 20,
      "gen_ai.usage.cache_read.input_tokens": 60,
      "gen_ai.usage.cache_write.input_tokens": 30,
      "gen_ai.usage.cache_creation.input_tokens": 30,
      "server.address": "127.0.0.1",
      "server.port": 8000
    }
  ])
})

it.each([
  ["https://api.openai.com/v1/responses", "gpt-5", "chat", "openai"],
  ["https://acme.openai.azure.com/openai/v1/chat/completions", "gpt-4o", "chat", "azure.ai.openai"],
  ["https://api.groq.com/openai/v1/chat/completions", "openai/gpt-oss-120b", "chat", "groq"],
  ["https://llm.acme.test/openai/deployments/secret/chat/completions", "gpt-4o", "chat", "azure.ai.openai"],
  ["https://llm.acme.test/secret/chat/completions", "mine", "chat", "llm.acme.test"],
  [
    "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-pro:generateContent?key=secret",
    "gemini-2.5-pro",
    "generate_content",
    "gcp.gemini"
  ]
])("names the operation and provider of %s", async (url, model, operation, provider) => {
  const { whole } = replyFor(new URL(url).pathname, { ...call, model })
  expect(await spansOf(whole, (_session, post) => post(url, { model, messages }), {})).toMatchObject([
    {
      "gen_ai.operation.name": operation,
      "gen_ai.provider.name": provider,
      "gen_ai.request.model": model,
      "gen_ai.usage.output_tokens": 20,
      "server.port": 443
    }
  ])
})

const CHAT = "http://127.0.0.1/v1/chat/completions"
const answer = replyFor(CHAT, { ...call, model: "gpt-5" }).whole

it("describes embeddings", async () => {
  const model = "text-embedding-3-small"
  const [span] = await spansOf({ model, data: [], usage: { prompt_tokens: 7, total_tokens: 7 } }, (_session, post) =>
    post("http://127.0.0.1/v1/embeddings", { model, input: "secret" })
  )
  expect(span).toMatchObject({ "gen_ai.operation.name": "embeddings", "gen_ai.usage.input_tokens": 7 })
  expect(Object.keys(span)).not.toContain("gen_ai.request.max_tokens")
})

it("gives the output limit that the guard sent", async () => {
  let sent
  const [span] = await spansOf(
    ({ body }, response) => ((sent = JSON.parse(body)), sendJson(response, answer)),
    (_session, post) => post(CHAT, { model: "gpt-5", messages, max_completion_tokens: 128_000 })
  )
  expect(span["gen_ai.request.max_tokens"]).toBe(sent.max_completion_tokens ?? sent.max_tokens)
  expect(span["gen_ai.request.max_tokens"]).toBeLessThan(128_000)
})

it.each([
  ["the provider's error", "gpt-5", (_request, response) => sendJson(response, { error: "secret" }, 429), "429"],
  ["a block", "unpriced", answer, "UnpricedModel"],
  ["a reply with no usage", "gpt-5", { choices: [] }, undefined]
])("reports no tokens after %s", async (_kind, model, handle, errorType) => {
  const [span] = await spansOf(handle, (_session, post) => post(CHAT, { model, messages }))
  expect([span["gen_ai.request.model"], span["error.type"]]).toEqual([model, errorType])
  expect(Object.keys(span).filter((key) => key.startsWith("gen_ai.usage"))).toEqual([])
})

it("describes a step that names a model, but not one around a model call, nor any other step", async () => {
  const declared = { model: "gpt-5", maxUsd: 0.5, usage: () => ({ inputTokens: 100, outputTokens: 20 }) }
  const spans = await spansOf(answer, async (session, post) => {
    await session.step(async () => "secret", declared)
    await session.step(() => post(CHAT, { model: "gpt-5", messages, max_tokens: 100 }), declared)
    await session.step(async () => "secret", { tool: "search", args: { query: "secret" } })
  })
  const described = expect.objectContaining({ "gen_ai.provider.name": "openai", "gen_ai.usage.input_tokens": 100 })
  expect(spans).toEqual([described, described, {}, {}])
})
