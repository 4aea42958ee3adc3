import { describe, expect, it } from "vitest"
import { languageOf } from "../../src/domain/scan/finding.ts"
import { scanSource } from "../../src/domain/scan/scanSource.ts"

const found = (source, language = "typescript") => scanSource(source, language).map((finding) => finding.found)
const verdicts = (source, language = "typescript") => scanSource(source, language).map(({ guarded }) => guarded)

const openai = 'import OpenAI from "openai"\n'

it("tells the language by the file's name", () => {
  const languages = ["a.mjs", "a.jsx", "a.cts", "a.tsx", "a.py", "a.d.ts", "a.json"].map(languageOf)
  expect(languages).toEqual(["javascript", "javascript", "typescript", "typescript", "python", undefined, undefined])
})

it.each([
  ['fetch("https://api.x.ai/v1/responses")', "typescript"],
  ["fetch(`https://${region}-aiplatform.googleapis.com/v1`)", "typescript"],
  ['fetch("http://localhost:11434/api/chat")', "typescript"],
  ["from google import genai\ngenai.Client()", "python"],
  ['import boto3\nboto3.client("bedrock-runtime")', "python"]
])("finds %j, though the file names no package in full", (source, language) => {
  expect(found(source, language)).toHaveLength(1)
})

it("describes a finding without its arguments, whatever the line endings", () => {
  const source = `${openai}\n/* a\nb */ const client = new OpenAI({\n  apiKey: "sk-secret"\n})\n`
  const finding = {
    line: 4,
    language: "typescript",
    library: "openai",
    kind: "client",
    found: "new OpenAI(...)",
    guarded: false,
    fix: "new OpenAI({ fetch: shield.fetch })"
  }
  for (const text of [source, source.replaceAll("\n", "\r\n"), source.replaceAll("\n", "\r"), `\uFEFF${source}`]) {
    expect(scanSource(text, "typescript")).toEqual([finding])
  }
})

it.each([
  "const client = await session.step(() => new OpenAI()); await client.responses.create({})",
  "(options) => new OpenAI({ fetch: shield.fetch, ...options })"
])("does not take %s for guarded", (code) => {
  expect(verdicts(`${openai}export const run = async (shield, session) => { ${code} }`)).toEqual([false])
})

