/** A bound for a call whose only hosted tool is web search, by how many searches it may make. */
import { toNanoUsd } from "../../money.ts"
import type { SearchBound } from "../wireFormat.ts"
import type { CallCost } from "./callCost.ts"

/** What one search is taken to add to the prompt. No provider promises a size. Recorded calls need up to 33,000. */
const TOKENS_PER_SEARCH = 50_000

/** The most searches that the guard allows a request with no limit of its own. */
export const DEFAULT_SEARCHES = 10

/** A request that allows more than this is unbounded. */
export const MAX_SEARCHES = 1000

/** After each search the model reads the whole prompt again, with all the results so far. */
export const searchInputTokens = (promptTokens: number, searches: number, windowTokens = Infinity): number => {
  let tokens = 0
  for (let done = 0; done <= searches; done++) tokens += Math.min(windowTokens, promptTokens + done * TOKENS_PER_SEARCH)
  return tokens
}

/** The dearest fee that the makers list. */
const UNLISTED_SEARCH_USD = 0.035

export const searchesOf = (
  { repeatsOutput }: SearchBound,
  count: number,
  perSearchUsd = UNLISTED_SEARCH_USD
): NonNullable<CallCost["searches"]> => ({
  count,
  nanoUsd: toNanoUsd(count * perSearchUsd),
  passes: repeatsOutput ? count + 1 : 1
})
