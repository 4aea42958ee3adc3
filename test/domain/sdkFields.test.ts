/** An SDK that gains a field, an input item or a tool type fails here, until its format says what that can cost. */
import { describe, expect, it } from "vitest"
import { hostLookup } from "../../src/domain/hosts/lookup.ts"
import { endpointOf } from "../../src/domain/wire/endpoints.ts"
import { declarationsIn } from "../support/sdkTypes.ts"

const hostAt = hostLookup()

const boundAt = (address, request) => {
  const url = new URL(address)
  const context = { ...hostAt(url), url, model: "model", bytes: 0, header: () => undefined, recall: () => undefined }
  return endpointOf("POST", url).format.bound(request, context)
}

const CHAT = "https://api.openai.com/v1/chat/completions"
const RESPONSES = "https://api.openai.com/v1/responses"
const MESSAGES = "https://api.anthropic.com/v1/messages"
const GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/model:generateContent"
const CONVERSE = "https://bedrock-runtime.us-east-1.amazonaws.com/model/model/converse"
const GATEWAY = "https://ai-gateway.vercel.sh/v4/ai/language-model"
const AGENT = "https://api.perplexity.ai/v1/agent"

const chat = declarationsIn("openai/resources/chat/completions/completions.d.ts")
const responses = declarationsIn("openai/resources/responses/responses.d.ts")
const betaResponses = declarationsIn("openai/resources/beta/responses/responses.d.ts")
const embeddings = declarationsIn("openai/resources/embeddings.d.ts")
const messages = declarationsIn("@anthropic-ai/sdk/resources/messages/messages.d.ts")
const betaMessages = declarationsIn("@anthropic-ai/sdk/resources/beta/messages/messages.d.ts")
const genai = declarationsIn("@google/genai/dist/genai.d.ts")
const bedrock = declarationsIn("@aws-sdk/client-bedrock-runtime/dist-types/models/models_0.d.ts")
const aiProvider = declarationsIn("@ai-sdk/provider/dist/index.d.ts")
const gateway = declarationsIn("@ai-sdk/gateway/dist/index.d.ts")
const perplexity = declarationsIn("@perplexity-ai/perplexity_ai/dist/generated/api.d.ts")

const field = (name) => ({ [name]: "set" })
const item = (type) => ({ input: [{ type }] })
const inMessage = (part) => ({ messages: [{ role: "user", content: [part] }] })
const block = (type) => inMessage({ type })
const option = (name) => ({ providerOptions: { any: field(name) } })
const except = (names, ...left) => names.filter((name) => !left.includes(name))

