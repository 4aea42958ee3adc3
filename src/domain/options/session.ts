import type * as Effect from "effect/Effect"
import { type Amount, nothing, unlimited } from "../amount.ts"
import type { LimitReason } from "../balance.ts"
import { accountNames, agentName } from "../fleet/options.ts"
import { toNanoUsd } from "../money.ts"
import * as Check from "./validation.ts"
import type { TimeSpan } from "./validation.ts"

/** What one session may use. Zero blocks, and a limit that is left out or `Infinity` is unlimited. */
export interface Limits {
  readonly usd?: number | undefined
  /** Input plus output. */
  readonly tokens?: number | undefined
  readonly modelCalls?: number | undefined
  /** Only outermost steps count. */
  readonly steps?: number | undefined
  /**
   * When it is over, steps in flight are cut off and the session ends. It counts from when the session begins to open.
   * A stream that a completed step handed on is aborted too, through that step's signal.
   *
   * The session fails with `StepInterrupted`, which has all that was charged for the steps cut off. It fails with
   * `StepBlocked` instead if its body never started, or ended on a blocked step with nothing in flight.
   */
  readonly duration?: TimeSpan | undefined
}

/** The limits that are amounts, which is all but the duration. */
export type Amounts = Omit<Limits, "duration">

/** What `onLimit` is told. Figures are in the limit's own unit. */
export interface LimitReached {
  readonly limit: keyof Amounts
  readonly max: number
  readonly spent: number
  /** The worst case of the step that does not fit. */
  readonly needed: number
  /** What the step is blocked with if the limit stays. */
  readonly reason: LimitReason
}

type Raise = Amounts | undefined | void

/**
 * Gives the session's new limits, or nothing to leave them. A limit of `spent + needed` is just enough. `signal` aborts
 * if the step stops waiting for the answer.
 *
 * The steps of a burst share one answer. After a refusal, the callback is called again only once more has been spent.
 * It is not called if an outer session or an account would block the step anyway, or for a manual control or
 * `stopWhenSpent`.
 *
 * A model call asks early, when what is left would not pay for an answer of 4,096 tokens. After a refusal, the call is
 * sent with the output limit that fits. If its answer is cut off, the call is already paid for, and fails without
 * asking again.
 */
export type OnLimit = (
  reached: LimitReached,
  signal: AbortSignal
) => Raise | PromiseLike<Raise> | Effect.Effect<Raise, unknown>

/**
 * Rules that spot an agent going round in circles. Those with a `max…` option are off until it is set. Such a rule
 * skips blocked steps, and steps without the name, tool or response that it watches. Nested sessions inherit
 * `progress`, `polling` and `pollingAllowance`.
 */
export interface DetectorOptions {
  /**
   * Stops a run whose calls only give results that it has had. On by default.
   *
   * - A call with no arguments that does not fail may run once more than other calls.
   * - A model's message counts if it has at least 16 characters and is not JSON. A `recordTool` with no result never
   *   counts.
   * - An instance of a class equals only itself, unless it is an error, URL, date, map, set or bytes.
   * - Errors that differ only in the numbers of their message are the same. An id, a percentage or a count of tests
   *   tells them apart.
   * - If your own code makes the calls, none is blocked until a model call could read the warning, or until 25 repeats.
   * - Running one failing step again, as `Effect.retry` does, counts as one call for up to 20 retries.
   */
  readonly progress?: boolean | undefined
  /** Tools whose repeats are polls however fast they come. `*` stands for anything. */
  readonly polling?: ReadonlyArray<string> | undefined
  /**
   * How long polling may bring nothing new. By default 30 minutes. A call counts as new after a break of 30 minutes, or
   * of this time if it is longer.
   */
  readonly pollingAllowance?: TimeSpan | undefined
  /** How many times in a row one cycle of step names may run. */
  readonly maxLoops?: number | undefined
  /** The length of that cycle, up to 1,000. By default, any from 1 to 32. */
  readonly cycleLength?: number | undefined
  /** How many times in a row one tool may be called. */
  readonly maxToolRepetitions?: number | undefined
  /** How many similar responses may come in a row. */
  readonly maxStagnationSteps?: number | undefined
  /**
   * How alike two responses must be to count as similar, up to 1. By default 0.85. The measure is the Dice coefficient of their
   * words and word pairs, in any script, ignoring case, spacing and punctuation. Above about 100 words it is an
   * estimate, since only a 1 kB digest is kept.
   */
  readonly stagnationSimilarity?: number | undefined
}

/** When the circuit opens, and for how long. A detector's trip always opens it. */
export interface CircuitOptions {
  /** Also open it after this many failed steps in a row. */
  readonly maxFailures?: number | undefined
  /**
   * How long it stays open before one probe may pass. By default 30 seconds. Steps nested in the probe pass with it. If
   * the probe is blocked for another reason, the next step becomes the probe.
   */
  readonly cooldown?: TimeSpan | undefined
  /** Sessions of one shield or layer that give the same key share one circuit. Give them all the same settings. */
  readonly key?: string | undefined
}

