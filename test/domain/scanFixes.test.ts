/** Runs each fix that the scan suggests for an installed SDK, to show that it really guards the call. */
import * as aiSdk from "@ai-sdk/openai"
import { Anthropic } from "@anthropic-ai/sdk"
import { GoogleGenAI } from "@google/genai"
import { ChatAnthropic } from "@langchain/anthropic"
import * as langChain from "@langchain/openai"
import { Agent, OpenAIProvider, OpenAIResponsesModel, run, setTracingDisabled } from "@openai/agents"
import { embed, generateText } from "ai"
import { createShield, stopOf } from "breakwater/promise"
import { createAgent } from "langchain"
import { AzureOpenAI, OpenAI } from "openai"
import { afterAll, beforeEach, expect, it, vi } from "vitest"
import { scanSource } from "../../src/domain/scan/scanSource.ts"
import { startProvider } from "../support/provider.ts"

setTracingDisabled(true)

const provider = await startProvider()
afterAll(() => provider[Symbol.asyncDispose]())

beforeEach(() => {
  for (const name of ["OPENAI", "ANTHROPIC", "GEMINI", "AZURE_OPENAI"]) vi.stubEnv(`${name}_API_KEY`, "test")
  for (const name of ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "AZURE_OPENAI_BASE_PATH"]) vi.stubEnv(name, provider.url)
  for (const name of ["OPENAI_API_VERSION", "AZURE_OPENAI_API_VERSION"]) vi.stubEnv(name, "1")
  vi.stubEnv("AZURE_OPENAI_API_DEPLOYMENT_NAME", "gpt-4o")
})

const model = "gpt-4o"
const messages = [{ role: "user", content: "Hello" }]
const sdks = {
  ...langChain,
  ...aiSdk,
  OpenAI,
  AzureOpenAI,
  Anthropic,
  GoogleGenAI,
  ChatAnthropic,
  createAgent,
  OpenAIProvider,
  OpenAIResponsesModel,
  Agent: class extends Agent {
    constructor(options) {
      super({ name: "Greeter", ...options })
    }
  },
  generateText: (options) => generateText({ prompt: "Hello", ...options }),
  embed: (options) => embed({ value: "Hello", ...options })
}

it.each([
  ["openai", "new OpenAI", (client) => client.chat.completions.create({ model, messages })],
  ["openai", "new AzureOpenAI", (client) => client.chat.completions.create({ model, messages })],
  ["@anthropic-ai/sdk", "new Anthropic", (client) => client.messages.create({ model, messages, max_tokens: 9 })],
  ["@google/genai", "new GoogleGenAI", (client) => client.models.generateContent({ model, contents: "Hello" })],
  ["@ai-sdk/openai", "createOpenAI", (openai) => sdks.generateText({ model: openai(model) })],
  ["ai", "generateText", (reply) => reply],
  ["ai", "embed", (reply) => reply],
  ["@langchain/openai", "new ChatOpenAI", (chat) => chat.invoke("Hello")],
  ["@langchain/openai", "new AzureChatOpenAI", (chat) => chat.invoke("Hello")],
  ["@langchain/openai", "new OpenAIEmbeddings", (embeddings) => embeddings.embedQuery("Hello")],
  ["@langchain/openai", "new AzureOpenAIEmbeddings", (embeddings) => embeddings.embedQuery("Hello")],
  ["@langchain/anthropic", "new ChatAnthropic", (chat) => chat.invoke("Hello")],
  ["langchain", "createAgent", (agent) => agent.invoke({ messages })],
  ["@openai/agents", "new Agent", (agent) => run(agent, "Hello")],
  [
    "@openai/agents",
    "new OpenAIProvider",
    async (models) => run(new sdks.Agent({ model: await models.getModel() }), "Hi")
  ]
])("the fix for %s's %s stops a call, and looks guarded", async (from, construct, call) => {
  const header = `import { OpenAI } from "openai"
    import { createOpenAI } from "@ai-sdk/openai"
    import { ChatOpenAI } from "@langchain/openai"
    import { OpenAIResponsesModel } from "@openai/agents"
    import { ${construct.replace("new ", "")} } from "${from}"\n`
  const [{ fix }] = scanSource(`${header}${construct}()`, "typescript")
  expect(new Set(scanSource(header + fix, "typescript").map(({ guarded }) => guarded))).toEqual(new Set([true]))

  const local = fix.replace("fetch:", `baseURL: "${provider.url}", baseUrl: "${provider.url}", fetch:`)
  const shield = createShield()
  const error = await shield
    .session({ limits: { usd: 1e-9 } }, (session) => {
      const scope = { ...sdks, shield, session, MODEL: model }
      return call(new Function(...Object.keys(scope), `return ${local}`)(...Object.values(scope)))
    })
    .catch((error) => error)
  expect(stopOf(error)?._tag ?? error).toBe("StepBlocked")
})