describe("every name in an installed SDK's types is classified", () => {
  it.each([
    ["Chat Completions' fields", CHAT, () => chat.fieldsOf("ChatCompletionCreateParamsBase"), field],
    ["Chat Completions' parts", CHAT, () => chat.typesOf("ChatCompletionContentPart"), block],
    ["Responses' fields", RESPONSES, () => responses.fieldsOf("ResponseCreateParamsBase"), field],
    ["Responses' beta fields", RESPONSES, () => betaResponses.fieldsOf("ResponseCreateParamsBase"), field],
    ["Responses' items", RESPONSES, () => responses.typesOf("ResponseInputItem"), item],
    ["Responses' beta items", RESPONSES, () => betaResponses.typesOf("BetaResponseInputItem"), item],
    ["Responses' parts", RESPONSES, () => responses.typesOf("ResponseInputContent"), item],
    [
      "embeddings' fields",
      "https://api.openai.com/v1/embeddings",
      () => embeddings.fieldsOf("EmbeddingCreateParams"),
      field
    ],
    ["Messages' fields", MESSAGES, () => messages.fieldsOf("MessageCreateParamsBase"), field],
    ["Messages' beta fields", MESSAGES, () => betaMessages.fieldsOf("MessageCreateParamsBase"), field],
    ["Messages' blocks", MESSAGES, () => messages.typesOf("ContentBlockParam"), block],
    ["Messages' beta blocks", MESSAGES, () => betaMessages.typesOf("BetaContentBlockParam"), block],
    ["Gemini's parts", GEMINI, () => genai.fieldsOf("Part"), (name) => ({ contents: [{ parts: [field(name)] }] })],
    [
      "Gemini's settings",
      GEMINI,
      () => genai.fieldsOf("GenerationConfig"),
      (name) => ({ generationConfig: field(name) })
    ],
    ["Converse's fields", CONVERSE, () => bedrock.fieldsOf("ConverseRequest"), field],
    ["ConverseStream's fields", CONVERSE, () => bedrock.fieldsOf("ConverseStreamRequest"), field],
    [
      "Converse's blocks",
      CONVERSE,
      () => except(bedrock.fieldsOf("ContentBlock"), "$unknown"),
      (name) => inMessage(field(name))
    ],
    ["the AI SDK's call options", GATEWAY, () => aiProvider.fieldsOf("LanguageModelV4CallOptions"), field],
    ["the AI Gateway's options", GATEWAY, () => gateway.fieldsOf("GatewayProviderOptions"), option],
    [
      "the AI SDK's options for OpenAI",
      GATEWAY,
      () => declarationsIn("@ai-sdk/openai/dist/index.d.ts").fieldsOf("openaiLanguageModelResponsesOptionsSchema"),
      option
    ],
    [
      "the AI SDK's options for Anthropic",
      GATEWAY,
      () => declarationsIn("@ai-sdk/anthropic/dist/index.d.ts").fieldsOf("anthropicLanguageModelOptions"),
      option
    ],
    [
      "the AI SDK's options for Google",
      GATEWAY,
      () => declarationsIn("@ai-sdk/google/dist/index.d.ts").fieldsOf("googleLanguageModelOptions"),
      option
    ],
    [
      "the AI SDK's options for Bedrock",
      GATEWAY,
      () => declarationsIn("@ai-sdk/amazon-bedrock/dist/index.d.ts").fieldsOf("amazonBedrockLanguageModelChatOptions"),
      option
    ],
    [
      "the AI SDK's options for Mistral",
      GATEWAY,
      () => declarationsIn("@ai-sdk/mistral/dist/index.d.ts").fieldsOf("mistralLanguageModelChatOptions"),
      option
    ],
    ["Perplexity's fields", AGENT, () => perplexity.fieldsOf("ResponsesRequestInput"), field],
    ["Perplexity's items", AGENT, () => perplexity.typesOf("InputItemInput"), item]
  ])("%s", (_name, address, namesOf, requestWith) => {
    const names = namesOf()
    expect(names.length).toBeGreaterThan(2)
    expect(names.flatMap((name) => boundAt(address, requestWith(name)).unknown)).toEqual([])
    expect(boundAt(address, requestWith("invented")).unknown).toEqual(["invented"])
  })

  it("Gemini's config, which its SDK spreads over the request and its settings", () => {
    // The SDK keeps the first four to itself, and sends the last as `outputConfig`.
    const names = except(
      genai.fieldsOf("GenerateContentConfig"),
      "httpOptions",
      "abortSignal",
      "automaticFunctionCalling",
      "automaticContinuation",
      "generationOutputConfig"
    )
    const isUnknown = (request) => boundAt(GEMINI, request).unknown.length > 0
    expect(names).toContain("maxOutputTokens")
    expect(names.filter((name) => isUnknown(field(name)) && isUnknown({ generationConfig: field(name) }))).toEqual([])
  })

  // Any other tool is taken to be hosted, so a new one that runs on the client would be refused for no reason.
  it.each([
    [
      RESPONSES,
      () => responses.typesOf("Tool"),
      /^(file_search|web_search|mcp|code_interpreter|image_generation|clock|video_read|tool_search|programmatic_tool_calling)/
    ],
    [
      MESSAGES,
      () => betaMessages.typesOf("BetaToolUnion"),
      /^(web_search|web_fetch|code_execution|advisor|tool_search_tool|mcp_toolset)/
    ]
  ])("the tools at %s", (address, typesOf, hosted) => {
    const types = typesOf()
    const unbounded = types.filter((type) => boundAt(address, { tools: [{ type }] }).unbounded)
    expect(unbounded).toEqual(types.filter((type) => hosted.test(type)))
    expect(unbounded.length).toBeGreaterThan(3)
  })
})
