/** Options that cost nothing pass under a cap, as real clients send them. Those beside them that can cost more do not. */
import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock"
import { anthropic } from "@ai-sdk/anthropic"
import { createGateway } from "@ai-sdk/gateway"
import { createMistral } from "@ai-sdk/mistral"
import { openai } from "@ai-sdk/openai"
import { generateText } from "ai"
import OpenAI from "openai"
import { describe, expect, it } from "vitest"
import { withHost } from "../support/hosts.ts"
import { sendJson } from "../support/server.ts"

/** The server answers every request with an error, since all that matters is whether one came. */
const isSent = (call) =>
  withHost(
    { options: { limits: { usd: 5 } }, handle: (_call, response) => sendJson(response, {}, 404) },
    async ({ session, url, received }) => {
      const error = await call({ fetch: session.fetch, baseURL: `${url}/v4/ai`, apiKey: "dummy" }).catch(String)
      if (received.length === 0) expect(error).toContain("Its cost has no upper bound")
      return received.length > 0
    }
  )

const edits = (type) => ({ edits: [{ type }] })
const [clearing, compacting] = [edits("clear_tool_uses_20250919"), edits("compact_20260112")]

describe("through the AI SDK", () => {
  const models = {
    mistral: (settings) => createMistral(settings)("mistral-large-latest"),
    bedrock: (settings) =>
      createAmazonBedrock({ ...settings, region: "us-east-1" })("us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
    gateway: (settings) => createGateway(settings)("anthropic/claude-sonnet-4-6")
  }
  const isSentTo = (host, options) =>
    isSent((settings) => generateText({ model: models[host](settings), prompt: "Hi", maxRetries: 0, ...options }))

  it.each([
    ["mistral", { mistral: { documentImageLimit: 8, documentPageLimit: 8 } }, true],
    ["bedrock", { bedrock: { anthropicBeta: ["interleaved-thinking-2025-05-14"] } }, true],
    ["bedrock", { bedrock: { additionalModelRequestFields: { context_management: clearing } } }, true],
    ["bedrock", { bedrock: { additionalModelRequestFields: { context_management: compacting } } }, false],
    ["gateway", { anthropic: { contextManagement: clearing } }, true],
    ["gateway", { anthropic: { contextManagement: compacting } }, false],
    ["gateway", { openai: { contextManagement: [{ type: "compaction", compactThreshold: 1000 }] } }, false],
    ["gateway", { openai: { promptCacheOptions: { mode: "explicit" } } }, true],
    ["gateway", { openai: { promptCacheOptions: { ttl: "12h" } } }, false],
    ["gateway", { bedrock: { reasoningConfig: { type: "enabled", budgetTokens: 2000 } } }, true],
    ["gateway", { bedrock: { additionalModelRequestFields: { max_tokens: 64_000 } } }, false],
    ["gateway", { groq: { reasoningFormat: "parsed" }, mistral: { safePrompt: true } }, true]
  ])("to %s, %j is sent: %s", async (host, providerOptions, expected) => {
    expect(await isSentTo(host, { providerOptions })).toBe(expected)
  })

  it.each([
    ["bash", anthropic.tools.bash_20250124({}), true],
    ["apply_patch", openai.tools.applyPatch({}), true],
    ["shell", openai.tools.shell({}), true],
    ["shell", openai.tools.shell({ environment: { type: "containerAuto" } }), false],
    ["code_execution", anthropic.tools.codeExecution_20250825(), false]
  ])("to the gateway, the built-in tool %s is sent only if it runs on the client", async (name, tool, expected) => {
    expect(await isSentTo("gateway", { tools: { [name]: tool } })).toBe(expected)
  })
})

it.each([
  ["Gemini", { extra_body: { google: { thinking_config: { include_thoughts: true } } } }, true],
  ["Gemini", { extra_body: { google: { cached_content: "cachedContents/1" } } }, false],
  ["LiteLLM", { extra_body: { plugins: [{ id: "web" }] } }, false],
  ["LiteLLM", { drop_params: true, tags: ["team"], litellm_session_id: "1", timeout: 30 }, true],
  ["LiteLLM", { fallbacks: ["o1-pro"] }, false],
  ["vLLM", { cache_salt: "1", bad_words: ["no"], truncate_prompt_tokens: 1000, add_special_tokens: false }, true],
  ["vLLM", { best_of: 4 }, false],
  ["llama.cpp", { mirostat: 2, dry_multiplier: 0.8, repeat_last_n: 64, json_schema: {} }, true],
  ["llama.cpp", { n_predict: -1 }, false],
  ["Z.ai", { request_id: "1", user_id: "1" }, true]
])("through OpenAI's SDK, %s's %j is sent: %s", async (_server, fields, expected) => {
  const request = { model: "gemini-2.5-flash", messages: [{ role: "user", content: "Hi" }], ...fields }
  expect(await isSent((settings) => new OpenAI(settings).chat.completions.create(request))).toBe(expected)
})
