/** Facts about model families that the price table lacks. The first pattern that matches a name applies. */
import { normalizeModel } from "../modelName.ts"

type Table = ReadonlyArray<readonly [RegExp, number]>

/** Without a router's `openai/`, Bedrock's `us.anthropic.` or a fine-tune's `ft:` in front. */
const familyName = (model: string): string => normalizeModel(model).replace(/^.*(\/|\banthropic\.)|^ft:/, "")

const lookUp = (table: Table, model: string): number | undefined => {
  const name = familyName(model)
  return table.find(([pattern]) => pattern.test(name))?.[1]
}

const maxOutputTokens: Table = [
  [/^gpt-(3\.?5|4-turbo|4-\d{4}-preview|4o-2024-05-13)/, 4096],
  [/^gpt-4(-0\d{3})?$/, 8192],
  [/^(gpt-4o|chatgpt-4o|gpt-audio|gpt-4\.5|gpt-5(\.[1-3])?-chat)/, 16_384],
  [/^(gpt-4\.1|o1-preview)/, 32_768],
  [/^o1-mini/, 65_536],
  [/^(o[134]\b|codex-mini)/, 100_000],
  [/^gpt-5-pro/, 272_000],
  [/^gpt-[56]\b/, 128_000],
  [/^gemini-(1\.5|2\.0)/, 8192],
  [/^gemini-(2\.5|3).*-image/, 32_768],
  [/^gemini-(2\.5|3)(?!.*-tts)/, 65_536]
]

/** The longest answer that a model can give on any host, where that is known. A request with no limit is bounded by it. */
export const maxOutputTokensOf = (model: string): number | undefined => lookUp(maxOutputTokens, model)

/** Not anchored, since a cloud puts its region and the maker in front, as in `us.anthropic.claude-opus-4-6-v1`. */
const listedOutputTokens: Table = [
  [/claude-3-(haiku|sonnet|opus)/, 4096],
  [/claude-3[.-]5/, 8192],
  [/claude-opus-4([.-][01]\b|[-@]\d{8}|$)/, 32_000],
  [/claude-(3[.-]7|haiku-(4|latest)|sonnet-4|opus-4[.-]5)/, 64_000],
  [/claude-/, 128_000],
  [/openai\.gpt-[56]/, 128_000],
  [/gemini-.*-tts/, 16_384],
  [/gemini-/, 65_536],
  [/command-a|sonar(-pro|-reasoning|$)/, 8000],
  [/command-r/, 4000]
]

/** Other hosts serve open weights with lower limits, and under longer names, such as `z-ai/glm-5`. */
const openWeightsAtMaker: Table = [
  [/^deepseek-(v4-(flash|pro)|chat|reasoner)$/, 384_000],
  [/^(glm-(4\.[67]|5(\.\d)?)|minimax-m2(\.\d)?)$/, 128_000]
]

/** The longest answer that a model's maker lists. Hosts differ, so it is only a limit to try, and bounds no cost. */
export const listedOutputTokensOf = (model: string): number | undefined =>
  lookUp(listedOutputTokens, model) ?? (model.includes("/") ? undefined : lookUp(openWeightsAtMaker, model))

const contextWindows: Table = [[/^gemini-(2\.5|3)/, 1_048_576]]

/** For models whose context window the price table leaves out. */
export const contextWindowOf = (model: string): number | undefined => lookUp(contextWindows, model)

/** The price table rounds some windows down, and gives others without the larger size that a request can ask for. */
const largerWindows: Table = [
  [/^(gpt-4\.1|gpt-5\.([4-9]|\d\d)|gpt-[6-9]|gemini-(?!1\.5-pro))/, 1_050_000],
  [/^gpt-4-32k/, 32_768],
  [/^gpt-3\.?5/, 16_385],
  [/^claude-sonnet-4/, 1_000_000],
  [/^(claude|gpt-(?!oss)|chatgpt|o\d)/, 0]
]

/**
 * The most input that a model takes, given the window that the price table lists. For other makers' models the table
 * can be far too low, since hosts serve them with different windows, so nothing is taken to limit their input.
 */
export const maxInputTokensOf = (model: string, listedWindow: number): number =>
  Math.max(listedWindow, lookUp(largerWindows, model) ?? Infinity)

/** 30,000 patches of 32 pixels square, above which OpenAI refuses an image, at 1.2 tokens each. */
const LARGEST_IMAGE_TOKENS = 36_000

/** Low detail is one small tile, except on the older patch models, which ignore it. */
const LOW_DETAIL_TOKENS = 4000

const imageTokens: Table = [
  // 2,833 tokens, and 5,667 for each of at most 8 tiles.
  [/^gpt-4o-mini/, 48_169],
  // Scaled to at most 8 tiles, or to 1,536 patches at up to 2.46 tokens each.
  [/^(gpt-4|chatgpt-4o|o[134]\b|computer-use|gpt-5(\.[1-3])?(-[a-z]|-20|$))/, 4000],
  // Scaled to at most 10,000 patches at 1.2 tokens each.
  [/^gpt-5\.[45]\b/, 12_000],
  // Both scale an image down to under 5,000 tokens.
  [/claude|gemini/, 8000]
]

/** The most tokens that one image of any size can come to. */
export const imageTokensOf = (model: string, detail?: unknown): number =>
  Math.min(
    lookUp(imageTokens, model) ?? LARGEST_IMAGE_TOKENS,
    detail === "low" && isOpenAiModel(model) ? LOW_DETAIL_TOKENS : Infinity
  )

export const isOpenAiModel = (model: string): boolean => /^(gpt-(?!oss)|chatgpt|codex|o\d)/.test(familyName(model))
