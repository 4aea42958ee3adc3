/** Everything that the scan knows by name. The first row that fits a call wins. */
import type { Finding } from "./finding.ts"
import {
  effectClient,
  fetchAt,
  langChainFetchAt,
  modelAt,
  patchable,
  patchOnly,
  type Remedy,
  step
} from "./remedies.ts"

/** Regular expressions for a package and for the names called in it. The first name is its default export. */
export type Row = readonly [kind: Finding["kind"], packages: string, names: string, remedy?: Remedy]

const openai = "new OpenAI({ fetch: shield.fetch })"
const aiModel = "createOpenAI({ fetch: shield.fetch })(MODEL)"
const chatModel = "new ChatOpenAI({ configuration: { fetch: session.fetch } })"
const chatModels =
  "Chat(?!\\w*(?:Message|Prompt|Generation|Result|Agent|Memory))[A-Z]\\w*|(?!\\w*(?:Fake|Cache))\\w+Embeddings"
const modelMethods = "(?:\\.(?:chat|responses|messages|completion|image|speech|transcription|embedding|\\w+Model))?"

/** An AI SDK's default provider instance takes no `fetch`, so its fix is to create one with the factory. */
const aiProvider = (from: string, instance: string, factory: string): Array<Row> => [
  ["client", from, `${factory}\\w*`, fetchAt("fetch")],
  ["client", from, instance + modelMethods, { fix: `const ${instance} = ${factory}({ fetch: shield.fetch })` }]
]

