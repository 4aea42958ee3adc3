/** The plan of a step whose caller declares its worst case and reports its usage. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { hasMoneyCap } from "../../domain/balance.ts"
import { free, quoteFor, reportsUsage } from "../../domain/declaredCost.ts"
import { type ModelCallFacts, usageFacts } from "../../domain/modelCallFacts.ts"
import { toNanoUsd } from "../../domain/money.ts"
import { checkStepOptions, type StepOptions } from "../../domain/options/step.ts"
import { toMillis } from "../../domain/options/validation.ts"
import { dearest, worstNanoUsd } from "../../domain/price.ts"
import type { Bill, Quote } from "../../domain/quote.ts"
import { type Reason, UnboundedCost, UnpricedModel } from "../../domain/reasons.ts"
import { checkUsage, type Usage } from "../../domain/usage.ts"
import { inQuotes } from "../../domain/util/text.ts"
import { billFor, priceOf } from "../budget/bill.ts"
import { warnOfFault, warnOnce } from "../reporting/events.ts"
import type { Plan, QuoteContext, Retries } from "../state/Plan.ts"
import { balancesOf, type SessionState } from "../state/SessionState.ts"
import { step } from "../step.ts"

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
const billOf = <A, E>(
  options: StepOptions<A, E>,
  exit: Exit.Exit<A, E>,
  fallback: Bill,
  session: SessionState,
  onUsage: (usage: Usage) => void
) => {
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
  onUsage(usage)
  return Effect.flatMapEager(billFor(usage, fallback, session), (bill) =>
    bill.unpriced ? Effect.as(warnUnpriced(session, bill), bill) : Effect.succeed(bill)
  )
}

const warnUnpriced = Effect.fnUntraced(function* (session: SessionState, { model = "" }: Bill) {
  if (hasMoneyCap(yield* balancesOf(session)))
    yield* warnOnce(session, `The model ${inQuotes(model)} has no known price, so its step's worst case was charged.`)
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

/** A step does not say what kind of model it calls, so that goes by the name. */
const factsOf = <A, E>(options: StepOptions<A, E>, usage: Usage | undefined): ModelCallFacts | undefined => {
  const model = options.model ?? usage?.model
  if (model === undefined) return undefined
  return {
    operation: /embed/i.test(model) ? "embeddings" : "chat",
    requestModel: options.model,
    ...(usage && usageFacts([usage]))
  }
}

/** Throws `InvalidOptions` for bad options. */
export const declaredPlan = <A, E>(options: StepOptions<A, E>, retries?: Retries): Plan<A, E> => {
  checkStepOptions(options)
  const { name, tool, args, kinds, annotations, cwd, retryOf, model, timeout, response, stopWhenSpent } = options
  const { polling, byModel } = options
  const [isPaid, speaks] = [Boolean(options.maxUsd), response !== undefined]
  let reported: Usage | undefined
  return {
    call: { name, tool, args, kinds, annotations, cwd, retryOf, model, polling, byModel, isPaid, speaks },
    timeoutMillis: timeout === undefined ? Infinity : toMillis(timeout),
    stopWhenSpent,
    retries,
    quote: (context) => quoteOf(options, context),
    bill: (exit, { fallback }, session) => billOf(options, exit, fallback, session, (usage) => (reported = usage)),
    modelCallFacts: () => factsOf(options, reported),
    response: (value, session) => responseOf(options, value, session)
  }
}

/** Each run of the effect is a step. */
export const declaredStep = <A, E, R>(operation: Effect.Effect<A, E, R>, options: StepOptions<A, E>) => {
  const retries: Retries = {}
  return Effect.suspend(() => step(operation, declaredPlan(options, retries)))
}
