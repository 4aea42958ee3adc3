/** The default loop detector for one session. It feeds steps and conversations to `Progress`. */
import type { DetectorOptions } from "../options/session.ts"
import { toMillis } from "../options/validation.ts"
import { LoopDetected } from "../reasons.ts"
import { BoundedMap } from "../util/boundedMap.ts"
import { globMatcher, type NameMatcher } from "../util/glob.ts"
import type { Conversation } from "../wire/conversation.ts"
import { type CallDigest, digestOf, digestOfCall, digestOfResult } from "./digest.ts"
import { DEFAULT_POLLING_MILLIS, Progress, SHORTEST_WAIT_MILLIS, type TrackedCall } from "./progress.ts"
import type { CallResult, LoopFinding, ReplyWatch, WatchedCall } from "./rule.ts"
import { Runaway } from "./runaway.ts"
import type { Interval } from "./runClock.ts"
import { isProse, noResult, recordTurn, type TrackCall, Threads } from "./threads.ts"
import { type Assessment, Tolerance } from "./tolerance.ts"
import { type Evidence, warningOf } from "./warning.ts"

const TOOLS_REMEMBERED = 1000

/** A higher threshold, because the time between two requests includes the client's own work. */
const SHORTEST_WAIT_IN_CONVERSATION_MILLIS = 900
/** How many stale steps are allowed before blocking, while no model call has had a chance to read the warning. */
const MAX_STALE_STEPS_UNREAD = 25

const stopFor = (evidence: Evidence): LoopDetected => new LoopDetected(evidence)

