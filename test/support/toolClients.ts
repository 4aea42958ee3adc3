/** Every real SDK, with its own accumulator. Each gives a turn as `{ text, calls, reply }`, where a call is `[name, args]`. */
import { createAnthropic } from "@ai-sdk/anthropic"
import { createGoogleGenerativeAI } from "@ai-sdk/google"
import { createOpenAI } from "@ai-sdk/openai"
import Anthropic from "@anthropic-ai/sdk"
import { GoogleGenAI } from "@google/genai"
import { ChatAnthropic } from "@langchain/anthropic"
import { ChatOpenAI } from "@langchain/openai"
import { generateText, jsonSchema, streamText } from "ai"
import OpenAI from "openai"

const [prompt, apiKey, maxRetries] = ["Ship it.", "sk-secret", 0]
const messages = [{ role: "user", content: prompt }]
const parameters = { type: "object", properties: { command: { type: "string" } } }
const bash = { name: "Bash", parameters }

const ofType = (items, type) => items.filter((item) => item.type === type)

export const anthropic = async (baseURL, isStreamed, more) => {
  const client = new Anthropic({ baseURL, apiKey, maxRetries }).messages
  const request = {
    model: "claude-sonnet-4-6",
    max_tokens: 100,
    messages,
    tools: [{ name: "Bash", input_schema: parameters }],
    ...more
  }
  const reply = await (isStreamed ? client.stream(request).finalMessage() : client.create(request))
  const text = ofType(reply.content, "text")
    .map((block) => block.text)
    .join("")
  return { reply, text, calls: ofType(reply.content, "tool_use").map(({ name, input }) => [name, input]) }
}

export const chat = async (baseURL, isStreamed, more) => {
  const client = new OpenAI({ baseURL, apiKey, maxRetries }).chat.completions
  const request = { model: "gpt-4o", messages, tools: [{ type: "function", function: bash }], ...more }
  const reply = await (isStreamed ? client.stream(request).finalChatCompletion() : client.create(request))
  const { content, tool_calls = [] } = reply.choices[0].message
  const callOf = ({ custom, function: called }) =>
    custom ? [custom.name, custom.input] : [called.name, JSON.parse(called.arguments)]
  return { reply, text: content ?? "", calls: tool_calls.map(callOf) }
}

export const responses = async (baseURL, isStreamed, more) => {
  const client = new OpenAI({ baseURL, apiKey, maxRetries }).responses
  const request = { model: "gpt-5.4", input: prompt, tools: [{ type: "function", ...bash }], ...more }
  const events = []
  const reply = await (isStreamed
    ? client
        .stream(request)
        .on("event", (event) => events.push(event))
        .finalResponse()
    : client.create(request))
  const calls = reply.output.filter((item) => item.call_id)
  return {
    reply,
    events,
    text: reply.output_text,
    calls: calls.map((call) => [call.name, call.input ?? call.action ?? JSON.parse(call.arguments)])
  }
}

/** Its chat keeps a reply in the history only if every chunk is valid. */
export const gemini = async (baseUrl, isStreamed) => {
  const { chats } = new GoogleGenAI({ apiKey, httpOptions: { baseUrl } })
  const session = chats.create({ model: "gemini-2.5-pro", config: { tools: [{ functionDeclarations: [bash] }] } })
  const message = { message: prompt }
  const reply = isStreamed
    ? (await Array.fromAsync(await session.sendMessageStream(message))).at(-1)
    : await session.sendMessage(message)
  const parts = session
    .getHistory(true)
    .slice(1)
    .flatMap((content) => content.parts)
  const text = parts.map((part) => (part.thought ? "" : (part.text ?? ""))).join("")
  return {
    reply,
    parts,
    text,
    calls: parts.flatMap(({ functionCall: call }) => (call ? [[call.name, call.args]] : []))
  }
}

const aiSdk = (modelAt) => async (baseURL, isStreamed) => {
  const tools = { Bash: { inputSchema: jsonSchema(parameters) } }
  const request = {
    model: modelAt({ baseURL, apiKey }),
    prompt,
    tools,
    maxRetries,
    maxOutputTokens: 100,
    onError: () => {}
  }
  const result = isStreamed ? streamText(request) : await generateText(request)
  if (isStreamed) for await (const part of result.fullStream) if (part.type === "error") throw part.error
  return { text: await result.text, calls: (await result.toolCalls).map(({ toolName, input }) => [toolName, input]) }
}

const langChain = (modelAt) => async (baseURL, isStreamed) => {
  const model = modelAt(baseURL).bindTools([{ type: "function", function: bash }])
  const reply = isStreamed
    ? (await Array.fromAsync(await model.stream(prompt))).reduce((a, b) => a.concat(b))
    : await model.invoke(prompt)
  return { text: reply.text, calls: reply.tool_calls.map(({ name, args }) => [name, args]) }
}

export const officialClients = { anthropic, chat, responses, gemini }

export const toolClients = {
  ...officialClients,
  "ai, Anthropic": aiSdk((options) => createAnthropic(options)("claude-sonnet-4-6")),
  "ai, Chat": aiSdk((options) => createOpenAI(options).chat("gpt-4o")),
  "ai, Responses": aiSdk((options) => createOpenAI(options)("gpt-5")),
  "ai, Gemini": aiSdk((options) => createGoogleGenerativeAI(options)("gemini-2.5-pro")),
  "LangChain, Anthropic": langChain(
    (anthropicApiUrl) => new ChatAnthropic({ model: "claude-sonnet-4-6", apiKey, maxRetries, anthropicApiUrl })
  ),
  "LangChain, Chat": langChain(
    (baseURL) => new ChatOpenAI({ model: "gpt-4o", apiKey, maxRetries, configuration: { baseURL } })
  )
}
