/** The plan of a step whose caller declares its worst case and reports its usage. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { nothing } from "../domain/amount.ts"
import { toNanoUsd } from "../domain/money.ts"
import { costNanoUsd, dearest, lacksFee, worstNanoUsd } from "../domain/price.ts"
import type { Bill, Quote } from "../domain/quote.ts"
import { UnboundedCost, UnpricedModel } from "../domain/reasons.ts"
import { checkStepOptions, type StepOptions } from "../domain/stepOptions.ts"
import { quote as quoted } from "../domain/text.ts"
import { checkUsage, hasTokens, type Usage } from "../domain/usage.ts"
import { InvalidOptions, toMillis } from "../domain/validation.ts"
import type { Plan } from "./plan.ts"
import { warnOnce } from "./report.ts"
import { hasMoneyCap, priceOf, type Pricer, type SessionState } from "./state.ts"

const oneStep = { ...nothing, steps: 1 }

const free: Quote = {
  worst: oneStep,
  certain: oneStep,
  fallback: { amount: oneStep, confirmed: true, model: undefined, unpriced: false }
}

const quoteOf = Effect.fnUntraced(function* (options: StepOptions<never, never>, session: SessionState) {
  const { maxUsd, model, maxInputTokens, maxOutputTokens = 0 } = options
  const reportsUsage = options.usage !== undefined || options.usageOnFailure !== undefined
  if (!reportsUsage && maxUsd === undefined && model === undefined && maxInputTokens === undefined) return free

  let nanoUsd = maxUsd === undefined ? undefined : toNanoUsd(maxUsd)
  if (nanoUsd === undefined && model !== undefined && maxInputTokens !== undefined) {
    const price = yield* priceOf(session, { model, inputTokens: maxInputTokens })
    if (price) nanoUsd = worstNanoUsd(dearest(price), maxInputTokens, maxOutputTokens)
    else if (hasMoneyCap(session)) return yield* new UnpricedModel({ model })
  }
  if (nanoUsd === undefined && hasMoneyCap(session)) {
    return yield* new UnboundedCost({
      detail: "Give the step maxUsd, or model with maxInputTokens and maxOutputTokens."
    })
  }

  const certain = { ...oneStep, modelCalls: model === undefined && maxInputTokens === undefined ? 0 : 1 }
  const declared = { ...certain, nanoUsd: nanoUsd ?? 0, tokens: (maxInputTokens ?? 0) + maxOutputTokens }
  // A report that is not a tool's may turn out to be a model call's, so the step needs room for one call and at least one token.
  const mayUseTokens =
    maxInputTokens === undefined && (model !== undefined || (reportsUsage && options.tool === undefined))
  return {
    worst: mayUseTokens ? { ...declared, tokens: 1, modelCalls: 1 } : declared,
    certain,
    fallback: { amount: declared, confirmed: false, model, unpriced: nanoUsd === undefined && model !== undefined }
  } satisfies Quote
})

/** Prices a usage report. Whatever it leaves unsaid is taken from `fallback`. */
export const billFor = Effect.fnUntraced(function* (
  usage: Usage,
  fallback: Bill,
  pricer: Pricer
): Effect.fn.Return<Bill> {
  const model = usage.model ?? fallback.model
  const counted = hasTokens(usage)
  let nanoUsd = usage.usd === undefined ? undefined : toNanoUsd(usage.usd)
  if (nanoUsd === undefined && counted && model !== undefined) {
    const price = yield* priceOf(pricer, { model, inputTokens: usage.inputTokens ?? 0 })
    if (price && !lacksFee(price, usage)) nanoUsd = costNanoUsd(price, usage)
  }
  const uncountedTokens = nanoUsd === 0 ? 0 : fallback.amount.tokens
  return {
    amount: {
      steps: fallback.amount.steps,
      nanoUsd: nanoUsd ?? fallback.amount.nanoUsd,
      tokens: counted ? (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0) : uncountedTokens,
      modelCalls: counted || model !== undefined ? 1 : fallback.amount.modelCalls
    },
    confirmed: nanoUsd !== undefined,
    model,
    unpriced: nanoUsd === undefined && (counted ? model !== undefined : fallback.unpriced)
  }
})

/** The step has happened and is paid for, so a faulty callback must not lose its value. */
const callSafely = <A>(session: SessionState, option: string, consequence: string, callback: () => A) =>
  Effect.catch(Effect.try({ try: callback, catch: (error) => error }), (error) => {
    // Another error's text could hold content.
    const fault =
      error instanceof InvalidOptions ? error.message : `It threw ${error instanceof Error ? error.name : "a value"}.`
    return Effect.as(warnOnce(session, `A step's ${option} callback is faulty, so ${consequence}. ${fault}`), undefined)
  })

const billOf = Effect.fnUntraced(function* <A, E>(
  options: StepOptions<A, E>,
  exit: Exit.Exit<A, E>,
  { fallback }: Quote,
  session: SessionState
): Effect.fn.Return<Bill> {
  const option = Exit.isSuccess(exit) ? "usage" : "usageOnFailure"
  if (!options[option]) return fallback
  const usage = yield* callSafely(session, option, "its worst case was charged", () => {
    const reported = Exit.isSuccess(exit)
      ? options.usage?.(exit.value)
      : Option.getOrUndefined(Option.map(Exit.findErrorOption(exit), (error) => options.usageOnFailure?.(error)))
    if (Predicate.isNotNullish(reported)) checkUsage(reported)
    return reported
  })
  if (!usage) return fallback

  const bill = yield* billFor(usage, fallback, session)
  if (bill.unpriced && hasMoneyCap(session)) {
    yield* warnOnce(
      session,
      `The model ${quoted(bill.model ?? "")} has no known price, so its step's worst case was charged.`
    )
  }
  return bill
})

export const declaredPlan = <A, E>(options: StepOptions<A, E>): Plan<A, E> => {
  checkStepOptions(options)
  const { name, tool, args, kinds, cwd, retryOf, model, timeout, response, stopWhenSpent, polling } = options
  return {
    call: { name, tool, args, kinds, cwd, retryOf, model, polling, speaks: response !== undefined },
    stopWhenSpent,
    timeoutMillis: timeout === undefined ? Infinity : toMillis(timeout),
    quote: ({ session }) => quoteOf(options, session),
    bill: (exit, quote, session) => billOf(options, exit, quote, session),
    response: (value, session) => {
      if (!response) return Effect.succeed(tool === undefined && Predicate.isString(value) ? value : undefined)
      const text = callSafely(session, "response", "the detector missed a response", () => response(value))
      return Effect.map(text, (result) => (Predicate.isString(result) ? result : undefined))
    }
  }
}
