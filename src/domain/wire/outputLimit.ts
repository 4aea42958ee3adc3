/** How long an answer a request with no limit of its own may be given. */

/** One call may hold this much of what is free, so that one abandoned stream cannot empty the budget. */
const SHARE = 1 / 4

/** Below a floor, a call waits for open holds instead. The floor gives way where it would be over half the budget. */
const FLOOR_TOKENS = 16_384
export const LOWEST_FLOOR_TOKENS = 4096

/** The least that OpenAI's Responses accepts. A call that cannot afford it is blocked. */
const MIN_TOKENS = 16

/** A server refuses a limit above its model's maximum, so for an unknown model the limit must be one that nearly all take. */
const UNKNOWN_MODEL_TOKENS = 8192
const LONGEST_CONCEIVABLE_TOKENS = 1_000_000

export interface OutputRoom {
  /** The output tokens that fit beside open holds. */
  readonly free: number
  /** Those that fit once the holds have ended. For a call that cannot wait it is the same as `free`. */
  readonly left: number
  /** Those that the budget would buy with nothing spent. */
  readonly whole: number
  readonly modelMax: number | undefined
  readonly contextWindow: number | undefined
  /** The most input tokens that the request shows, which is about four times the real number. */
  readonly inputBound: number
}

export interface OutputLimit {
  readonly tokens: number
  /** False when the longest answer that the model can give is affordable, so the request can stay as it is. */
  readonly write: boolean
  /** It was kept low for want of the model's maximum, and not for want of budget. */
  readonly unknownMaximum: boolean
}

export const outputLimitFor = (room: OutputRoom): OutputLimit => {
  const { modelMax, contextWindow = Infinity, inputBound } = room
  const floor = Math.min(FLOOR_TOKENS, Math.max(LOWEST_FLOOR_TOKENS, room.whole / 2))
  const affordable = Math.min(room.left, Math.max(floor, room.free * SHARE))
  const longest = modelMax ?? Math.min(contextWindow, LONGEST_CONCEIVABLE_TOKENS)
  if (longest <= affordable) return { tokens: longest, write: false, unknownMaximum: false }

  // A server also refuses a limit that overflows the window. A long prompt gets half of what it probably leaves.
  const inWindow = Math.max(contextWindow - inputBound, (contextWindow - inputBound / 4) / 2, contextWindow / 16)
  const tokens = Math.floor(Math.max(MIN_TOKENS, Math.min(affordable, inWindow, modelMax ?? UNKNOWN_MODEL_TOKENS)))
  return { tokens, write: true, unknownMaximum: modelMax === undefined && tokens === UNKNOWN_MODEL_TOKENS }
}
