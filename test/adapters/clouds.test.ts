/** The clouds' and gateways' own clients, with dummy credentials, against a server that checks AWS's signature. */
import { createHash, createHmac } from "node:crypto"
import { once } from "node:events"
import { createServer as http2 } from "node:http2"
import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock"
import { createVertexAnthropic } from "@ai-sdk/google-vertex/anthropic"
import { AnthropicBedrock } from "@anthropic-ai/bedrock-sdk"
import { AnthropicVertex } from "@anthropic-ai/vertex-sdk"
import * as Aws from "@aws-sdk/client-bedrock-runtime"
import Perplexity from "@perplexity-ai/perplexity_ai"
import { createGateway, generateText, streamText } from "ai"
import { stopOf } from "breakwater/promise"
import { describe, expect, it } from "vitest"
import { readAll } from "../support/clients.ts"
import { answer, awsFrame, limitIn, withHost } from "../support/hosts.ts"
import { sendEvents } from "../support/provider.ts"
import { sendJson } from "../support/server.ts"
import { gate, outcome } from "../support/shield.ts"
import { data, replyFor } from "../support/wire.ts"

const [accessKeyId, secretAccessKey, region] = ["dummy", "dummy-secret", "us-east-1"]
const ON_BEDROCK = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
const [prompt, text] = ["Say hello.", "Hello there."]
const messages = [{ role: "user", content: prompt }]

/** Signature Version 4, as AWS's reference gives it. */
const hasValidSignature = ({ method, path, headers, body }) => {
  const [, scope, names, signature] = /Credential=dummy\/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)/.exec(
    headers.authorization
  )
  const sha = (value) => createHash("sha256").update(value).digest("hex")
  const hmac = (key, value) => createHmac("sha256", key).update(value).digest()
  const lines = names.split(";").map((name) => `${name}:${headers[name]}\n`)
  const canonical = [method, path.split("/").map(encodeURIComponent).join("/"), "", lines.join(""), names, sha(body)]
  const signed = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha(canonical.join("\n"))].join("\n")
  return hmac(scope.split("/").reduce(hmac, `AWS4${secretAccessKey}`), signed).toString("hex") === signature
}

const call = { id: "1", model: "claude-sonnet-4-5-20250929", input: 100, output: 1000, request: {} }
const usage = { inputTokens: 100, outputTokens: 1000, totalTokens: 1100 }
const claude = replyFor("/messages", call)

const converseFrames = [
  awsFrame("messageStart", { role: "assistant" }),
  awsFrame("contentBlockDelta", { contentBlockIndex: 0, delta: { text } }),
  awsFrame("contentBlockStop", { contentBlockIndex: 0 }),
  awsFrame("messageStop", { stopReason: "end_turn" }),
  awsFrame("metadata", { usage, metrics: { latencyMs: 1 } })
]
const invokeFrames = claude.events
  .join("")
  .match(/(?<=^data: ).*/gm)
  .map((event) => awsFrame("chunk", { bytes: Buffer.from(event).toString("base64") }))

const startFrames = (response) => response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" })

const gatewayEnd = {
  finishReason: { unified: "stop", raw: "stop" },
  usage: { inputTokens: { total: 100 }, outputTokens: { total: 1000 } },
  providerMetadata: { gateway: { cost: "0.02" } }
}
const gatewayEvents = [
  { type: "text-start", id: "1" },
  { type: "text-delta", id: "1", delta: text },
  { type: "text-end", id: "1" },
  { type: "finish", ...gatewayEnd }
]

const handle = (request, response) => {
  const { path, json, headers } = request
  if (path.startsWith("/model/") && !hasValidSignature(request))
    return sendJson(response, { message: "Signature" }, 403)
  if (path.endsWith("/converse"))
    return { output: { message: { role: "assistant", content: [{ text }] } }, stopReason: "end_turn", usage }
  if (path.endsWith("-stream"))
    return startFrames(response).end(Buffer.concat(path.includes("converse") ? converseFrames : invokeFrames))
  if (path.endsWith(":streamRawPredict")) return sendEvents(response).end(claude.events.join(""))
  if (path.endsWith("/language-model")) {
    if (headers["ai-language-model-streaming"] === "false") return { content: [{ type: "text", text }], ...gatewayEnd }
    return sendEvents(response).end(gatewayEvents.map((event) => data(event)).join(""))
  }
  if (!path.endsWith("/responses")) return claude.whole
  const whole = answer(path, { ...call, model: json.model, usage: { cost: { currency: "USD", total_cost: 0.03 } } })
  if (!json.stream) return whole
  return sendEvents(response).end(
    data({ type: "response.output_text.delta", delta: text }) + data({ type: "response.completed", response: whole })
  )
}

const textsOf = async (stream, textOf) => (await Array.fromAsync(await stream, (event) => textOf(event) ?? "")).join("")

const aiSdk = (model) => ({
  ask: async () => (await generateText({ model, prompt, maxOutputTokens: 2000 })).text,
  stream: () => readAll(streamText({ model, prompt, maxOutputTokens: 2000 }).textStream)
})

const anthropicSdk = (client, model) => ({
  ask: async () => (await client.messages.create({ model, messages, max_tokens: 2000 })).content[0].text,
  stream: () => client.messages.stream({ model, messages, max_tokens: 2000 }).finalText()
})

const awsClient = ({ shield, url }) =>
  shield.patch(
    new Aws.BedrockRuntimeClient({
      endpoint: url,
      region,
      credentials: { accessKeyId, secretAccessKey },
      defaultsMode: "standard"
    })
  )

const converse = { modelId: ON_BEDROCK, messages: [{ role: "user", content: [{ text: prompt }] }] }
const invoke = {
  modelId: ON_BEDROCK,
  body: Buffer.from(JSON.stringify({ anthropic_version: "bedrock-2023-05-31", messages, max_tokens: 2000 }))
}
const decode = (bytes) => JSON.parse(Buffer.from(bytes))

