/** Anthropic Messages as Vertex AI and Bedrock's Invoke carry it, with the model in the URL. */
import type { WireFormat } from "../wireFormat.ts"
import { anthropicMessages } from "./anthropicMessages.ts"
import { bedrockModelIn, tierOf } from "./bedrockConverse.ts"
import { googleModelIn } from "./gemini.ts"

/** The clouds count tokens at addresses of their own, and have no US-only tier. */
const { countRequest: _, ...cloudMessages } = anthropicMessages

export const vertexMessages: WireFormat = {
  ...cloudMessages,
  modelIn: (url) => googleModelIn(url)?.replace("%40", "@"),
  bound: (request, context) => ({ ...anthropicMessages.bound(request, context), accountTier: undefined })
}

export const bedrockMessages: WireFormat = {
  ...cloudMessages,
  modelIn: bedrockModelIn,
  omitsTier: true,

  bound: (request, context) => {
    const header = (name: string) => context.header(`x-amzn-bedrock-${name}`)
    const bound = vertexMessages.bound(request, context)
    const hasGuardrail = header("guardrailidentifier") && !context.harmless?.includes("guardrailConfig")
    return {
      ...bound,
      ...(hasGuardrail && { unbounded: "a guardrail", searches: undefined }),
      tier: tierOf(bound.tier, header("service-tier"), header("performanceconfig-latency"))
    }
  },

  read: (reply) => anthropicMessages.read({ ...reply, model: undefined })
}
