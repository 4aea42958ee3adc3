/** A scripted stand-in for OpenAI on loopback, which keeps its own bill at the list price of gpt-4o. */
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"
import type OpenAI from "openai"

export interface Provider {
  readonly url: string
  billedUsd: number
  readonly close: () => void
}

/** It calls the first tool that it is offered, and always writes up to its output limit. */
const replyTo = ({ model, messages, tools, max_completion_tokens }: OpenAI.ChatCompletionCreateParams) => {
  const tool_calls = tools?.slice(0, 1).map((tool) => ({
    id: `call_${messages.length}`,
    type: "function",
    function: { name: tool.type === "function" ? tool.function.name : "", arguments: "{}" }
  }))
  const message = { role: "assistant", content: "Here is my answer.", tool_calls }
  return {
    model,
    choices: [{ index: 0, finish_reason: tool_calls ? "tool_calls" : "stop", message }],
    usage: {
      prompt_tokens: Math.ceil(JSON.stringify(messages).length / 4),
      completion_tokens: max_completion_tokens ?? 1000
    }
  }
}

export const startProvider = async (): Promise<Provider> => {
  const server = createServer(async (request, response) => {
    // It cannot count tokens, which the guard asks for when a long prompt does not fit.
    if (!request.url?.endsWith("/chat/completions")) return void response.writeHead(404).end()
    const body = (await json(request)) as OpenAI.ChatCompletionCreateParams
    const reply = replyTo(body)
    provider.billedUsd += (reply.usage.prompt_tokens * 2.5 + reply.usage.completion_tokens * 10) / 1e6
    if (String(body.messages[0]?.content).startsWith("Take your time")) return
    response.setHeader("content-type", "application/json").end(JSON.stringify(reply))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const provider = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    billedUsd: 0,
    close: () => server.close().closeAllConnections()
  }
  return provider
}
