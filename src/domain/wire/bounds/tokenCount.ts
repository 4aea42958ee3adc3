/** Asking a provider's free endpoint how many input tokens a request has. */
import * as Record from "effect/Record"
import { isCount } from "../../options/validation.ts"
import { type JsonObject, objectOf } from "../json.ts"
import type { CountRequest, InputSize } from "../wireFormat.ts"
import { HIDDEN_PROMPT_TOKENS } from "./inputBound.ts"

/** Anthropic calls its count an estimate, which "may differ by a small amount". */
const MARGIN = 1.05

/** A smaller saving is not worth a round trip. */
const MIN_SAVING_TOKENS = 1000

export const withPath = (url: URL, pattern: RegExp, replacement: string): URL =>
  Object.assign(new URL(url), { pathname: url.pathname.replace(pattern, replacement) })

/** Counting endpoints refuse fields that they do not know. Those are left out, and bounded by their bytes. */
export const countFields = (request: JsonObject, fields: ReadonlyArray<string>) => ({
  body: Record.filter(request, (_value, field) => fields.includes(field)),
  uncountedTokens: Buffer.byteLength(JSON.stringify(Record.filter(request, (_value, field) => !fields.includes(field))))
})

/** The input's size by a reply to `request`, or nothing if the reply has no count. */
export const sizeFromCount = (reply: unknown, request: CountRequest): InputSize | undefined => {
  const count = objectOf(reply)["input_tokens"] ?? objectOf(reply)["totalTokens"]
  if (!isCount(count, 1)) return undefined
  const measuredTokens = Math.ceil((count as number) * MARGIN)
  return { tokens: measuredTokens + request.uncountedTokens + HIDDEN_PROMPT_TOKENS, measuredTokens }
}

/** The smallest size that a count could give, or nothing if it could not be much smaller than `size`. */
export const bestCount = ({ tokens, measuredTokens, opaque }: InputSize): InputSize | undefined => {
  const best = Math.ceil(measuredTokens * MARGIN) + HIDDEN_PROMPT_TOKENS
  return opaque || tokens - best >= MIN_SAVING_TOKENS ? { tokens: best, measuredTokens } : undefined
}
