/** What is reserved for a step whose caller declares its worst case. */
import { nothing } from "./amount.ts"
import type { StepOptions } from "./options/step.ts"
import type { WorstRates } from "./price.ts"
import type { Quote } from "./quote.ts"
import { declaredWorstCase } from "./worstCase.ts"

const oneStep = { ...nothing, steps: 1 }
const oneModelCall = { ...oneStep, modelCalls: 1 }

export const free: Quote = {
  worst: oneStep,
  certain: oneStep,
  fallback: { amount: oneStep, confirmed: true, model: undefined, unpriced: false }
}

export const reportsUsage = ({ usage, usageOnFailure }: StepOptions<never, never>) =>
  usage !== undefined || usageOnFailure !== undefined

/** `nanoUsd` is the worst case in money, if that is known. */
export const quoteFor = (
  options: StepOptions<never, never>,
  nanoUsd: number | undefined,
  rates?: WorstRates
): Quote => {
  const { model, maxInputTokens, maxOutputTokens = 0 } = options
  const modelCalls = model === undefined && maxInputTokens === undefined ? 0 : 1
  const declared = { steps: 1, nanoUsd: nanoUsd ?? 0, tokens: (maxInputTokens ?? 0) + maxOutputTokens, modelCalls }
  // A report that is not a tool's may turn out to be a model call's, so the step needs room for one call and at least one token.
  const mayUseTokens =
    maxInputTokens === undefined && (model !== undefined || (reportsUsage(options) && options.tool === undefined))
  return {
    worst: mayUseTokens ? { steps: 1, nanoUsd: declared.nanoUsd, tokens: 1, modelCalls: 1 } : declared,
    certain: modelCalls === 0 ? oneStep : oneModelCall,
    parts: () => declaredWorstCase(options, rates),
    fallback: { amount: declared, confirmed: false, model, unpriced: nanoUsd === undefined && model !== undefined }
  }
}
