/** Real SDK clients that send one call, with the output limit that the AI SDK would: none, or Claude's maximum. */
import { createOpenAI } from "@ai-sdk/openai"
import Anthropic from "@anthropic-ai/sdk"
import { GoogleGenAI } from "@google/genai"
import { generateText } from "ai"
import OpenAI from "openai"

const apiKey = "unused"
const isPdf = ({ mediaType }) => mediaType === "application/pdf"
const dataUrl = ({ mediaType, data }) => `data:${mediaType};base64,${data}`

/** Each takes `turns`, which alternate between the user and the model, and the `media` of the last. */
const messagesOf = (turns, part, media = [], modelRole = "assistant") =>
  turns.map((text, index) => ({
    role: index % 2 === 0 ? "user" : modelRole,
    content: [part({ text }), ...(index === turns.length - 1 ? media.map(part) : [])]
  }))

const anthropic =
  (model, maximum) =>
  (baseURL, fetch, { turns, media, thinks, cached, limit = maximum }) => {
    const messages = messagesOf(
      turns,
      ({ text, ...file }) =>
        text
          ? { type: "text", text }
          : {
              type: isPdf(file) ? "document" : "image",
              source: { type: "base64", media_type: file.mediaType, data: file.data }
            },
      media
    )
    if (cached) messages.at(-1).content.at(-1).cache_control = { type: "ephemeral" }
    const thinking = thinks ? { type: "enabled", budget_tokens: 32_000 } : undefined
    const client = new Anthropic({ baseURL, apiKey, fetch })
    return client.messages.stream({ model, max_tokens: limit, messages, thinking }).finalMessage()
  }

const responses =
  (model) =>
  (baseURL, fetch, { turns, media, thinks }) =>
    generateText({
      model: createOpenAI({ baseURL, apiKey, fetch })(model),
      messages: messagesOf(
        turns,
        ({ text, ...file }) => (text ? { type: "text", text } : { type: "file", ...file }),
        media
      ),
      providerOptions: thinks ? { openai: { reasoningEffort: "high" } } : {}
    })

const chatPart = ({ text, ...file }) => {
  if (text) return { type: "text", text }
  if (isPdf(file)) return { type: "file", file: { filename: "a.pdf", file_data: dataUrl(file) } }
  return { type: "image_url", image_url: { url: dataUrl(file) } }
}

const chat =
  (model) =>
  (baseURL, fetch, { turns, media }) =>
    new OpenAI({ baseURL, apiKey, fetch }).chat.completions.create({
      model,
      messages: messagesOf(turns, chatPart, media)
    })

const geminiPart = ({ text, mediaType, data }) => (text ? { text } : { inlineData: { mimeType: mediaType, data } })

const gemini =
  (model) =>
  (baseUrl, fetch, { turns, media, thinks }) =>
    new GoogleGenAI({ apiKey, httpOptions: { baseUrl, fetch } }).models.generateContent({
      model,
      contents: messagesOf(turns, geminiPart, media, "model").map(({ role, content }) => ({ role, parts: content })),
      config: thinks ? { thinkingConfig: { thinkingBudget: 24_576 } } : {}
    })

export const callers = {
  "claude-opus-4-8": anthropic("claude-opus-4-8", 128_000),
  "claude-sonnet-4-6": anthropic("claude-sonnet-4-6", 64_000),
  "claude-haiku-4-5": anthropic("claude-haiku-4-5", 64_000),
  "gpt-5.4": responses("gpt-5.4"),
  "gpt-5": responses("gpt-5"),
  "gemini-2.5-pro": gemini("gemini-2.5-pro"),
  "gemini-2.5-flash": gemini("gemini-2.5-flash"),
  "gpt-4o": chat("gpt-4o"),
  "gpt-5.5": chat("gpt-5.5")
}
