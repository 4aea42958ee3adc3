/** What a step's worst case is made of, and how a refusal puts that into words. */
import * as Schema from "effect/Schema"
import { formatUsd, toUsd } from "./money.ts"
import { worstNanoUsd, type WorstRates } from "./price.ts"
import { formatFigure } from "./util/text.ts"

const Part = Schema.Struct({
  /**
   * - `input` was counted by the provider, or mostly so. `inputBytes` is bounded by the request's size.
   * - `searchInput` is the input with all that web searches can add to it, and their fees.
   * - `outputLimit` is the caller's. `shortestAnswer` is the least output that would be worth sending the call for.
   * - `longestAnswer` is all that the model can give, for a request to which the guard cannot add a limit.
   * - The others are options.
   */
  name: Schema.Literals([
    "input",
    "inputBytes",
    "searchInput",
    "outputLimit",
    "shortestAnswer",
    "longestAnswer",
    "allowanceUsd",
    "allowanceTokens",
    "maxUsd",
    "maxInputTokens",
    "maxOutputTokens"
  ]),
  usd: Schema.Number,
  tokens: Schema.Number
})

export type Part = typeof Part.Type

export const WorstCase = Schema.Struct({
  parts: Schema.Array(Part),
  /** The dearer tier that it is priced at, because the provider's account may be set to use it. */
  possibleTier: Schema.optional(Schema.String)
})

export type WorstCase = typeof WorstCase.Type

export const inputPart = (name: Part["name"], tokens: number, rates: WorstRates | undefined): Part => ({
  name,
  tokens,
  usd: rates ? toUsd(worstNanoUsd(rates, tokens, 0)) : 0
})

export const outputPart = (name: Part["name"], tokens: number, rates: WorstRates | undefined): Part => ({
  name,
  tokens,
  usd: rates ? toUsd(worstNanoUsd({ ...rates, perRequest: 0 }, 0, tokens)) : 0
})

type Declared = { readonly [Option in "maxUsd" | "maxInputTokens" | "maxOutputTokens"]?: number | undefined }

export const declaredWorstCase = (
  { maxUsd = 0, maxInputTokens = 0, maxOutputTokens = 0 }: Declared,
  rates: WorstRates | undefined
): WorstCase => ({
  parts: [
    { name: "maxUsd" as const, usd: maxUsd, tokens: 0 },
    inputPart("maxInputTokens", maxInputTokens, rates),
    outputPart("maxOutputTokens", maxOutputTokens, rates)
  ].filter(({ usd, tokens }) => usd > 0 || tokens > 0)
})

/** Dollars to a hundredth of a cent, unless that would show nothing. */
export const formatRounded = (limit: "usd" | "tokens" | "modelCalls", figure: number, round = Math.round): string => {
  if (limit !== "usd") return formatFigure(limit, figure)
  return formatUsd(figure < 1e-4 ? figure : round(Math.round(figure * 1e9) / 1e5) / 1e4)
}

const words: Record<Part["name"], { readonly what: (tokens: string) => string; readonly remedy: string }> = {
  input: { what: (tokens) => `up to ${tokens} of input`, remedy: "send less input" },
  inputBytes: { what: (tokens) => `up to ${tokens} of input (going by the request's size)`, remedy: "send less input" },
  searchInput: {
    what: (tokens) => `web search, with which the input can come to ${tokens}`,
    remedy: "give the session a smaller allowanceUsd or allowanceTokens to reserve for searches instead"
  },
  outputLimit: { what: (tokens) => `its output limit of ${tokens}`, remedy: "lower the request's output limit" },
  shortestAnswer: {
    what: (tokens) => `an answer of ${tokens} (with less it would probably be cut)`,
    remedy: "set a lower output limit in the request"
  },
  longestAnswer: {
    what: (tokens) => `an answer of up to ${tokens} (the request is signed, so the guard cannot add a limit)`,
    remedy: "set an output limit in the request"
  },
  allowanceUsd: { what: () => "the session's allowanceUsd", remedy: "lower allowanceUsd" },
  allowanceTokens: { what: () => "the session's allowanceTokens", remedy: "lower allowanceTokens" },
  maxUsd: { what: () => "its maxUsd", remedy: "lower maxUsd" },
  maxInputTokens: { what: (tokens) => `${tokens} of input`, remedy: "lower maxInputTokens" },
  maxOutputTokens: { what: (tokens) => `${tokens} of output`, remedy: "lower maxOutputTokens" }
}

/** Names the parts that count toward `limit`, largest first, and says how to make the largest smaller. */
export const explainWorstCase = ({ parts, possibleTier }: WorstCase, limit: "usd" | "tokens") => {
  const counted = parts.filter((part) => part[limit] > 0).toSorted((a, b) => b[limit] - a[limit])
  if (counted.length === 0) return undefined
  const showsCost = limit === "usd" && counted.length > 1
  const phrases = counted.map(
    ({ name, usd, tokens }) =>
      (showsCost ? `${formatRounded("usd", usd)} for ` : "") + words[name].what(formatFigure("tokens", tokens))
  )
  const [field, standard] = possibleTier === "priority" ? ["service_tier", "default"] : ["inference_geo", "global"]
  const tier =
    possibleTier === undefined || limit !== "usd"
      ? ""
      : ` These are the rates of the ${possibleTier} tier, which the account may use unless the request sets ${field}: "${standard}".`
  return { parts: `That is ${phrases.join(", plus ")}.${tier}`, remedy: words[counted[0]!.name].remedy }
}