describe("JavaScript", () => {
  it.each([
    'import Client from "openai"; new Client()',
    'import { OpenAI as Client, type ClientOptions } from "openai"; new Client()',
    'import { default as Client } from "openai"; new Client()',
    'import Other, {\n  OpenAI\n} from "openai/index.mjs"\nnew OpenAI()',
    'import * as sdk from "openai"; new sdk.OpenAI()',
    'import Client from "npm:openai@4"; new Client()',
    'import Client = require("openai"); new Client()',
    'import{OpenAI as a}from"openai";var b=1,c=new a({})',
    'const fs = require("fs"), { OpenAI: Client } = require("openai"); new Client()',
    'const Client = require("openai").default; new Client()',
    'new (require("openai").OpenAI)()',
    'const openai_1 = __importDefault(require("openai")); new openai_1.default()',
    'const { default: Client } = await import("openai"); new Client()',
    'const Client = (await import("openai")).default; new Client()',
    'import("openai").then(({ OpenAI }) => new OpenAI())',
    'let Client; try { Client = require("openai") } catch { Client = null }; new Client()',
    'function make() { return new Client() }\nconst Client = require("openai")',
    `${openai}class Mine extends OpenAI {}\nnew Mine()`,
    `${openai}const client = ready ? new OpenAI() : {}`,
    `${openai}function other(OpenAI) {}\nnew OpenAI()`,
    `${openai}const text = \`a \${\`b \${new OpenAI()}\`}\``,
    `${openai}const half = total! / 2, client = new OpenAI(), third = i++ / 3`,
    `${openai}const quote = /["'\`/]/; if (a) /'/.test(b); new OpenAI()`,
    `${openai}function f() { const g = <T extends [A<B>]>(x: T) => x, OpenAI = 1 }\nnew OpenAI()`,
    `${openai}const cast = <Thing>value; const same = <T extends [A<B>, C]>(x: T) => x; new OpenAI()`,
    `${openai}const page = <p a="\\" OpenAI={1}>Don't \`use\` src/* <br /><b>{new OpenAI()}</b></p>`
  ])("finds %s", (source) => expect(found(source)).toEqual(["new OpenAI(...)"]))

  it.each([
    "class OpenAI {}\nnew OpenAI()",
    'import OpenAI from "./openai"; new OpenAI()',
    'import OpenAI from "openai-mock"; new OpenAI()',
    'import { Agent } from "node:http"; new Agent()',
    'import type OpenAI from "openai"; new OpenAI()',
    'import { type OpenAI } from "openai"; new OpenAI()',
    '// import OpenAI from "openai"\nnew OpenAI()',
    `${openai}// new OpenAI()\n/* new OpenAI() */ "new OpenAI()"; \`\${1} new OpenAI()\`; x = /new OpenAI()/`,
    `${openai}const page = <><code>new OpenAI()</code></>`,
    `${openai}function test() { class OpenAI {}; return new OpenAI() }`,
    `${openai}const make = (OpenAI) => new OpenAI()`,
    `${openai}new OpenAI.APIError(); new mocks.OpenAI()`,
    'import { generateText } from "ai"; class A { async generateText(a: string): Promise<{ a: 1 }> {} }',
    'import { openai } from "@ai-sdk/openai"; openai.tools.webSearch()',
    'import { ChatPromptTemplate } from "langchain/prompts"; new ChatPromptTemplate()',
    'console.log("https://api.openai.com/v1"); fetch("https://example.com/api.openai.com")',
    'fetch("https://api.openai.com.example.com/v1")'
  ])("passes over %s", (source) => expect(found(source)).toEqual([]))

  it.each([
    ["openai", "AzureOpenAI", "new AzureOpenAI()", "new AzureOpenAI({ fetch: shield.fetch })"],
    ["@anthropic-ai/bedrock-sdk", "AnthropicBedrock", "new AnthropicBedrock()", "fetch: shield.fetch"],
    [
      "@aws-sdk/client-bedrock-runtime",
      "BedrockRuntimeClient",
      "new BedrockRuntimeClient()",
      "shield.patch(new BedrockRuntimeClient())"
    ],
    ["@anthropic-ai/vertex-sdk", "AnthropicVertex", "new AnthropicVertex()", "fetch: shield.fetch"],
    ["@ai-sdk/openai", "openai", 'openai.chat("gpt-4o")', "const openai = createOpenAI({ fetch: shield.fetch })"],
    ["@ai-sdk/amazon-bedrock", "bedrock", 'bedrock("nova")', "createAmazonBedrock({ fetch: shield.fetch })"],
    ["@langchain/langgraph/prebuilt", "createReactAgent", "createReactAgent({ llm })", "llm: new ChatOpenAI"],
    ["@langchain/ollama", "ChatOllama", "new ChatOllama()", "session.step"],
    ["@openai/agents", "Agent", 'new Agent<Context, "text">({})', "OpenAIResponsesModel"],
    ["@mastra/core/agent", "Agent", "new Agent({})", "createOpenAI"],
    ["@effect/ai-openai", "OpenAiClient", "OpenAiClient.layerConfig({})", "layerGuardedClient"],
    ["effect/ai", "LanguageModel", "yield* LanguageModel.generateText({})", "layerGuardedClient"],
    ["@anthropic-ai/claude-agent-sdk", "query", "for await (const m of query({})) {}", "session.step"],
    ["@mistralai/mistralai", "Mistral", "new Mistral()", "session.step"]
  ])("knows %s's %s", (from, name, use, fix) => {
    const findings = scanSource(`import { ${name} } from "${from}"\n${use}`, "typescript")
    expect(findings).toMatchObject([{ guarded: false, fix: expect.stringContaining(fix) }])
    expect(from).toContain(findings[0].library)
  })

  it.each([
    ['fetch("https://api.openai.com/v1/responses?key=secret", { method: "POST" })', "openai", "fetch(...)"],
    ['const base = env.URL ?? "https://api.anthropic.com"; fetch(`${base}/v1/messages`)', "anthropic", "fetch(...)"],
    ["fetch(`https://${name}.openai.azure.com/openai`)", "openai", "fetch(...)"],
    ['import http from "axios"; http.post("https://api.mistral.ai" + path)', "mistral", "post(...)"],
    ['require("node:https").request({ hostname: "api.cohere.com" })', "cohere", "request(...)"]
  ])("finds the request in %s", (source, library, construct) => {
    expect(scanSource(source, "javascript")).toMatchObject([{ library, found: construct, guarded: false }])
  })
})

