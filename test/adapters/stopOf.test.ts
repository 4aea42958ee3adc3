import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock"
import { createAnthropic } from "@ai-sdk/anthropic"
import { createGoogleGenerativeAI } from "@ai-sdk/google"
import { createVertex } from "@ai-sdk/google-vertex"
import { createMistral } from "@ai-sdk/mistral"
import { createOpenAI } from "@ai-sdk/openai"
import { APICallError, createGateway, generateText, streamText } from "ai"
import { stopOf } from "breakwater/promise"
import { describe, expect, it } from "vitest"
import { sendJson, serve } from "../support/server.ts"
import { testShield } from "../support/shield.ts"

const apiKey = "test"
const aws = { region: "us-east-1", accessKeyId: "test", secretAccessKey: "test" }

// Each reads an error by a schema of its own.
const providers = {
  OpenAI: (options) => createOpenAI({ ...options, apiKey })("gpt-4o"),
  Anthropic: (options) => createAnthropic({ ...options, apiKey })("claude-sonnet-4-6"),
  Google: (options) => createGoogleGenerativeAI({ ...options, apiKey })("gemini-2.5-pro"),
  Vertex: (options) => createVertex({ ...options, apiKey })("gemini-2.5-pro"),
  Mistral: (options) => createMistral({ ...options, apiKey })("mistral-large-latest"),
  Bedrock: (options) => createAmazonBedrock({ ...options, ...aws })("amazon.nova-pro-v1:0"),
  Gateway: (options) => createGateway({ ...options, apiKey })("openai/gpt-4o")
}

const errorOf = {
  whole: (model) => generateText({ model, prompt: "Hello" }).catch((error) => error),
  streamed: (model) =>
    new Promise((resolve) => {
      void streamText({ model, prompt: "Hello", onError: ({ error }) => resolve(error) }).consumeStream()
    })
}

describe.each(Object.entries(providers))("the AI SDK's %s provider", (_name, connect) => {
  it.each(Object.entries(errorOf))("gives a block's stop and message, after one try: %s", async (_mode, call) => {
    let requests = 0
    await using host = await serve((_request, response) => sendJson(response, { requests: ++requests }, 500))
    await testShield().shield.session({ limits: { modelCalls: 0 } }, async (session) => {
      const error = await call(connect({ baseURL: `${host.url}/v1`, fetch: session.fetch }))
      expect(stopOf(error)).toMatchObject({ _tag: "StepBlocked", reason: { limit: "modelCalls" } })
      expect(error.message).toContain(stopOf(error).message)
      expect([requests, (await session.summary()).blocked]).toEqual([0, 1])
    })
  })

  it("gives no stop for the host's own 402", async () => {
    await using host = await serve((_request, response) => sendJson(response, { error: { message: "No credit" } }, 402))
    await testShield().shield.session({}, async (session) => {
      const error = await errorOf.whole(connect({ baseURL: `${host.url}/v1`, fetch: session.fetch }))
      expect([error.statusCode, stopOf(error)]).toEqual([402, undefined])
    })
  })
})

describe("with any client", () => {
  const refusal = (model) =>
    testShield().shield.session({ limits: { usd: 1 } }, (session) =>
      session.fetch("http://127.0.0.1:9/v1/chat/completions", {
        method: "POST",
        body: JSON.stringify({ model, messages: [] })
      })
    )
  const call = { message: "Failed", url: "", requestBodyValues: {} }

  it("the stop is found in the response, or in whichever part of it was kept", async () => {
    const response = await refusal("模型\n")
    const responseBody = await response.text()
    const errors = [
      response,
      new Error(response.statusText),
      new APICallError({ ...call, responseBody }),
      Object.assign(new Error("Failed"), { response }),
      Object.assign(new Error("Failed"), { response: { data: JSON.parse(responseBody) } })
    ]
    expect(errors.map((error) => stopOf(error)?.reason.model)).toEqual(errors.map(() => "模型\n"))
  })

  it("an earlier stop that the request quotes is not taken for the cause", async () => {
    const requestBodyValues = { message: await (await refusal("unknown")).text() }
    expect(stopOf(new APICallError({ ...call, requestBodyValues }))).toBeUndefined()
  })
})
