/** How long an answer a call may be given. The caller's own limit is a ceiling, which the guard may lower. */

/** The share of what is free that one call may hold. Even a call that is alone leaves some for the next. */
const SHARE_ALONE = 3 / 4
const SHARE_AMONG_OTHERS = 1 / 4

/** Rather than go below a floor, a call waits for open holds. The floor is a quarter of the budget, within this range. */
const HIGHEST_FLOOR_TOKENS = 16_384
export const LOWEST_FLOOR_TOKENS = 4096

/** What a call must afford before any answer has been seen. Half of real agents' answers are under 200 tokens. */
const FIRST_ANSWER_TOKENS = 256

/** The lowest limit that OpenAI's Responses accepts. */
const MIN_TOKENS = 16

/** The first limit to try on a model of which nothing is known. If the host refuses it, a lower one is sent. */
const UNKNOWN_MODEL_TOKENS = 128_000
const LONGEST_CONCEIVABLE_TOKENS = 1_000_000

/** What the budget can pay for, in output tokens. */
export interface OutputRoom {
  /** Beside the open holds. */
  readonly free: number
  /** Once the holds have ended. For a call that cannot wait it is the same as `free`. */
  readonly left: number
  /** With nothing spent, and nothing set aside for input. */
  readonly whole: number
}

export interface OutputNeeds {
  readonly callerLimit: number | undefined
  /** The request's limit, or its lack of one, must stay as it is. */
  readonly keep: boolean
  /** The lowest limit with which the request is still valid. */
  readonly lowestValid: number | undefined
  readonly modelMax: number | undefined
  /** A maximum that is only reported. A host may give more, so it bounds no request that has no limit. */
  readonly listedMax?: number | undefined
  readonly contextWindow: number | undefined
  /** The input by the request's bytes, which is about four times the real number of tokens. */
  readonly inputBound: number
  /** The lengths of recent answers. */
  readonly answersSeen: ReadonlyArray<number>
  /** No other model call is using or waiting for the same budget. */
  readonly alone: boolean
}

export interface OutputLimit {
  /** If it is more than the room has, the call waits or is blocked. */
  readonly tokens: number
  /** False when the request can stay as it is. */
  readonly write: boolean
  /** It was kept low for want of the model's maximum, and not for want of budget. */
  readonly unknownMaximum: boolean
  /** The host may refuse it as more than the model can give. */
  readonly isGuess: boolean
  /** The call waits for open holds rather than take less than this. */
  readonly floor: number
  /** With less than this the answer would probably be cut, so the call is not worth sending. */
  readonly least: number
}

/** A length that three in four of the recent answers kept within. */
const likelyLength = (answersSeen: ReadonlyArray<number>): number =>
  answersSeen.toSorted((a, b) => a - b)[Math.floor((answersSeen.length - 1) * 0.75)] ?? FIRST_ANSWER_TOKENS

/** An output limit that 99 in 100 of real agents' answers keep within, or half of a budget that is too small for that. */
export const ampleLimit = ({ floor, whole }: Pick<OutputLimit & OutputRoom, "floor" | "whole">): number =>
  Math.floor(Math.min(floor, LOWEST_FLOOR_TOKENS, whole / 2))

/** The highest limit that a server will take in a request that had none. */
const highestAccepted = (needs: OutputNeeds): number => {
  const { modelMax, listedMax = UNKNOWN_MODEL_TOKENS, contextWindow = Infinity, inputBound } = needs
  // The limit must also fit in the context window. A long prompt gets half of what it probably leaves.
  const inWindow = Math.max(contextWindow - inputBound, (contextWindow - inputBound / 4) / 2, contextWindow / 16)
  return Math.max(MIN_TOKENS, Math.min(Math.max(inWindow, needs.lowestValid ?? 0), modelMax ?? listedMax))
}

export const outputLimitFor = ({ free, left, whole }: OutputRoom, needs: OutputNeeds): OutputLimit => {
  const { callerLimit, modelMax, contextWindow = Infinity, answersSeen, alone } = needs
  const longest = callerLimit ?? modelMax ?? Math.min(contextWindow, LONGEST_CONCEIVABLE_TOKENS)
  const unchanged = { tokens: longest, write: false, unknownMaximum: false, isGuess: false }
  if (needs.keep) return { ...unchanged, floor: longest, least: longest }

  // Long answers in the past must not block every call on a budget that has been renewed.
  const likely = Math.min(likelyLength(answersSeen), Math.max(FIRST_ANSWER_TOKENS, whole * SHARE_ALONE))
  const least = Math.min(longest, Math.ceil(Math.max(MIN_TOKENS, needs.lowestValid ?? 0, likely)))
  const usualFloor = Math.min(HIGHEST_FLOOR_TOKENS, Math.max(LOWEST_FLOOR_TOKENS, whole / 4))
  const floor = Math.min(longest, Math.max(usualFloor, least, 2 * Math.max(0, ...answersSeen)))
  const share = free * (alone ? SHARE_ALONE : SHARE_AMONG_OTHERS)
  const allowed = Math.max(least, Math.min(left, Math.max(floor, share)))

  // A limit that is affordable is lowered only to let others run, and only where that frees much.
  const mayStay = alone ? longest <= free : longest <= Math.min(2 * floor, left / 2)
  if (longest <= allowed || (callerLimit !== undefined && mayStay)) return { ...unchanged, floor, least }

  const tokens = Math.floor(callerLimit === undefined ? Math.min(allowed, highestAccepted(needs)) : allowed)
  const isGuess = (callerLimit ?? modelMax) === undefined
  return { tokens, write: true, unknownMaximum: isGuess && tokens < Math.floor(allowed), isGuess, floor, least }
}
