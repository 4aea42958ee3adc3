/** The most that a model call can use, as a function of how long its answer may be. */
import { type Amount, nothing } from "../../amount.ts"
import type { Room } from "../../balance.ts"
import { toUsd } from "../../money.ts"
import { worstNanoUsd, type WorstRates } from "../../price.ts"
import { inputPart, outputPart, type Part } from "../../worstCase.ts"
import type { InputSize, RequestBound } from "../wireFormat.ts"
import type { OutputRoom } from "./outputLimit.ts"

export const oneCall: Amount = { ...nothing, steps: 1, modelCalls: 1 }

export interface CallCost {
  readonly bound: RequestBound
  readonly input: InputSize
  /** The dearest that the call can get. */
  readonly rates: WorstRates
  /** The same, without a dearer tier that is only possible. */
  readonly likelyRates: WorstRates
  readonly allowanceNanoUsd: number
  readonly allowanceTokens?: number
  /** The web searches that it may make, and their fees. What they bring in is part of `input`. */
  readonly searches?: {
    readonly count: number
    readonly nanoUsd: number
    /** How many times the output limit applies. */
    readonly passes: number
  }
  /** The most output that the host can bill beyond the request's limit. */
  readonly unlimitedOutputTokens?: number
}

const answersOf = ({ bound, searches }: CallCost): number => bound.answers * (searches?.passes ?? 1)

const outputTokensOf = (cost: CallCost, limit: number): number =>
  (limit + (cost.bound.extraOutputTokens ?? 0) + (cost.unlimitedOutputTokens ?? 0)) * answersOf(cost)

export const worstAt = (cost: CallCost, limit: number): Amount => {
  const { input, rates, allowanceNanoUsd, allowanceTokens = 0, searches } = cost
  const outputTokens = outputTokensOf(cost, limit)
  return {
    ...oneCall,
    nanoUsd: worstNanoUsd(rates, input.tokens, outputTokens) + allowanceNanoUsd + (searches?.nanoUsd ?? 0),
    tokens: input.tokens + outputTokens + allowanceTokens
  }
}

export const allowanceParts = (nanoUsd: number, tokens: number): ReadonlyArray<Part> =>
  [
    { name: "allowanceUsd" as const, usd: toUsd(nanoUsd), tokens: 0 },
    { name: "allowanceTokens" as const, usd: 0, tokens }
  ].filter((part) => part.usd > 0 || part.tokens > 0)

export const partsAt = (cost: CallCost, limit: number, limitName: Part["name"]): ReadonlyArray<Part> => {
  const { input, rates, allowanceNanoUsd, allowanceTokens = 0, searches } = cost
  const inputName = input.measuredTokens > input.tokens / 2 ? "input" : "inputBytes"
  const prompt = inputPart(searches ? "searchInput" : inputName, input.tokens, rates)
  return [
    { ...prompt, usd: prompt.usd + toUsd(searches?.nanoUsd ?? 0) },
    outputPart(limitName, outputTokensOf(cost, limit), rates),
    ...allowanceParts(allowanceNanoUsd, allowanceTokens)
  ]
}

/** A price per million tokens is a thousand times that many billionths per token. */
const tokensFor = (nanoUsd: number, { output }: WorstRates): number => {
  if (output > 0) return nanoUsd / (output * 1000)
  return nanoUsd < -1 ? -Infinity : Infinity
}

/** The output limits that the room can pay for, and which of its dimensions is the tighter. */
export const outputRoomOf = (cost: CallCost, room: Room): OutputRoom & { readonly by: "nanoUsd" | "tokens" } => {
  const answers = answersOf(cost)
  const base = worstAt(cost, 0)
  // One billionth is kept for rounding.
  const byMoney = (spare: Amount) => tokensFor(spare.nanoUsd - base.nanoUsd - 1, cost.rates)
  const within = (spare: Amount) => Math.min(byMoney(spare), spare.tokens - base.tokens) / answers
  return {
    free: within(room.free),
    left: within(room.left),
    whole: Math.min(tokensFor(room.whole.nanoUsd, cost.likelyRates), room.whole.tokens) / answers,
    by: byMoney(room.left) <= room.left.tokens - base.tokens ? "nanoUsd" : "tokens"
  }
}
