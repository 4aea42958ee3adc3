/** OpenAI embeddings, and the servers that copy it. */
import { InputBound } from "../bounds/inputBound.ts"
import { vocabulary } from "../bounds/vocabulary.ts"
import { objectOf, requiredCount, textOf } from "../json.ts"
import type { WireFormat } from "../wireFormat.ts"

const fields = vocabulary(
  "field",
  "input model dimensions encoding_format user metadata input_type output_dimension output_dtype truncate truncation"
)

export const openaiEmbeddings: WireFormat = {
  bound: (request, context) => {
    const input = new InputBound(context)
    input.checkFields(request, fields)
    return { ...input.total(), outputLimit: 0, answers: 1 }
  },

  read: (reply) => {
    const usage = objectOf(reply["usage"])
    const inputTokens = requiredCount(usage["prompt_tokens"] ?? usage["total_tokens"])
    return { usages: [{ model: textOf(reply["model"]), inputTokens, outputTokens: 0 }] }
  }
}