// oxfmt-ignore
export const javascript: ReadonlyArray<Row> = [
  ["client", "openai", "OpenAI|AzureOpenAI|BedrockOpenAI", patchable],
  ["client", "openai|@azure/openai", "OpenAIApi|OpenAIClient", step],
  ["client", "@anthropic-ai/sdk", "Anthropic", patchable],
  ["client", "@anthropic-ai/bedrock-sdk", "AnthropicBedrock|AnthropicBedrock\\w+", patchable],
  ["client", "@anthropic-ai/vertex-sdk", "AnthropicVertex", patchable],
  ["client", "@anthropic-ai/foundry-sdk", "AnthropicFoundry", patchable],
  ["client", "@google/genai", "GoogleGenAI", fetchAt("httpOptions.fetch")],
  ["client", "@google/generative-ai|@google-cloud/vertexai", "GoogleGenerativeAI|VertexAI", step],
  ["client", "groq-sdk", "Groq", fetchAt("fetch")],
  ["client", "together-ai", "Together", fetchAt("fetch")],
  ["client", "@cerebras/cerebras_cloud_sdk", "Cerebras", fetchAt("fetch")],
  ["client", "@mistralai/mistralai", "Mistral|MistralClient", step],
  ["client", "cohere-ai", "CohereClient|CohereClientV2", step],
  ["client", "ollama", "Ollama|chat|generate|embed|embeddings", step],
  ["client", "replicate", "Replicate", step],
  ["client", "@openrouter/sdk", "OpenRouter", step],
  ["client", "@huggingface/inference", "InferenceClient|HfInference", step],
  ["client", "@aws-sdk/client-bedrock-runtime", "BedrockRuntime(?:Client)?", patchOnly],
  ["client", "@aws-sdk/client-bedrock-agent-runtime", "BedrockAgentRuntime(?:Client)?", step],

  ...aiProvider("@ai-sdk/google-vertex", "vertexAnthropic", "createVertexAnthropic"),
  ...aiProvider("@ai-sdk/google-vertex", "googleVertexAnthropic", "createGoogleVertexAnthropic"),
  ...aiProvider("@ai-sdk/amazon-bedrock", "bedrock", "createAmazonBedrock"),
  ...aiProvider("@ai-sdk/gateway|ai", "gateway", "createGateway"),
  ...aiProvider("@ai-sdk/openai", "openai", "createOpenAI"),
  ...aiProvider("@ai-sdk/anthropic", "anthropic", "createAnthropic"),
  ...aiProvider("@ai-sdk/azure", "azure", "createAzure"),
  ...aiProvider("@ai-sdk/google", "google", "createGoogleGenerativeAI"),
  ...aiProvider("@ai-sdk/google-vertex", "vertex", "createVertex"),
  ...aiProvider("@ai-sdk/google-vertex", "googleVertex", "createGoogleVertex"),
  ...aiProvider("@ai-sdk/groq", "groq", "createGroq"),
  ...aiProvider("@ai-sdk/mistral", "mistral", "createMistral"),
  ...aiProvider("@ai-sdk/xai", "xai", "createXai"),
  ...aiProvider("@ai-sdk/deepseek", "deepseek", "createDeepSeek"),
  ...aiProvider("@openrouter/ai-sdk-provider", "openrouter", "createOpenRouter"),
  ["client", "@ai-sdk/(?:openai-compatible|google)", "createOpenAICompatible|createGoogle", fetchAt("fetch")],
  ["client", "@ai-sdk/[\\w-]+|ai|ollama-ai-provider[\\w-]*", "create(?:Cohere|Ollama|TogetherAI|Fireworks|Cerebras|Perplexity|DeepInfra)", { ...fetchAt("fetch"), ...step }],
  ["client", "@ai-sdk/[\\w-]+|ai|ollama-ai-provider[\\w-]*", `(?:cohere|ollama|togetherai|fireworks|cerebras|perplexity|deepinfra)${modelMethods}`, step],
  ["framework", "ai", "(?:generate|stream)(?:Text|Object)|ToolLoopAgent|Experimental_Agent", modelAt("model", aiModel)],
  ["framework", "ai", "embed|embedMany", modelAt("model", "createOpenAI({ fetch: shield.fetch }).embedding(MODEL)")],
  ["framework", "@mastra/core", "Agent", modelAt("model", aiModel)],

  ["client", "@langchain/openai", "(?:Azure)?(?:ChatOpenAI(?:Responses|Completions)?|OpenAIEmbeddings)", langChainFetchAt("configuration")],
  ["client", "@langchain/anthropic", "ChatAnthropic", langChainFetchAt("clientOptions")],
  ["client", "langchain", "initChatModel", { fix: chatModel }],
  ["client", "@langchain/(?!core)[\\w-]+|langchain", `${chatModels}|(?:Azure)?OpenAI|Ollama`, step],
  ["framework", "langchain|deepagents", "createAgent|createDeepAgent", modelAt("model", chatModel)],
  ["framework", "@langchain/[\\w-]+|langchain", "create(?:React|ToolCalling|OpenAI\\w+)Agent|createSupervisor", modelAt("llm", chatModel)],
  ["framework", "@langchain/(?:langgraph|classic)|langchain", "StateGraph|AgentExecutor", { fix: chatModel, clientsFrom: /^@langchain\// }],

  ["framework", "@openai/agents(?:-realtime)?", "RealtimeSession", step],
  ["framework", "@openai/agents(?:-core)?", "Agent|Agent\\.create|SandboxAgent", modelAt("model", `new OpenAIResponsesModel(${openai}, MODEL)`)],
  ["client", "@openai/agents(?:-openai)?", "OpenAI(?:Responses|ChatCompletions)Model", modelAt("", openai)],
  ["client", "@openai/agents(?:-openai)?", "OpenAIProvider", modelAt("openAIClient", openai)],

  ["client", "@effect/ai-(?:amazon-bedrock|google|anthropic|open[\\w-]+)", "\\w+Client\\.(?:layer|layerConfig|make)", effectClient],
  ["framework", "effect/(?:unstable/)?ai|@effect/ai", "LanguageModel\\.(?:generateText|generateObject|streamText)|Chat\\.from\\w+", { ...effectClient, clientsFrom: /^@effect\/ai-/ }],

  ["framework", "@anthropic-ai/claude-(?:agent-sdk|code)", "query", step],
  ["framework", "@openai/codex-sdk", "Codex", step],
  ["framework", "@google/adk|genkit|@strands-agents/sdk|@voltagent/core", "LlmAgent|genkit|Agent", step],
  ["client", "llamaindex|@llamaindex/[\\w-]+", "OpenAI|openai|Anthropic|anthropic|Gemini|gemini|Ollama|ollama|Groq|\\w+Embedding", step],
  ["framework", "llamaindex|@llamaindex/[\\w-]+", "agent|multiAgent|\\w+Agent|VectorStoreIndex\\.from\\w+", step]
]

// oxfmt-ignore
export const python: ReadonlyArray<Row> = [
  ["client", "openai|langfuse\\.openai", "(?:Async)?(?:Azure|Bedrock)?OpenAI|(?:Async)?Client"],
  ["client", "openai", "(?:ChatCompletion|Completion|Embedding|(?:chat\\.)?completions|responses|embeddings)\\.(?:a?create|parse|stream)"],
  ["client", "anthropic", "(?:Async)?(?:Anthropic(?:Bedrock|Vertex|Foundry)?|Client)"],
  ["client", "google\\.genai", "Client"],
  ["client", "google\\.generativeai|vertexai", "GenerativeModel"],
  ["client", "mistralai", "Mistral|Mistral(?:Async)?Client"],
  ["client", "groq|together|cerebras|fireworks", "(?:Async)?(?:Groq|Together|Cerebras|Fireworks)"],
  ["client", "cohere|xai_sdk|replicate", "(?:Async)?Client(?:V2)?|run"],
  ["client", "ollama", "(?:Async)?Client|chat|generate|embed|embeddings"],
  ["client", "huggingface_hub", "(?:Async)?InferenceClient"],
  ["client", "azure\\.ai\\.inference", "ChatCompletionsClient|EmbeddingsClient"],
  ["client", "litellm", "a?(?:completion|text_completion|responses|embedding)|batch_completion|Router"],
  ["client", "instructor", "from_provider"],
  ["client", "langchain(?!_core)\\w*", `(?:Azure)?${chatModels}|(?:Azure)?OpenAI|\\w+LLM|Ollama|init_chat_model`],
  ["framework", "langchain\\w*|langgraph\\w*|deepagents", "StateGraph|AgentExecutor|initialize_agent|create_\\w*agent|create_supervisor"],
  ["framework", "agents", "Agent|Runner\\.run(?:_sync|_streamed)?"],
  ["client", "llama_index\\.(?:llms|embeddings)", "(?!Chat|Message)[A-Z]\\w+"],
  ["framework", "llama_index", "\\w+Agent(?:\\.from_\\w+)?|AgentWorkflow(?:\\.from_\\w+)?|VectorStoreIndex\\.from_\\w+"],
  ["client", "crewai|dspy", "LLM|LM"],
  ["framework", "crewai", "Agent|Crew"],
  ["client", "autogen_ext|semantic_kernel", "\\w+ChatCompletion(?:Client)?"],
  ["framework", "autogen|autogen_agentchat|semantic_kernel", "\\w+Agent|\\w+GroupChat|GroupChatManager|Kernel"],
  ["framework", "pydantic_ai|google\\.adk|agno|strands|haystack", "Agent|LlmAgent"],
  ["client", "haystack\\w*", "\\w+ChatGenerator|(?:Azure)?OpenAIGenerator"],
  ["framework", "claude_(?:agent|code)_sdk", "query|ClaudeSDKClient"],
  ["client", "smolagents", "\\w+Model"],
  ["framework", "smolagents", "\\w+Agent"]
]

/** The hosts of providers' APIs, for requests that use no SDK. */
// oxfmt-ignore
export const hosts: ReadonlyArray<readonly [library: string, host: RegExp, isMetered: boolean]> = [
  ["openai", /^api\.openai\.com$|\.openai\.azure\.com$/, true],
  ["anthropic", /^api\.anthropic\.com$/, true],
  ["google", /^generativelanguage\.googleapis\.com$|(^|-)aiplatform\.googleapis\.com$/, true],
  ["mistral", /^api\.mistral\.ai$/, true],
  ["groq", /^api\.groq\.com$/, true],
  ["xai", /^api\.x\.ai$/, true],
  ["deepseek", /^api\.deepseek\.com$/, true],
  ["openrouter", /^openrouter\.ai$/, true],
  ["together", /^api\.together\.(xyz|ai)$/, true],
  ["fireworks", /^api\.fireworks\.ai$/, true],
  ["cerebras", /^api\.cerebras\.ai$/, true],
  ["perplexity", /^api\.perplexity\.ai$/, true],
  ["huggingface", /^(router|api-inference)\.huggingface\.co$/, false],
  ["cohere", /^api\.cohere\.(com|ai)$/, false],
  ["bedrock", /^bedrock-runtime\..*\.amazonaws\.com$/, false],
  ["ollama", /^(localhost|127\.0\.0\.1):11434$/, false]
]
