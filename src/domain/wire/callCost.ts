/** The most that a model call can use, as a function of how long its answer may be. */
import { type Amount, nothing } from "../amount.ts"
import type { Room } from "../balance.ts"
import { toUsd } from "../money.ts"
import { worstNanoUsd, type WorstRates } from "../price.ts"
import { inputPart, outputPart, type Part } from "../worstCase.ts"
import type { OutputRoom } from "./outputLimit.ts"
import type { InputSize, RequestBound } from "./wireFormat.ts"

export const oneCall: Amount = { ...nothing, steps: 1, modelCalls: 1 }

export interface CallCost {
  readonly bound: RequestBound
  readonly input: InputSize
  /** The dearest that the call can get. */
  readonly rates: WorstRates
  /** The same, without a dearer tier that is only possible. */
  readonly likelyRates: WorstRates
  readonly allowanceNanoUsd: number
}

const outputTokensOf = ({ extraOutputTokens = 0, answers }: RequestBound, limit: number): number =>
  (limit + extraOutputTokens) * answers

export const worstAt = ({ bound, input, rates, allowanceNanoUsd }: CallCost, limit: number): Amount => ({
  ...oneCall,
  nanoUsd: worstNanoUsd(rates, input.tokens, outputTokensOf(bound, limit)) + allowanceNanoUsd,
  tokens: input.tokens + outputTokensOf(bound, limit)
})

export const partsAt = (cost: CallCost, limit: number, limitName: Part["name"]): ReadonlyArray<Part> => {
  const { bound, input, rates, allowanceNanoUsd } = cost
  return [
    inputPart(input.measuredTokens > input.tokens / 2 ? "input" : "inputBytes", input.tokens, rates),
    outputPart(limitName, outputTokensOf(bound, limit), rates),
    ...(allowanceNanoUsd > 0 ? [{ name: "allowanceUsd" as const, usd: toUsd(allowanceNanoUsd), tokens: 0 }] : [])
  ]
}

/** A price per million tokens is a thousand times that many billionths per token. */
const tokensFor = (nanoUsd: number, { output }: WorstRates): number => {
  if (output > 0) return nanoUsd / (output * 1000)
  return nanoUsd < -1 ? -Infinity : Infinity
}

/** The output limits that the room can pay for, and which of its dimensions is the tighter. */
export const outputRoomOf = (cost: CallCost, room: Room): OutputRoom & { readonly by: "nanoUsd" | "tokens" } => {
  const { answers } = cost.bound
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
