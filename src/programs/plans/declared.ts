/** The plan of a step whose caller declares its worst case and reports its usage. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { nothing } from "../../domain/amount.ts"
import { hasMoneyCap } from "../../domain/balance.ts"
import { toNanoUsd } from "../../domain/money.ts"
import { checkStepOptions, type StepOptions } from "../../domain/options/step.ts"
import { toMillis } from "../../domain/options/validation.ts"
import { dearest, worstNanoUsd, type WorstRates } from "../../domain/price.ts"
import type { Bill, Quote } from "../../domain/quote.ts"
import { type Reason, UnboundedCost, UnpricedModel } from "../../domain/reasons.ts"
import { checkUsage, type Usage } from "../../domain/usage.ts"
import { quote as quoted } from "../../domain/util/text.ts"
import { declaredWorstCase } from "../../domain/worstCase.ts"
import { billFor, priceOf } from "../budget/bill.ts"
import { warnOfFault, warnOnce } from "../reporting/events.ts"
import type { Plan, QuoteContext, Retries } from "../state/Plan.ts"
import { balancesOf, type SessionState } from "../state/SessionState.ts"
import { step } from "../step.ts"

const oneStep = { ...nothing, steps: 1 }
const oneModelCall = { ...oneStep, modelCalls: 1 }

const free: Quote = {
  worst: oneStep,
  certain: oneStep,
  fallback: { amount: oneStep, confirmed: true, model: undefined, unpriced: false }
}

const reportsUsage = ({ usage, usageOnFailure }: StepOptions<never, never>) =>
  usage !== undefined || usageOnFailure !== undefined

const quoteFor = (options: StepOptions<never, never>, nanoUsd: number | undefined, rates?: WorstRates): Quote => {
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

const quoteOf = (
  options: StepOptions<never, never>,
  { session, capped }: QuoteContext
): Effect.Effect<Quote, Reason> => {
  const { maxUsd, model, maxInputTokens, maxOutputTokens = 0 } = options
  if (maxUsd !== undefined) return Effect.succeed(quoteFor(options, toNanoUsd(maxUsd)))
  if (!reportsUsage(options) && model === undefined && maxInputTokens === undefined) return Effect.succeed(free)

  const unbounded = (reason: () => Reason) =>
    capped ? Effect.fail(reason()) : Effect.succeed(quoteFor(options, undefined))
  if (model === undefined || maxInputTokens === undefined) {
    const detail = "Give the step maxUsd, or model with maxInputTokens and maxOutputTokens."
    return unbounded(() => new UnboundedCost({ detail }))
  }
  return Effect.flatMap(priceOf(session, { model, inputTokens: maxInputTokens }), (price) =>
    price
      ? Effect.succeed(quoteFor(options, worstNanoUsd(dearest(price), maxInputTokens, maxOutputTokens), dearest(price)))
      : unbounded(() => new UnpricedModel({ model }))
  )
}

/** The step has happened and is paid for, so a faulty callback must not lose its value. */
const billOf = <A, E>(options: StepOptions<A, E>, exit: Exit.Exit<A, E>, fallback: Bill, session: SessionState) => {
  let usage: Usage | null | undefined
  try {
    usage = Exit.isSuccess(exit)
      ? options.usage?.(exit.value)
      : Option.getOrUndefined(Option.map(Exit.findErrorOption(exit), (error) => options.usageOnFailure?.(error)))
    if (Predicate.isNullish(usage)) return Effect.succeed(fallback)
    checkUsage(usage)
  } catch (error) {
    const option = Exit.isSuccess(exit) ? "usage" : "usageOnFailure"
    const warning = `A step's ${option} callback is faulty, so its worst case was charged.`
    return Effect.as(warnOfFault(session, warning, error), fallback)
  }
  return Effect.tap(billFor(usage, fallback, session), (bill) =>
    bill.unpriced ? warnUnpriced(session, bill) : Effect.void
  )
}

const warnUnpriced = Effect.fnUntraced(function* (session: SessionState, { model = "" }: Bill) {
  if (hasMoneyCap(yield* balancesOf(session)))
    yield* warnOnce(session, `The model ${quoted(model)} has no known price, so its step's worst case was charged.`)
})

const responseOf = <A, E>({ response, tool }: StepOptions<A, E>, value: A, session: SessionState) => {
  try {
    const text = response ? response(value) : tool === undefined && value
    return Predicate.isString(text) ? Effect.succeed(text) : Effect.undefined
  } catch (error) {
    const warning = "A step's response callback is faulty, so the detector missed a response."
    return Effect.as(warnOfFault(session, warning, error), undefined)
  }
}

/** Throws `InvalidOptions` for bad options. */
export const declaredPlan = <A, E>(options: StepOptions<A, E>, retries?: Retries): Plan<A, E> => {
  checkStepOptions(options)
  const { name, tool, args, kinds, cwd, retryOf, model, timeout, response, polling, stopWhenSpent } = options
  return {
    call: { name, tool, args, kinds, cwd, retryOf, model, polling, speaks: response !== undefined },
    timeoutMillis: timeout === undefined ? Infinity : toMillis(timeout),
    stopWhenSpent,
    retries,
    quote: (context) => quoteOf(options, context),
    bill: (exit, { fallback }, session) => billOf(options, exit, fallback, session),
    response: (value, session) => responseOf(options, value, session)
  }
}

/** Each run of the effect is a step. */
export const declaredStep = <A, E, R>(operation: Effect.Effect<A, E, R>, options: StepOptions<A, E>) => {
  const retries: Retries = {}
  return Effect.suspend(() => step(operation, declaredPlan(options, retries)))
}
