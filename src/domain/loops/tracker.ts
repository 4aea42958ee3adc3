/** The default loop detector for one session. It feeds steps and conversations to `Progress`. */
import { globMatcher, type NameMatcher } from "../firewall/policy/glob.ts"
import type { DetectorOptions } from "../options/session.ts"
import { toMillis } from "../options/validation.ts"
import { LoopDetected } from "../reasons.ts"
import { BoundedMap } from "../util/boundedMap.ts"
import type { Conversation } from "../wire/conversation.ts"
import { canonicalText, digestOf, digestOfResult } from "./digest.ts"
import type { Span } from "./idleClock.ts"
import { DEFAULT_ALLOWANCE_MILLIS, type TrackedCall, Progress } from "./progress.ts"
import type { WatchedCall, CallResult, LoopFinding } from "./rule.ts"
import { isProse, recordTurn, type TrackCall, Threads } from "./threads.ts"
import { type Evidence, warningOf } from "./warning.ts"

const TOOLS_REMEMBERED = 1000

const SHORTEST_POLL_MILLIS = 250
/** A higher threshold, because the time between two requests includes running tools as well as waiting. */
const SHORTEST_POLL_IN_CONVERSATION_MILLIS = 900
/** How many stale steps are allowed before blocking, while no model call has had a chance to read the warning. */
const MAX_STALE_STEPS_UNREAD = 25

/** Whether a call looks like a sleep or a poll, so that its duration counts as waiting and not as work. */
const waits = ({ tool, args }: WatchedCall): boolean =>
  /sleep|wait|watch|poll|delay/i.test(`${tool} ${canonicalText(args)}`)

const stopFor = (evidence: Evidence): LoopDetected => new LoopDetected(evidence)

const digestOfCall = ({ tool, args, inputs }: WatchedCall): string | undefined =>
  tool === undefined || args === undefined ? undefined : digestOf([tool, inputs ?? args])

/** Whether only the step's name is known. Such a step shows neither progress nor a loop. */
export const isOpaque = ({ tool, args, model, speaks }: WatchedCall): boolean =>
  tool === undefined && args === undefined && model === undefined && !speaks

export class Tracker {
  private readonly calls: Progress
  private readonly prose: Progress
  private readonly threads: Threads
  private readonly isDeclaredPolling: NameMatcher
  /** Tools whose steps declared `polling`. Their calls count as polls in conversations too. */
  private readonly polled = new BoundedMap<string, boolean>(TOOLS_REMEMBERED)
  private readonly begun = new WeakMap<WatchedCall, { readonly tracked: TrackedCall; readonly fromMillis: number }>()
  private proseStop: LoopDetected | undefined
  /** Digests of the arguments of steps that are not tool calls. */
  private readonly seenArguments = new BoundedMap<string, boolean>(TOOLS_REMEMBERED)
  private lastModelCall: Span | undefined
  private isWarningUnread = false

  constructor({ polling = [], pollingAllowance = DEFAULT_ALLOWANCE_MILLIS }: DetectorOptions) {
    const allowanceMillis = toMillis(pollingAllowance)
    this.calls = new Progress(allowanceMillis, SHORTEST_POLL_MILLIS)
    this.prose = new Progress(allowanceMillis, SHORTEST_POLL_MILLIS)
    this.threads = new Threads(() => new Progress(allowanceMillis, SHORTEST_POLL_IN_CONVERSATION_MILLIS))
    this.isDeclaredPolling = globMatcher(polling)
  }

  /** Whether the next step will be blocked, unless it is a tool call. */
  get hasObjection(): boolean {
    return this.proseStop !== undefined
  }

  check(call: WatchedCall, nowMillis: number): LoopDetected | undefined {
    const { proseStop, calls } = this
    // Block only once. Only a new message can show progress, so later steps must be able to run.
    this.proseStop = undefined
    if (call.tool === undefined) return proseStop
    if (call.polling) this.polled.set(call.tool, true)
    const { evidence } = calls
    if (!evidence || (this.isWarningUnread && evidence.staleSteps < MAX_STALE_STEPS_UNREAD)) return undefined
    const digest = digestOfCall(call)
    return digest && calls.continuesLoop(this.trackAt(nowMillis)(calls, call.tool, digest))
      ? stopFor(evidence)
      : undefined
  }

