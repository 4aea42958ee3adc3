/**
 * Tracks the conversations in a session's model calls. Each conversation has its own `Progress`, so parallel
 * conversations do not mix, and a tool call that was also a guarded step is not counted twice. Each request adds only
 * its last turn.
 */
import { BoundedMap } from "../util/boundedMap.ts"
import type { Conversation, StoredReply, Turn } from "../wire/conversation.ts"
import { type CallDigest, digestOf, digestOfCall, digestOfResult, type ResultDigest } from "./digest.ts"
import type { Progress, TrackedCall } from "./progress.ts"
import { judgePrompt, Prompts, wordsIn } from "./prompts.ts"
import { type Assessment, isNew, isOld, Tolerance } from "./tolerance.ts"

const THREADS_REMEMBERED = 500

type TurnAssessment = Assessment & { readonly isRetry?: boolean }

interface Thread {
  readonly progress: Progress
  readonly turns: number
  readonly assessment: TurnAssessment
}

/** A turn that the provider keeps, so that the next request has only the results of its calls. */
interface StoredTurn {
  readonly progress: Progress
  readonly prompts: Prompts
  readonly calls: ReadonlyArray<CallDigest & { readonly id: string | undefined; readonly tool: string }>
  readonly words: ReadonlyArray<number>
  /** The assessment of the first request that continued from this turn. A retry gets the same one. */
  assessment?: TurnAssessment
}