const authClient = { getRequestHeaders: async () => new Headers({ authorization: "Bearer dummy" }) }
const ON_VERTEX = "claude-sonnet-4-5@20250929"

/** With what each call costs: 100 tokens in and 1,000 out at $3 and $15 a million, a tenth more in a region, or as reported. */
const clients = [
  [
    "AWS's SDK, Converse",
    0.01683,
    (host) => {
      const client = awsClient(host)
      return {
        ask: async () => (await client.send(new Aws.ConverseCommand(converse))).output.message.content[0].text,
        stream: async () =>
          textsOf(
            (await client.send(new Aws.ConverseStreamCommand(converse))).stream,
            (event) => event.contentBlockDelta?.delta.text
          )
      }
    }
  ],
  [
    "AWS's SDK, Invoke",
    0.01683,
    (host) => {
      const client = awsClient(host)
      return {
        ask: async () => decode((await client.send(new Aws.InvokeModelCommand(invoke))).body).content[0].text,
        stream: async () =>
          textsOf(
            (await client.send(new Aws.InvokeModelWithResponseStreamCommand(invoke))).body,
            (event) => decode(event.chunk.bytes).delta?.text
          )
      }
    }
  ],
  [
    "the AI SDK on Bedrock",
    0.01683,
    ({ url, session: { fetch } }) =>
      aiSdk(createAmazonBedrock({ baseURL: url, region, accessKeyId, secretAccessKey, fetch })(ON_BEDROCK))
  ],
  [
    "Anthropic's SDK for Bedrock",
    0.01683,
    ({ url, session: { fetch } }) =>
      anthropicSdk(
        new AnthropicBedrock({
          baseURL: url,
          awsRegion: region,
          awsAccessKey: accessKeyId,
          awsSecretKey: secretAccessKey,
          fetch
        }),
        ON_BEDROCK
      )
  ],
  [
    "Anthropic's SDK for Vertex AI, in a region",
    0.01683,
    ({ url, session: { fetch } }) =>
      anthropicSdk(
        new AnthropicVertex({ baseURL: url, region: "us-east5", projectId: "p", authClient, fetch }),
        ON_VERTEX
      )
  ],
  [
    "the AI SDK on Vertex AI, at the global endpoint",
    0.0153,
    ({ url, session: { fetch } }) =>
      aiSdk(
        createVertexAnthropic({
          baseURL: `${url}/v1/projects/p/locations/global/publishers/anthropic/models`,
          generateAuthToken: async () => "dummy",
          fetch
        })(ON_VERTEX)
      )
  ],
  [
    "the Vercel AI Gateway",
    0.02,
    ({ url, session: { fetch } }) =>
      aiSdk(createGateway({ baseURL: `${url}/v4/ai`, apiKey: "dummy", fetch })("anthropic/claude-sonnet-4.5"))
  ],
  [
    "Perplexity's Agent API",
    0.03,
    ({ url, session: { fetch } }) => {
      const { responses } = new Perplexity({ baseURL: url, apiKey: "dummy", fetch })
      const request = { model: "openai/gpt-5.4", input: prompt }
      return {
        ask: async () => (await responses.create(request)).output_text,
        stream: () => textsOf(responses.create({ ...request, stream: true }), (event) => event.delta)
      }
    },
    { hosts: { "127.0.0.1": { like: "perplexity" } } }
  ]
]

describe.each(clients)("%s", (name, usd, connect, shield) => {
  // AWS's SDK speaks HTTP/2 to Bedrock.
  const createServer = name.startsWith("AWS") ? http2 : undefined

  it("is charged what the host bills, streamed or not", () =>
    withHost({ shield, createServer, handle }, async (host) => {
      const client = connect(host)
      expect([await client.ask(), await client.stream()]).toEqual([text, text])
      expect(await host.session.summary()).toMatchObject({ spentUsd: 2 * usd, unconfirmedUsd: 0, tokens: 2200 })
    }))

  it("gives up at once when it is blocked, with a stop that can be found", () =>
    withHost({ shield, createServer, handle, options: { limits: { usd: 0.001 } } }, async (host) => {
      expect(await outcome(connect(host).ask())).toBe("StepBlocked BudgetExceeded")
      expect([host.received, (await host.session.summary()).blocked]).toEqual([[], 1])
    }))
})

describe("AWS's SDK", () => {
  it("has an affordable limit written into its request, which is signed again, and is patched only once", () =>
    withHost({ createServer: http2, handle, options: { limits: { usd: 0.1 } } }, async (host) => {
      await host.shield.patch(awsClient(host)).send(new Aws.ConverseCommand(converse))
      expect(host.received.map(({ json }) => limitIn(json))).toEqual([expect.toSatisfy((limit) => limit < 6000)])
      expect((await host.session.summary()).completed).toBe(1)
    }))

  it("fails with the stop, and hangs up, when a kill cuts its stream", () => {
    const hungUp = gate()
    const stall = (_request, response) => {
      startFrames(response).write(Buffer.concat(converseFrames.slice(0, 2)))
      void once(response, "close").then(hungUp.resolve)
    }
    return withHost({ createServer: http2, handle: stall }, async (host) => {
      let failure
      const run = host.shield.session({ agent: "bot", grace: "5 seconds" }, async () => {
        const { stream } = await awsClient(host).send(new Aws.ConverseStreamCommand(converse))
        failure = textsOf(stream, () => "").catch(stopOf)
        await host.shield.kill("bot")
      })
      await outcome(run)
      expect((await failure).reason._tag).toBe("Killed")
      await hungUp.promise
    })
  })
})
