/** The plan of a step whose caller declares its worst case and reports its usage. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { nothing } from "../domain/amount.ts"
import { toNanoUsd } from "../domain/money.ts"
import { checkStepOptions, type StepOptions } from "../domain/options/step.ts"
import { InvalidOptions, toMillis } from "../domain/options/validation.ts"
import { dearest, worstNanoUsd } from "../domain/price.ts"
import type { Bill, Described, Quote } from "../domain/quote.ts"
import { type Reason, UnboundedCost, UnpricedModel } from "../domain/reasons.ts"
import { checkUsage, type Usage } from "../domain/usage.ts"
import { quote as quoted } from "../domain/util/text.ts"
import { billFor } from "./billFor.ts"
import type { Plan } from "./plan.ts"
import { warnOnce } from "./report.ts"
import { hasMoneyCap, priceOf, type SessionState, type Step } from "./state.ts"

const oneStep = { ...nothing, steps: 1 }
const oneModelCall = { ...oneStep, modelCalls: 1 }

const free: Quote = {
  worst: oneStep,
  certain: oneStep,
  fallback: { amount: oneStep, confirmed: true, model: undefined, unpriced: false }
}

const reportsUsage = ({ usage, usageOnFailure }: StepOptions<never, never>) =>
  usage !== undefined || usageOnFailure !== undefined

const quoteFor = (options: StepOptions<never, never>, nanoUsd: number | undefined): Quote => {
  const { model, maxInputTokens, maxOutputTokens = 0 } = options
  const modelCalls = model === undefined && maxInputTokens === undefined ? 0 : 1
  const declared = { steps: 1, nanoUsd: nanoUsd ?? 0, tokens: (maxInputTokens ?? 0) + maxOutputTokens, modelCalls }
  // A report that is not a tool's may turn out to be a model call's, so the step needs room for one call and at least one token.
  const mayUseTokens =
    maxInputTokens === undefined && (model !== undefined || (reportsUsage(options) && options.tool === undefined))
  return {
    worst: mayUseTokens ? { steps: 1, nanoUsd: declared.nanoUsd, tokens: 1, modelCalls: 1 } : declared,
    certain: modelCalls === 0 ? oneStep : oneModelCall,
    fallback: { amount: declared, confirmed: false, model, unpriced: nanoUsd === undefined && model !== undefined }
  }
}

const quoteOf = (options: StepOptions<never, never>, session: SessionState): Effect.Effect<Quote, Reason> => {
  const { maxUsd, model, maxInputTokens, maxOutputTokens = 0 } = options
  if (maxUsd !== undefined) return Effect.succeed(quoteFor(options, toNanoUsd(maxUsd)))
  if (!reportsUsage(options) && model === undefined && maxInputTokens === undefined) return Effect.succeed(free)

  const unbounded = (reason: () => Reason) =>
    hasMoneyCap(session) ? Effect.fail(reason()) : Effect.succeed(quoteFor(options, undefined))
  if (model === undefined || maxInputTokens === undefined) {
    const detail = "Give the step maxUsd, or model with maxInputTokens and maxOutputTokens."
    return unbounded(() => new UnboundedCost({ detail }))
  }
  return Effect.flatMap(priceOf(session, { model, inputTokens: maxInputTokens }), (price) =>
    price
      ? Effect.succeed(quoteFor(options, worstNanoUsd(dearest(price), maxInputTokens, maxOutputTokens)))
      : unbounded(() => new UnpricedModel({ model }))
  )
}

/** The step has happened and is paid for, so a faulty callback must not lose its value. */
const warnOfFault = (session: SessionState, option: string, consequence: string, error: unknown) => {
  // Another error's text could hold content.
  const fault =
    error instanceof InvalidOptions ? error.message : `It threw ${error instanceof Error ? error.name : "a value"}.`
  return warnOnce(session, `A step's ${option} callback is faulty, so ${consequence}. ${fault}`)
}

const warnIfUnpriced = (session: SessionState, bill: Bill): Effect.Effect<Bill> => {
  if (!bill.unpriced || !hasMoneyCap(session)) return Effect.succeed(bill)
  const warning = `The model ${quoted(bill.model ?? "")} has no known price, so its step's worst case was charged.`
  return Effect.as(warnOnce(session, warning), bill)
}

class DeclaredPlan<A, E> implements Plan<A, E> {
  readonly call: Described
  readonly timeoutMillis: number
  readonly stopWhenSpent: boolean | undefined
  private readonly options: StepOptions<A, E>

  constructor(options: StepOptions<A, E>) {
    const { name, tool, args, kinds, cwd, retryOf, model, timeout, response, polling } = options
    this.call = { name, tool, args, kinds, cwd, retryOf, model, polling, speaks: response !== undefined }
    this.timeoutMillis = timeout === undefined ? Infinity : toMillis(timeout)
    this.stopWhenSpent = options.stopWhenSpent
    this.options = options
  }

  quote({ session }: Step) {
    return quoteOf(this.options, session)
  }

  bill(exit: Exit.Exit<A, E>, { fallback }: Quote, session: SessionState) {
    const { options } = this
    let usage: Usage | null | undefined
    try {
      usage = Exit.isSuccess(exit)
        ? options.usage?.(exit.value)
        : Option.getOrUndefined(Option.map(Exit.findErrorOption(exit), (error) => options.usageOnFailure?.(error)))
      if (Predicate.isNullish(usage)) return Effect.succeed(fallback)
      checkUsage(usage)
    } catch (error) {
      const option = Exit.isSuccess(exit) ? "usage" : "usageOnFailure"
      return Effect.as(warnOfFault(session, option, "its worst case was charged", error), fallback)
    }
    return Effect.flatMapEager(billFor(usage, fallback, session), (bill) => warnIfUnpriced(session, bill))
  }

  response(value: A, session: SessionState) {
    const { response, tool } = this.options
    try {
      const text = response ? response(value) : tool === undefined && value
      return Predicate.isString(text) ? Effect.succeed(text) : Effect.undefined
    } catch (error) {
      return Effect.as(warnOfFault(session, "response", "the detector missed a response", error), undefined)
    }
  }
}

export const declaredPlan = <A, E>(options: StepOptions<A, E>): Plan<A, E> => {
  checkStepOptions(options)
  return new DeclaredPlan(options)
}
