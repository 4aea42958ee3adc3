/** The default rule, for one session: it turns steps and conversations into moves, and judges their progress. */
import { namesLike, type Names } from "../policy/glob.ts"
import type { Conversation } from "../providers/conversation.ts"
import { LoopDetected } from "../reasons.ts"
import { Recent } from "../recent.ts"
import type { DetectorOptions } from "../sessionOptions.ts"
import { toMillis } from "../validation.ts"
import { digestOf, digestOfResult } from "./digest.ts"
import { DEFAULT_ALLOWANCE_MILLIS, type Move, Progress } from "./progress.ts"
import type { Call, CallResult, Finding } from "./rule.ts"
import { learnTurn, type MoveMaker, Threads } from "./threads.ts"
import { type Evidence, warningOf } from "./warning.ts"

const TOOLS_REMEMBERED = 1000

/** A batch gives the same label or the same JSON many times over, and is healthy. */
const isProse = (text: string): boolean => text.trim().length >= 16 && !/^\s*([[{]|```)/.test(text)

const stopFor = (evidence: Evidence): LoopDetected => new LoopDetected(evidence)

const digestOfCall = ({ tool, args, inputs }: Call): string | undefined =>
  tool === undefined || args === undefined ? undefined : digestOf([tool, inputs ?? args])

export class Tracker {
  private readonly calls: Progress
  private readonly prose: Progress
  private readonly threads: Threads
  private readonly isDeclaredPolling: Names
  /** Tools whose steps said so, for when they show in a conversation. */
  private readonly polled = new Recent<string, boolean>(TOOLS_REMEMBERED)
  private readonly begun = new WeakMap<Call, Move>()
  private proseStop: LoopDetected | undefined
  /** Time that models took is not waiting, or else every real loop would pass for polling. */
  private modelMillis = 0
  private modelEndedAtMillis = 0

  constructor({ polling = [], pollingAllowance = DEFAULT_ALLOWANCE_MILLIS }: DetectorOptions) {
    const makeProgress = () => new Progress(toMillis(pollingAllowance))
    this.calls = makeProgress()
    this.prose = makeProgress()
    this.threads = new Threads(makeProgress)
    this.isDeclaredPolling = namesLike(polling)
  }

  check(call: Call, nowMillis: number): LoopDetected | undefined {
    const { proseStop, calls } = this
    // Only a new message can show progress, so after one objection steps must be able to run again.
    this.proseStop = undefined
    if (call.tool === undefined) return proseStop
    const digest = calls.evidence && digestOfCall(call)
    if (call.polling) this.polled.set(call.tool, true)
    return digest && calls.objects(this.movesAt(nowMillis)(calls, call.tool, digest))
      ? stopFor(calls.evidence!)
      : undefined
  }

  /** Arguments are read now, since the operation may change them. */
  started(call: Call, nowMillis: number): void {
    const digest = digestOfCall(call)
    if (digest !== undefined && !this.calls.knows(digest)) this.calls.renew()
    if (digest === undefined && call.model === undefined && !call.speaks) return
    const move = this.movesAt(nowMillis)(call.tool === undefined ? this.prose : this.calls, call.tool, digest ?? "")
    this.begun.set(call, { ...move, atMillis: nowMillis })
  }

  finished(call: Call, { value, failed, response }: CallResult, nowMillis: number): Finding | undefined {
    if (call.tool !== undefined) this.prose.renew()
    const begun = this.begun.get(call)
    if (!begun) return undefined
    if (call.tool === undefined) {
      this.modelMillis += Math.max(0, nowMillis - Math.max(begun.atMillis, this.modelEndedAtMillis))
      this.modelEndedAtMillis = nowMillis
    }
    const move = { ...begun, atMillis: nowMillis - this.modelMillis }
    if (call.tool !== undefined) {
      const standing = move.call && this.calls.learn(move, digestOfResult([failed, value]))
      return standing === "warned" ? warningOf(this.calls.evidence!) : undefined
    }
    if (!call.speaks || !response || !isProse(response)) return undefined
    const news = learnTurn(this.prose, [[{ ...move, call: digestOf(call.args) + digestOfResult(response) }, ""]])
    if (news._tag === "looping") return (this.proseStop = stopFor(news.evidence))
    return news._tag === "warned" ? warningOf(news.evidence) : undefined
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

  private movesAt(nowMillis: number): MoveMaker {
    return ({ learnt }, tool, call) => ({
      call,
      tool,
      after: learnt,
      atMillis: nowMillis - this.modelMillis,
      isPolling: tool !== undefined && (this.polled.has(tool) || this.isDeclaredPolling(tool))
    })
  }
}