  /** Digests the arguments now, because the operation may mutate them. */
  started(call: WatchedCall, nowMillis: number): void {
    const tracked = call.tool === undefined ? this.otherStarted(call, nowMillis) : this.toolStarted(call, nowMillis)
    if (tracked) this.begun.set(call, { tracked, fromMillis: nowMillis })
  }

  finished(call: WatchedCall, result: CallResult, nowMillis: number): LoopFinding | undefined {
    if (call.tool !== undefined) this.prose.endStreak()
    const begun = this.begun.get(call)
    if (!begun) return undefined
    const { tracked, fromMillis } = begun
    if (call.tool === undefined) {
      this.lastModelCall = { fromMillis, toMillis: nowMillis }
      return call.speaks ? this.recordResponse(tracked, result.response ?? "") : undefined
    }

    const { calls } = this
    if (nowMillis - fromMillis < SHORTEST_POLL_MILLIS || !waits(call))
      calls.idleClock.addWork({ fromMillis, toMillis: nowMillis })
    if (calls.record(tracked, digestOfResult([result.failed, result.value])) !== "warned") return undefined
    this.isWarningUnread = this.lastModelCall !== undefined
    return warningOf(calls.evidence!)
  }

  follow(conversation: Conversation, nowMillis: number): LoopFinding | undefined {
    const outcome = this.threads.follow(conversation, this.trackAt(nowMillis))
    // The conversation's progress may have come from an unguarded tool, so it ends the streak of guarded calls too.
    if (outcome._tag === "new") this.calls.endStreak()
    if (!("evidence" in outcome)) return undefined
    if (outcome._tag === "looping") return stopFor(outcome.evidence)
    return { ...warningOf(outcome.evidence), isKnown: outcome.isRetry || this.calls.evidence !== undefined }
  }

  restart(): void {
    this.calls.clear()
    this.prose.clear()
    this.proseStop = undefined
  }

  private toolStarted(call: WatchedCall, nowMillis: number): TrackedCall | undefined {
    const digest = digestOfCall(call)
    // A call that is new, or whose arguments are unknown, may be progress.
    if (!digest || !this.calls.hasSeen(digest)) this.calls.endStreak()
    return digest ? this.trackAt(nowMillis)(this.calls, call.tool, digest) : undefined
  }

  /** Records the start of a step that is not a tool call. Only a model call is tracked until it finishes. */
  private otherStarted({ args, model, speaks }: WatchedCall, nowMillis: number): TrackedCall | undefined {
    const argsDigest = args === undefined ? "" : digestOf(args)
    if (argsDigest && !this.seenArguments.has(argsDigest)) {
      this.calls.endStreak()
      this.seenArguments.set(argsDigest, true)
    }
    if (model === undefined && !speaks) return undefined
    this.isWarningUnread = false
    return this.trackAt(nowMillis)(this.prose, undefined, argsDigest)
  }

  private recordResponse(tracked: TrackedCall, response: string): LoopFinding | undefined {
    if (!isProse(response)) return undefined
    const outcome = recordTurn(this.prose, [[{ ...tracked, call: tracked.call + digestOfResult(response) }, ""]])
    if (outcome._tag === "looping") return (this.proseStop = stopFor(outcome.evidence))
    return outcome._tag === "warned" ? warningOf(outcome.evidence) : undefined
  }

  private trackAt(nowMillis: number): TrackCall {
    return ({ resultCount, idleClock }, tool, call) => ({
      call,
      tool,
      resultsBefore: resultCount,
      atMillis: idleClock.read(nowMillis, this.lastModelCall),
      isPolling: tool !== undefined && (this.polled.has(tool) || this.isDeclaredPolling(tool))
    })
  }
}