/** Whether a response is prose. Labels and JSON are excluded, because a healthy batch job repeats them often. */
export const isProse = (text: string): boolean => text.trim().length >= 16 && !/^\s*([[{]|```)/.test(text)

const isBlank = ({ text, calls }: Turn): boolean => calls.length === 0 && text.trim() === ""

/** Identifies a turn. Tool results are left out, because a client may truncate older ones. */
const keyOf = ({ text, calls }: Turn): string => digestOf([text, calls.map(({ id, tool, args }) => [id, tool, args])])

/** What a request asks, apart from the empty replies that it has had and the prompts that followed them. */
const questionOf = ({ turns, prompt, stored, instructions }: Conversation): string => {
  const answered = turns.findLastIndex((turn) => !isBlank(turn))
  const last = turns[answered]
  const results = last?.calls.map(({ answer }) => answer?.result) ?? stored?.answers.map(([, { result }]) => result)
  // A system prompt often tells the time, which this digest leaves out.
  const system = digestOfResult(instructions).digest
  return digestOf([system, last && keyOf(last), results, turns[answered + 1]?.prompt ?? prompt])
}

const asRetry = (assessment: TurnAssessment): TurnAssessment =>
  "evidence" in assessment ? { ...assessment, isRetry: true } : isOld

/** A hosted tool's result is not in the conversation, so it is counted as new. */
const resultOf = (answer: { readonly result: unknown; readonly failed?: boolean } | undefined): ResultDigest =>
  digestOfResult(answer ? answer.result : Symbol(), answer?.failed)

export const noResult: ResultDigest = { digest: "" }

/** Records the results of one turn. They arrived together, so none counts as a repeat of another. */
export const recordTurn = (
  progress: Progress,
  trackedCalls: ReadonlyArray<readonly [TrackedCall, ResultDigest]>
): Assessment => {
  const wasLooping = trackedCalls.some(([tracked]) => progress.continuesLoop(tracked))
  const assessments = trackedCalls.map(([tracked, result]) => progress.record(tracked, result))
  const { evidence } = progress
  if (evidence && wasLooping) return { _tag: "looping", evidence }
  if (!evidence && assessments.includes(isNew)) return isNew
  return assessments.findLast((assessment) => "evidence" in assessment) ?? isOld
}

export type TrackCall = (progress: Progress, tool: string | undefined, call: CallDigest) => TrackedCall

export class Threads {
  /** By the key of the last turn. */
  private readonly threads = new BoundedMap<string, Thread>(THREADS_REMEMBERED)
  /** By the id under which the provider keeps it. */
  private readonly stored = new BoundedMap<string, StoredTurn>(THREADS_REMEMBERED)
  /** By the question. */
  private readonly emptyReplies = new BoundedMap<string, { tolerance: Tolerance; assessment: Assessment }>(
    THREADS_REMEMBERED
  )
  private readonly makeProgress: () => Progress

  constructor(makeProgress: () => Progress) {
    this.makeProgress = makeProgress
  }

  follow(conversation: Conversation, track: TrackCall): TurnAssessment {
    const afterEmpty = this.emptyReplies.size > 0 ? this.emptyReplies.get(questionOf(conversation)) : undefined
    if (afterEmpty && "evidence" in afterEmpty.assessment) return this.once(afterEmpty)
    const stored = conversation.stored && this.stored.get(conversation.stored.id)
    if (stored && conversation.turns.length === 0)
      return stored.assessment
        ? asRetry(stored.assessment)
        : (stored.assessment = followStored(stored, conversation, track))
    return conversation.endsWithPerson ? judgePrompt(conversation) : this.followWhole(conversation, track)
  }

  replied(conversation: Conversation, isEmpty: boolean, reply: StoredReply | undefined): void {
    if (isEmpty) {
      const question = questionOf(conversation)
      const tolerance = this.emptyReplies.get(question)?.tolerance ?? new Tolerance()
      this.emptyReplies.set(question, { tolerance, assessment: tolerance.count("emptyReplies") })
    } else if (this.emptyReplies.size > 0) this.emptyReplies.delete(questionOf(conversation))
    if (!reply) return
    const { turn, ids } = reply
    const before = conversation.stored && this.stored.get(conversation.stored.id)
    const { progress = this.makeProgress(), prompts = new Prompts() } = before ?? {}
    const calls = turn.calls.map(({ id, tool, args }) => ({ id, tool, ...digestOfCall(tool, args) }))
    const stored = { progress, prompts, calls, words: wordsIn(turn.text) }
    for (const id of ids) this.stored.set(id, stored)
  }

  /** Only another try can show that the provider has recovered, so each empty reply blocks one request. */
  private once(entry: { assessment: Assessment }): Assessment {
    const { assessment } = entry
    entry.assessment = isOld
    return assessment
  }

  private followWhole({ turns }: Conversation, track: TrackCall): TurnAssessment {
    const [last, before] = [turns.at(-1), turns.at(-2)]
    if (!last || (last.calls.length === 0 && !isProse(last.text))) return isOld
    const [key, keyBefore] = [keyOf(last), before && !last.followsPerson ? keyOf(before) : undefined]
    const same = this.threads.get(key)
    // Without call ids, only the number of turns distinguishes a retried request from a repeated turn.
    if (same?.turns === turns.length) return asRetry(same.assessment)

    const earlier = keyBefore === undefined ? undefined : this.threads.get(keyBefore)
    const progress =
      earlier && (key !== keyBefore || earlier.turns < turns.length) ? earlier.progress : this.makeProgress()
    const trackedCalls = last.calls.map(
      ({ tool, args, answer }) => [track(progress, tool, digestOfCall(tool, args)), resultOf(answer)] as const
    )
    const message = () => [track(progress, undefined, { call: digestOfResult(last.text).digest }), noResult] as const
    const assessment = recordTurn(progress, trackedCalls.length > 0 ? trackedCalls : [message()])
    if (keyBefore !== undefined) this.threads.delete(keyBefore)
    this.threads.set(key, { progress, turns: turns.length, assessment })
    return assessment
  }
}

const followStored = (
  { progress, prompts, calls, words }: StoredTurn,
  conversation: Conversation,
  track: TrackCall
) => {
  const answers = new Map(conversation.stored!.answers)
  const trackedCalls = calls.map(
    ({ id, tool, ...call }) => [track(progress, tool, call), resultOf(answers.get(id))] as const
  )
  prompts.replied(
    words,
    trackedCalls.map(([{ call }, { digest }]) => call + digest)
  )
  if (!conversation.endsWithPerson) return recordTurn(progress, trackedCalls)
  progress.clear()
  return prompts.prompted(digestOf(conversation.prompt))
}