describe("a guard in JavaScript", () => {
  const header = `${openai}import { createShield, currentSession, type Session } from "breakwater/promise"
    import { createOpenAI, openai } from "@ai-sdk/openai"
    import { generateText } from "ai"
    import { ChatOpenAI } from "@langchain/openai"
    import { StateGraph } from "@langchain/langgraph"
    import { Agent, OpenAIResponsesModel, setDefaultOpenAIClient } from "@openai/agents"
    import { Mistral } from "@mistralai/mistralai"
    import { OpenAiClient } from "@effect/ai-openai"
    import { layerGuardedClient } from "breakwater/http"
    const guard = createShield()\n`

  it.each([
    "new OpenAI({ apiKey, fetch: guard.fetch })",
    'new OpenAI({ "fetch": guard.fetch as any })',
    "guard.session({}, async (run) => new OpenAI({ fetch: run.fetch }))",
    "guard.session({}, run => new OpenAI({ fetch: run.fetch }))",
    "createShield().session({}, async function ({ fetch }) { new OpenAI({ fetch }) })",
    "const { fetch: guarded } = guard; new OpenAI({ fetch: guarded })",
    "const options = { fetch: guard.fetch }; new OpenAI(options); new OpenAI({ ...options, apiKey })",
    "new OpenAI({ fetch: currentSession()!.fetch })",
    "const make = (run: Session): OpenAI => new OpenAI({ fetch: run.fetch })",
    "withBudget(async ({ session }) => new OpenAI({ fetch: session.fetch }))",
    "const make = (session) => new OpenAI({ fetch: session.fetch })",
    'import { shield } from "./guard.ts"; new OpenAI({ fetch: shield.fetch })',
    "class A { private own = createShield(); client = new OpenAI({ fetch: this.own.fetch }) }",
    "guard.patch(new OpenAI())",
    "const client = new OpenAI()\nguard.patch(client)",
    "class A { constructor() { this.client = new OpenAI(); guard.patch(this.client) } }",
    "globalThis.fetch = guard.fetch; new OpenAI()",
    'guard.fetch("https://api.openai.com/v1/responses")',
    'const provider = createOpenAI({ fetch: guard.fetch }); generateText({ model: provider("gpt-4o") })',
    "new ChatOpenAI({ configuration: { fetch: guard.fetch } }); new StateGraph(State)",
    'const model = new OpenAIResponsesModel(guard.patch(new OpenAI()), "gpt-5"); new Agent({ model })',
    'setDefaultOpenAIClient(new OpenAI({ fetch: guard.fetch })); new Agent({ model: "gpt-5" })',
    "const client = new Mistral(); guard.session({}, (run) => run.step(() => client.chat.complete(), { maxUsd: 1 }))",
    "OpenAiClient.layer({}).pipe(Layer.provide(layerGuardedClient))",
    "const Http = layerGuardedClient.pipe(Layer.provide(Fetch))\nconst Ai = OpenAiClient.layer({})\nLayer.provide(Ai, Http)"
  ])("is seen in %s", (source) => expect(new Set(verdicts(header + source))).toEqual(new Set([true])))

  it.each([
    "new OpenAI()",
    "new OpenAI({ fetch })",
    "new OpenAI({ fetch: proxy.fetch })",
    "new OpenAI({ /* fetch: guard.fetch */ })",
    "new OpenAI({ defaultHeaders: { fetch: guard.fetch } })",
    "new ChatOpenAI({ fetch: guard.fetch }); new StateGraph(State)",
    "new OpenAI({ fetch: on ? guard.fetch : fetch })",
    "new OpenAI({ fetch: currentSession()?.fetch ?? fetch })",
    "let send = fetch; if (on) send = guard.fetch; new OpenAI({ fetch: send })",
    "const other = { fetch }; new OpenAI({ fetch: guard.fetch, ...other })",
    "guard.session({}, ({ fetch }) => {}); new OpenAI({ fetch })",
    "guard.session({}, () => new OpenAI())",
    'import { session } from "electron"; new OpenAI({ fetch: session.fetch })',
    "const shield = { fetch }; new OpenAI({ fetch: shield.fetch })",
    "router.patch(new OpenAI())",
    "guard.patch(new ChatOpenAI())",
    "new OpenAI(); globalThis.fetch = guard.fetch",
    'generateText({ model: openai("gpt-4o", { fetch: guard.fetch }) })',
    "const client = new Mistral(); session.step(() => client.chat.complete()); client.chat.complete()",
    "export const client = new Mistral(); session.step(() => client.chat.complete())",
    "const Http = layerGuardedClient\nOpenAiClient.layer({}).pipe(Layer.provide(FetchHttpClient.layer))"
  ])("is not seen in %s", (source) => expect(new Set(verdicts(header + source))).toEqual(new Set([false])))

  it("is judged for each construction", () => {
    const source = `function a() { const client = new OpenAI(); guard.patch(client) }
      function b() { const client = new OpenAI() }`
    expect(scanSource(header + source, "typescript")).toMatchObject([{ guarded: true, fix: null }, { guarded: false }])
  })
})

