import * as Predicate from "effect/Predicate"
import * as Check from "./options/validation.ts"

/** The kinds of token that can have a price of their own. No token is of two kinds. */
export const inputKinds = [
  "cacheRead",
  "cacheWrite",
  "cacheWriteHour",
  "audioInput",
  "cachedAudioInput",
  "imageInput",
  "videoInput"
] as const
export const outputKinds = ["audioOutput", "imageOutput", "videoOutput"] as const

export const tokenKinds = [...inputKinds, ...outputKinds]

export type TokenKind = (typeof tokenKinds)[number]

/** What a model used. Counts such as `cacheReadTokens` are parts of `inputTokens` or `outputTokens`, not additions. */
export type ModelUsage = { readonly [Kind in TokenKind as `${Kind}Tokens`]?: number | null | undefined } & {
  /** By default the step's own. */
  readonly model?: string | undefined
  /** All input, cached or not. */
  readonly inputTokens?: number | null | undefined
  /** All output, reasoning included. */
  readonly outputTokens?: number | null | undefined
  /** Calls of the provider's hosted tools, which have fees of their own. */
  readonly webSearches?: number | null | undefined
  readonly fileSearches?: number | null | undefined
}

/** What a step really cost: dollars, or a model and tokens to be priced. Given both, `usd` is what is charged. */
export type Usage = ModelUsage & { readonly usd?: number | undefined }

/** Each kind's field in a usage or price. Building the name at each use would be most of the cost of pricing a call. */
export const fieldsOfKinds = <Suffix extends string>(suffix: Suffix) =>
  Object.fromEntries(tokenKinds.map((kind) => [kind, kind + suffix])) as { [Kind in TokenKind]: `${Kind}${Suffix}` }

const countFields = fieldsOfKinds("Tokens")

export const tokensOfKind = (usage: ModelUsage, kind: TokenKind): number => usage[countFields[kind]] ?? 0

// Providers send null for what they did not count.
const count = Check.option("a whole number, zero or more", (value) => value === null || Check.isCount(value))

const checkFields = Check.validator("usage", {
  usd: Check.dollars,
  model: Check.name,
  inputTokens: count,
  outputTokens: count,
  webSearches: count,
  fileSearches: count,
  ...Object.fromEntries(Object.values(countFields).map((field) => [field, count]))
})

/** Whether the totals are known. One that is left out is zero, but `reply.usage?.tokens` coming up empty is not. */
export const hasTokens = (usage: ModelUsage): boolean =>
  Predicate.isNullish(usage.inputTokens)
    ? !("inputTokens" in usage) && Predicate.isNotNullish(usage.outputTokens)
    : !("outputTokens" in usage) || Predicate.isNotNullish(usage.outputTokens)

const inputParts = new Set<string>(inputKinds.map((kind) => countFields[kind]))
const outputParts = new Set<string>(outputKinds.map((kind) => countFields[kind]))

/** It goes by the few fields that a report has, and not by the many that it might. */
const partsFit = (usage: ModelUsage): boolean => {
  let input = usage.inputTokens ?? 0
  let output = usage.outputTokens ?? 0
  for (const field in usage) {
    if (inputParts.has(field)) input -= usage[field as `${TokenKind}Tokens`] ?? 0
    else if (outputParts.has(field)) output -= usage[field as `${TokenKind}Tokens`] ?? 0
  }
  return input >= 0 && output >= 0
}

/** For what a caller reports. */
export const checkUsage = (usage: Usage): void => {
  checkFields(usage)
  if (!partsFit(usage))
    throw Check.invalid(
      "usage",
      "inputTokens must include the cached and other input tokens, and outputTokens likewise"
    )
}

/** For what a provider reports, once a wire format has given it the right fields. */
export const isSound = (usage: ModelUsage): boolean =>
  Object.values(usage).every((value) => !Predicate.isNumber(value) || Check.isCount(value)) && partsFit(usage)
