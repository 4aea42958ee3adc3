/** A thinking budget is part of the output limit, so it comes down with it. */
import { type JsonObject, objectOf, positiveOf } from "../json.ts"

/** The least that Anthropic accepts. Every Gemini model accepts it too. */
const MIN_BUDGET_TOKENS = 1024

/** The lowest output limit that has room for an answer beside a thinking budget. */
export const lowestLimitBeside = (budget: unknown): number | undefined =>
  positiveOf(budget) && Math.min(positiveOf(budget)!, MIN_BUDGET_TOKENS) + 256

/**
 * Gives `owner` with the budget at `owner[group][field]` lowered, if need be, to leave the answer a quarter of `limit`.
 * A changed budget empties Anthropic's prompt cache, so it is a power of two, which seldom changes from call to call.
 */
export const fitThinking = (owner: JsonObject, group: string, field: string, limit: number): JsonObject => {
  const thinking = objectOf(owner[group])
  const most = Math.max(MIN_BUDGET_TOKENS, limit * 0.75)
  if ((positiveOf(thinking[field]) ?? 0) <= most) return owner
  return { ...owner, [group]: { ...thinking, [field]: 2 ** Math.floor(Math.log2(most)) } }
}