const digestOfStep = ({ tool, args, inputs }: WatchedCall): CallDigest | undefined =>
  tool === undefined || args === undefined ? undefined : digestOfCall(tool, inputs ?? args)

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
  /** Each blocks one step. Only a new result or message can show progress, so the step after that must be able to run. */
  private proseStop: LoopDetected | undefined
  private toolStop: LoopDetected | undefined
  /** The run of empty replies that the model is in, and the digest of what they all were. */
  private emptyReplies: { readonly digest: string; readonly tolerance: Tolerance } | undefined
  /** Digests of the arguments of steps that are not tool calls. */
  private readonly seenArguments = new BoundedMap<string, boolean>(TOOLS_REMEMBERED)
  private lastModelCall: Interval | undefined
  private isWarningUnread = false
  /** Whether a tool call drew a warning since the last model request. That request will show the same repeats. */
  private hasWarnedOfTool = false

  constructor({ polling = [], pollingAllowance = DEFAULT_POLLING_MILLIS }: DetectorOptions) {
    const pollingMillis = toMillis(pollingAllowance)
    this.calls = new Progress(pollingMillis, SHORTEST_WAIT_MILLIS)
    this.prose = new Progress(pollingMillis, SHORTEST_WAIT_MILLIS)
    this.threads = new Threads(() => new Progress(pollingMillis, SHORTEST_WAIT_IN_CONVERSATION_MILLIS))
    this.isDeclaredPolling = globMatcher(polling)
  }

  /** Whether the next step will be blocked, unless it is a tool call. */
  get hasObjection(): boolean {
    return this.proseStop !== undefined
  }

  check(call: WatchedCall, nowMillis: number): LoopDetected | undefined {
    const { proseStop, toolStop, calls } = this
    this.proseStop = undefined
    if (call.tool === undefined) return proseStop
    if (call.polling) this.polled.set(call.tool, true)
    this.toolStop = undefined
    if (toolStop?.cycle.includes(call.tool)) return toolStop
    const { evidence } = calls
    if (!evidence || (this.isWarningUnread && evidence.staleSteps < MAX_STALE_STEPS_UNREAD)) return undefined
    const digest = digestOfStep(call)
    return digest && calls.continuesLoop(this.trackCall(call, digest, nowMillis)) ? stopFor(evidence) : undefined
  }

  /** Digests the arguments now, because the operation may mutate them. */
  started(call: WatchedCall, nowMillis: number): void {
    const tracked = call.tool === undefined ? this.otherStarted(call, nowMillis) : this.toolStarted(call, nowMillis)
    if (tracked) this.begun.set(call, { tracked, fromMillis: nowMillis })
  }

  finished(call: WatchedCall, result: CallResult, nowMillis: number): LoopFinding | undefined {
    if (call.tool !== undefined) {
      this.prose.renew()
      this.emptyReplies = undefined
      this.calls.clock.toolEnded(nowMillis)
    }
    const begun = this.begun.get(call)
    if (!begun) return undefined
    const { tracked, fromMillis } = begun
    if (call.tool === undefined) {
      this.lastModelCall = { fromMillis, toMillis: nowMillis }
      const assessment = this.recordResponse(call, tracked, result)
      if (assessment?._tag === "looping") return (this.proseStop = stopFor(assessment.evidence))
      return assessment?._tag === "warned" ? warningOf(assessment.evidence) : undefined
    }

    const assessment = this.calls.record(tracked, digestOfResult(result.value, result.failed))
    if (assessment._tag === "new") this.toolStop = undefined
    if (assessment._tag === "looping") return (this.toolStop = stopFor(assessment.evidence))
    if (assessment._tag !== "warned") return undefined
    // A model that made this call reads its result before it makes another.
    this.isWarningUnread = this.lastModelCall !== undefined && !call.byModel
    this.hasWarnedOfTool = true
    return warningOf(assessment.evidence)
  }

  follow(conversation: Conversation, nowMillis: number): LoopFinding | undefined {
    const assessment = this.threads.follow(conversation, this.trackAt(nowMillis, true))
    const isKnown = assessment.isRetry || this.hasWarnedOfTool || this.calls.evidence !== undefined
    this.hasWarnedOfTool = false
    // The conversation's progress may have come from an unguarded tool, so it is progress for guarded calls too.
    if (assessment._tag === "new" && !conversation.endsWithPerson) this.calls.renew()
    if (!("evidence" in assessment)) return undefined
    return assessment._tag === "looping" ? stopFor(assessment.evidence) : { ...warningOf(assessment.evidence), isKnown }
  }

  reply(conversation: Conversation): ReplyWatch {
    const runaway = new Runaway()
    let isEmpty = true
    return {
      read: (text) => {
        isEmpty &&= text.trim() === ""
        const loops = runaway.read(text)
        return loops === undefined ? undefined : new LoopDetected({ cycle: [], loops, inReply: true })
      },
      end: (stored) => this.threads.replied(conversation, isEmpty, stored)
    }
  }

  restart(): void {
    this.calls.clear()
    this.prose.clear()
    this.proseStop = this.toolStop = this.emptyReplies = undefined
  }

  private toolStarted(call: WatchedCall, nowMillis: number): TrackedCall | undefined {
    const digest = digestOfStep(call)
    // A call whose arguments are unknown may be progress.
    if (!digest) return void this.calls.renew()
    if (!this.calls.hasSeen(digest.call)) this.calls.endStreak()
    return this.trackCall(call, digest, nowMillis)
  }

  /** Records the start of a step that is not a tool call. Only a model call is tracked until it finishes. */
  private otherStarted({ args, model, speaks }: WatchedCall, nowMillis: number): TrackedCall | undefined {
    const argsDigest = args === undefined ? "" : digestOf(args)
    if (argsDigest && !this.seenArguments.has(argsDigest)) {
      this.calls.renew()
      this.seenArguments.set(argsDigest, true)
    }
    if (model === undefined && !speaks) return undefined
    this.isWarningUnread = false
    return this.trackAt(nowMillis)(this.prose, undefined, { call: argsDigest })
  }

  private recordResponse(
    call: WatchedCall,
    tracked: TrackedCall,
    { response, value }: CallResult
  ): Assessment | undefined {
    if (response === undefined) return undefined
    if (response.trim() === "") return this.recordEmptyReply(tracked, value)
    this.emptyReplies = undefined
    if (!call.speaks || !isProse(response)) return undefined
    return recordTurn(this.prose, [[{ ...tracked, call: tracked.call + digestOfResult(response).digest }, noResult]])
  }

  /** A reply with no text may hold tool calls, so it is empty only if the step's whole value is as it was. */
  private recordEmptyReply({ call }: TrackedCall, value: unknown): Assessment {
    const digest = call + digestOfResult(typeof value === "symbol" ? "" : value).digest
    if (this.emptyReplies?.digest !== digest) this.emptyReplies = { digest, tolerance: new Tolerance() }
    return this.emptyReplies.tolerance.count("emptyReplies")
  }

  private trackCall({ tool, byModel, isPaid }: WatchedCall, digest: CallDigest, nowMillis: number): TrackedCall {
    return { ...this.trackAt(nowMillis, byModel)(this.calls, tool, digest), isPaid }
  }

  private trackAt(nowMillis: number, byModel?: boolean): TrackCall {
    return ({ resultCount, clock }, tool, digest) => ({
      ...digest,
      tool,
      resultsBefore: resultCount,
      at: clock.read(nowMillis, this.lastModelCall, byModel),
      isPolling: tool !== undefined && (this.polled.has(tool) || this.isDeclaredPolling(tool))
    })
  }
}