/** What a session may use, whom it spends from, and how it is watched. */
export interface SessionOptions {
  /** Shown in events and spans. */
  readonly name?: string | undefined
  /** The agent whose budget and kill switch apply. They are in the store, and outlast the process. */
  readonly agent?: string | undefined
  /** Shared accounts, such as a team's or a customer's, that each step is charged to as well. */
  readonly accounts?: ReadonlyArray<string> | undefined
  /** Your own id for this run, such as a job's or a conversation's. An approval is then good for that run alone. */
  readonly runId?: string | undefined
  /** An agent's sessions with the same id share one history of tool calls, through the store. By default the `runId`. */
  readonly historyId?: string | undefined
  readonly limits?: Limits | undefined
  /**
   * With `"shadow"`, the session's own limits and rules only report what they would have stopped. A kill still stops it,
   * and so do its ancestors and the budgets of its accounts. By default it is the parent's mode, or `"enforce"`.
   */
  readonly mode?: "enforce" | "shadow" | undefined
  /** Called when a step does not fit this session's own limit. If it raises that limit, the step goes on. */
  readonly onLimit?: OnLimit | undefined
  /** Keeps this much of the limits aside for `lastStep`, and by default one step and one model call with it. */
  readonly lastStep?: Amounts | undefined
  readonly detector?: DetectorOptions | undefined
  readonly circuit?: CircuitOptions | undefined
  /**
   * Lets through model calls whose cost has no bound, such as those with hosted tools, and reserves this much more
   * for each. By default they are blocked under a money cap.
   */
  readonly allowanceUsd?: number | undefined
  /** The same under a token limit. */
  readonly allowanceTokens?: number | undefined
  /**
   * Sends a model call's own output limit as it is, so that a call which cannot afford it waits or is blocked. By default
   * the limit is lowered to what is affordable.
   */
  readonly keepOutputLimit?: boolean | undefined
  /** The share of each limit at which an alert event fires. By default 0.8. */
  readonly alertAt?: number | undefined
  /**
   * How long steps wait for open holds while none of them ends. By default 2 minutes. It applies to steps that wait for
   * this session's own limits.
   */
  readonly queueTimeout?: TimeSpan | undefined
}

const amountFields = {
  usd: Check.numberOption("a number of dollars, zero or more", (n) => n >= 0),
  tokens: Check.countLimit,
  modelCalls: Check.countLimit,
  steps: Check.countLimit
}

export const checkRaise = Check.validator("answer of onLimit", amountFields)

const sessionFields = {
  name: Check.name,
  agent: agentName,
  accounts: accountNames,
  runId: Check.name,
  historyId: Check.option("a text", (id) => typeof id === "string"),
  limits: Check.group({ ...amountFields, duration: Check.timeSpan }),
  mode: Check.option('"enforce" or "shadow"', (mode) => mode === "enforce" || mode === "shadow"),
  onLimit: Check.callback,
  lastStep: Check.group(amountFields),
  detector: Check.group({
    progress: Check.flag,
    polling: Check.names,
    pollingAllowance: Check.timeSpan,
    maxLoops: Check.wholeNumber(1),
    cycleLength: Check.wholeNumber(1, 1000),
    maxToolRepetitions: Check.wholeNumber(1),
    maxStagnationSteps: Check.wholeNumber(2),
    stagnationSimilarity: Check.share
  }),
  circuit: Check.group({ maxFailures: Check.wholeNumber(1), cooldown: Check.timeSpan, key: Check.name }),
  allowanceUsd: Check.dollars,
  allowanceTokens: Check.wholeNumber(0),
  keepOutputLimit: Check.flag,
  alertAt: Check.share,
  queueTimeout: Check.timeSpan
}

const subject = "session options"

/** Makes the check for a session's options, with any that an adapter adds. */
export const sessionValidator = (extraFields: Check.Fields = {}) => {
  const checkFields = Check.validator(subject, { ...sessionFields, ...extraFields })
  return (options: SessionOptions): void => {
    checkFields(options)
    for (const [limit, aside = 0] of Object.entries(options.lastStep ?? {})) {
      if (aside > Math.min(Number.MAX_VALUE, options.limits?.[limit as keyof Amounts] ?? Infinity))
        throw Check.invalid(subject, `lastStep.${limit} must be a part of limits.${limit}`)
    }
    // Alone, either would look like a rule that is on.
    const rules = options.detector ?? {}
    if (rules.cycleLength !== undefined && rules.maxLoops === undefined) {
      throw Check.invalid(subject, "detector.cycleLength has no effect without detector.maxLoops")
    }
    if (rules.stagnationSimilarity !== undefined && rules.maxStagnationSteps === undefined) {
      throw Check.invalid(subject, "detector.stagnationSimilarity has no effect without detector.maxStagnationSteps")
    }
  }
}

/** What is left out comes from `otherwise`. */
export const amountOf = ({ usd, tokens, modelCalls, steps }: Amounts = {}, otherwise = unlimited): Amount => ({
  steps: steps ?? otherwise.steps,
  nanoUsd: usd === undefined ? otherwise.nanoUsd : toNanoUsd(usd),
  tokens: tokens ?? otherwise.tokens,
  modelCalls: modelCalls ?? otherwise.modelCalls
})

export const keptAsideBy = ({ lastStep }: SessionOptions): Amount =>
  lastStep ? amountOf(lastStep, { ...nothing, steps: 1, modelCalls: 1 }) : nothing
