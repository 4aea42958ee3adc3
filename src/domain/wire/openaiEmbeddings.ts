/** OpenAI embeddings, and the servers that copy it. */
import { InputBound } from "./inputBound.ts"
import { objectOf, requiredCount, textOf } from "./json.ts"
import type { WireFormat } from "./wireFormat.ts"

export const openaiEmbeddings: WireFormat = {
  modelOf: (request) => textOf(request["model"]),

  bound: (_request, { bytes }) => ({ ...new InputBound(bytes).total(), outputLimit: 0, answers: 1 }),

  read: (reply) => {
    const usage = objectOf(reply["usage"])
    const inputTokens = requiredCount(usage["prompt_tokens"] ?? usage["total_tokens"])
    return { usages: [{ model: textOf(reply["model"]), inputTokens, outputTokens: 0 }] }
  }
}