describe("Python", () => {
  it.each([
    ["from openai import OpenAI\nOpenAI(\n  api_key='secret',\n)", "OpenAI"],
    ["import os, openai as sdk\nsdk.AsyncAzureOpenAI()", "AsyncAzureOpenAI"],
    ["import openai\nopenai = openai.OpenAI()\nopenai.responses.create()", "OpenAI"],
    ["import openai\nopenai.chat.completions.create()", "chat.completions.create"],
    ["from anthropic import (  # the SDK\n  Other,\n  Anthropic as Claude,\n)\nClaude()", "Anthropic"],
    ["from anthropic import \\\n  Anthropic\nwith Anthropic() as client: pass", "Anthropic"],
    ["from anthropic import *\nAnthropic()", "Anthropic"],
    ["try:\n  from groq import Groq\nexcept ImportError:\n  Groq = None\nGroq()", "Groq"],
    ["from google import genai\ngenai.Client()", "Client"],
    ["import google.generativeai\ngoogle.generativeai.GenerativeModel()", "GenerativeModel"],
    ["from agents import Agent\nAgent[Context](name='a')", "Agent"],
    ["def make():\n\tfrom crewai import Crew\n\n# note\n\treturn Crew()", "Crew"],
    ["from litellm import completion\nclass A:\n  def completion(self):\n    return completion()", "completion"],
    ["from langchain_openai import ChatOpenAI\nchain = prompt | ChatOpenAI()", "ChatOpenAI"],
    ["from llama_index.llms.openai import OpenAI\nOpenAI()", "OpenAI"],
    ["import boto3\nboto3.client('s3')\nboto3.Session().client(service_name='bedrock-runtime')", "boto3.client"],
    ["import requests\nBASE = 'https://api.openai.com'\nrequests.post(f'{BASE}/v1/responses')", "post"],
    ["async def ask(client):\n  await client.post(url='https://api.anthropic.com/v1/messages')", "post"]
  ])("finds %j", (source, name) => {
    expect(found(source, "python")).toEqual([`${name}(...)`])
    expect(found(`\uFEFF${source.replaceAll("\n", "\r\n")}`, "python")).toEqual([`${name}(...)`])
  })

  it.each([
    "class Agent: pass\nAgent()",
    "from .openai import OpenAI\nOpenAI()",
    "if TYPE_CHECKING:\n  from openai import OpenAI\nOpenAI()",
    "from crewai import Agent\ndef make(Agent):\n  return Agent()",
    "def other():\n  from crewai import Agent\nAgent()",
    `from openai import OpenAI\n# OpenAI()\n"""a "b"\nOpenAI()\n"""\nr'\\' OpenAI()'\nf'''{a} OpenAI()'''`
  ])("passes over %j", (source) => expect(found(source, "python")).toEqual([]))

  const header = "import subprocess\nfrom openai import OpenAI\nfrom litellm import completion\n"
  const check = scanSource(`${header}OpenAI()`, "python")[0].fix

  it.each([
    [true, `${check}\nOpenAI()`],
    [true, `def ask():\n  ${check}\n  for _ in range(3):\n    completion()`],
    [true, `client = OpenAI()\ndef ask():\n  ${check}\n  client.responses.create()`],
    [true, "subprocess.check_call(['breakwater', 'status', agent, '--check'])\ncompletion()"],
    [false, `reply = completion()\n${check}\nprint(reply)`],
    [false, `def other():\n  ${check}\ndef ask():\n  completion()`],
    [
      false,
      `client = OpenAI()\ndef a():\n  ${check}\n  client.responses.create()\ndef b():\n  client.responses.create()`
    ],
    [false, `${check.replace("True", "False")}\ncompletion()`],
    [false, `${check.replace(', "--check"', "")}\ncompletion()`],
    [false, `# ${check}\ncompletion()`]
  ])("looks guarded: %s in %j", (guarded, source) => expect(verdicts(header + source, "python")).toEqual([guarded]))
})

// oxfmt-ignore
const pieces = [
  "(", "{", "[", "`${", '"\\', "/[", "/*", "<a ", "<a>", "</", "a<", "a=>", "a.", "a()", "a+", "'''\\", " ", "\n",
  "new OpenAI(", "import ", "import {", "const a,", "const {a:", "a=b,", "(a):", "def f():\n ", "with a,", "class ",
  "import(a)from'a',", "a=>a,", "{...a,", "OpenAI(a);", "def a(b):", "async "
]

it.each(pieces)("takes linear time on a long run of %j", { tags: "stress" }, (piece) => {
  const before = process.cpuUsage()
  for (const language of ["typescript", "python"]) {
    scanSource(`${openai}from openai import OpenAI\nnew OpenAI();\n${piece.repeat(150_000 / piece.length)}`, language)
  }
  // CPU time, which a busy machine does not stretch. Quadratic time would take minutes.
  expect(process.cpuUsage(before).user / 1e6).toBeLessThan(10)
})
