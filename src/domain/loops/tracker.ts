/** The default rule, for one session: it turns steps and conversations into moves, and judges their progress. */
import { namesLike, type Names } from "../firewall/policy/glob.ts"
import type { DetectorOptions } from "../options/session.ts"
import { toMillis } from "../options/validation.ts"
import { LoopDetected } from "../reasons.ts"
import { BoundedMap } from "../util/boundedMap.ts"
import type { Conversation } from "../wire/conversation.ts"
import { canonicalText, digestOf, digestOfResult } from "./digest.ts"
import type { Span } from "./pace.ts"
import { DEFAULT_ALLOWANCE_MILLIS, type Move, Progress } from "./progress.ts"
import type { Call, CallResult, Finding } from "./rule.ts"
import { isProse, learnTurn, type MoveMaker, Threads } from "./threads.ts"
import { type Evidence, warningOf } from "./warning.ts"

const TOOLS_REMEMBERED = 1000

const SHORTEST_POLL_MILLIS = 250
/** Between two requests, the time that tools took cannot be told from waiting. */
const SHORTEST_POLL_IN_CONVERSATION_MILLIS = 900
/** How far calls may run on from a warning that no model has had the chance to read. */
const MAX_STALE_STEPS_UNREAD = 25

/** The time that such a call takes is waiting, and not work. */
const waits = ({ tool, args }: Call): boolean => /sleep|wait|watch|poll|delay/i.test(`${tool} ${canonicalText(args)}`)

const stopFor = (evidence: Evidence): LoopDetected => new LoopDetected(evidence)

const digestOfCall = ({ tool, args, inputs }: Call): string | undefined =>
  tool === undefined || args === undefined ? undefined : digestOf([tool, inputs ?? args])

/** Nothing is known of such a step but its name, so it shows neither progress nor the lack of it. */
export const isOpaque = ({ tool, args, model, speaks }: Call): boolean =>
  tool === undefined && args === undefined && model === undefined && !speaks

export class Tracker {
  private readonly calls: Progress
  private readonly prose: Progress
  private readonly threads: Threads
  private readonly isDeclaredPolling: Names
  /** Tools whose steps said so, for when they show in a conversation. */
  private readonly polled = new BoundedMap<string, boolean>(TOOLS_REMEMBERED)
  private readonly begun = new WeakMap<Call, { readonly move: Move; readonly fromMillis: number }>()
  private proseStop: LoopDetected | undefined
  /** The arguments of steps that are not tools. */
  private readonly subjects = new BoundedMap<string, boolean>(TOOLS_REMEMBERED)
  private lastModelCall: Span | undefined
  private isWarningUnread = false

  constructor({ polling = [], pollingAllowance = DEFAULT_ALLOWANCE_MILLIS }: DetectorOptions) {
    const allowanceMillis = toMillis(pollingAllowance)
    this.calls = new Progress(allowanceMillis, SHORTEST_POLL_MILLIS)
    this.prose = new Progress(allowanceMillis, SHORTEST_POLL_MILLIS)
    this.threads = new Threads(() => new Progress(allowanceMillis, SHORTEST_POLL_IN_CONVERSATION_MILLIS))
    this.isDeclaredPolling = namesLike(polling)
  }

  /** Whether the next step that is not a tool's will be stopped. */
  get hasObjection(): boolean {
    return this.proseStop !== undefined
  }

  check(call: Call, nowMillis: number): LoopDetected | undefined {
    const { proseStop, calls } = this
    // Only a new message can show progress, so after one objection steps must be able to run again.
    this.proseStop = undefined
    if (call.tool === undefined) return proseStop
    if (call.polling) this.polled.set(call.tool, true)
    const { evidence } = calls
    if (!evidence || (this.isWarningUnread && evidence.staleSteps < MAX_STALE_STEPS_UNREAD)) return undefined
    const digest = digestOfCall(call)
    return digest && calls.objects(this.movesAt(nowMillis)(calls, call.tool, digest)) ? stopFor(evidence) : undefined
  }

  /** Arguments are read now, since the operation may change them. */
  started(call: Call, nowMillis: number): void {
    const move = call.tool === undefined ? this.otherStarted(call, nowMillis) : this.toolStarted(call, nowMillis)
    if (move) this.begun.set(call, { move, fromMillis: nowMillis })
  }

  finished(call: Call, result: CallResult, nowMillis: number): Finding | undefined {
    if (call.tool !== undefined) this.prose.renew()
    const begun = this.begun.get(call)
    if (!begun) return undefined
    const { move, fromMillis } = begun
    if (call.tool === undefined) {
      this.lastModelCall = { fromMillis, toMillis: nowMillis }
      return call.speaks ? this.heard(move, result.response ?? "") : undefined
    }

    const { calls } = this
    if (nowMillis - fromMillis < SHORTEST_POLL_MILLIS || !waits(call))
      calls.pace.worked({ fromMillis, toMillis: nowMillis })
    if (calls.learn(move, digestOfResult([result.failed, result.value])) !== "warned") return undefined
    this.isWarningUnread = this.lastModelCall !== undefined
    return warningOf(calls.evidence!)
  }

  follow(conversation: Conversation, nowMillis: number): Finding | undefined {
    const news = this.threads.follow(conversation, this.movesAt(nowMillis))
    // The news may have come from a tool that is not guarded.
    if (news._tag === "new") this.calls.renew()
    if (!("evidence" in news)) return undefined
    if (news._tag === "looping") return stopFor(news.evidence)
    return { ...warningOf(news.evidence), isKnown: news.isRetry || this.calls.evidence !== undefined }
  }

  restart(): void {
    this.calls.forget()
    this.prose.forget()
    this.proseStop = undefined
  }

  private toolStarted(call: Call, nowMillis: number): Move | undefined {
    const digest = digestOfCall(call)
    // What cannot be judged may be progress.
    if (!digest || !this.calls.knows(digest)) this.calls.renew()
    return digest ? this.movesAt(nowMillis)(this.calls, call.tool, digest) : undefined
  }

  /** Only a model's step is followed to its end. */
  private otherStarted({ args, model, speaks }: Call, nowMillis: number): Move | undefined {
    const subject = args === undefined ? "" : digestOf(args)
    if (subject && !this.subjects.has(subject)) {
      this.calls.renew()
      this.subjects.set(subject, true)
    }
    if (model === undefined && !speaks) return undefined
    this.isWarningUnread = false
    return this.movesAt(nowMillis)(this.prose, undefined, subject)
  }

  private heard(move: Move, response: string): Finding | undefined {
    if (!isProse(response)) return undefined
    const news = learnTurn(this.prose, [[{ ...move, call: move.call + digestOfResult(response) }, ""]])
    if (news._tag === "looping") return (this.proseStop = stopFor(news.evidence))
    return news._tag === "warned" ? warningOf(news.evidence) : undefined
  }

  private movesAt(nowMillis: number): MoveMaker {
    return ({ learnt, pace }, tool, call) => ({
      call,
      tool,
      after: learnt,
      atMillis: pace.read(nowMillis, this.lastModelCall),
      isPolling: tool !== undefined && (this.polled.has(tool) || this.isDeclaredPolling(tool))
    })
  }
}
