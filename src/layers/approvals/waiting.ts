/**
 * The steps of this process that wait for an answer. One poll serves them all, and the handler is called once for each
 * request.
 */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { type ApprovalOptions, checkAnswer } from "../../domain/approvals/options.ts"
import type { Answer, ApprovalRequest } from "../../domain/approvals/request.ts"
import { describeFault } from "../../domain/options/validation.ts"
import { makeRepeater } from "../repeater.ts"
import type { ApprovalStore } from "./approvalStore.ts"

const POLL_MILLIS = 200

interface Wait {
  /** How many steps are waiting. */
  steps: number
  readonly ended: Deferred.Deferred<void, string>
  readonly handling: AbortController
}

/** Only `true` approves, so that a truthy reply such as the text "no" cannot. */
const answerIn = (reply: unknown): Answer => {
  const answer = (Predicate.isObject(reply) ? reply : { approved: reply }) as unknown as Answer
  checkAnswer({ ...answer, approved: answer.approved ?? null })
  return { ...answer, by: answer.by ?? "handler" }
}

export class Waiting {
  private readonly store: ApprovalStore
  private readonly handler: ApprovalOptions["handler"]
  private readonly waits = new Map<string, Wait>()
  private readonly polls = makeRepeater(
    Effect.suspend(() => this.poll([...this.waits.keys()])),
    { everyMillis: POLL_MILLIS, isNeeded: () => this.waits.size > 0, keepsProcessAlive: () => true }
  )

  constructor(store: ApprovalStore, handler: ApprovalOptions["handler"]) {
    this.store = store
    this.handler = handler
  }

  await(request: ApprovalRequest): Effect.Effect<void, string> {
    return Effect.acquireUseRelease(
      Effect.sync(() => this.join(request)),
      ({ ended }) => Deferred.await(ended),
      (wait) => Effect.sync(() => --wait.steps === 0 && this.waits.get(request.id) === wait && this.end(request.id))
    )
  }

  has(id: string): boolean {
    return this.waits.has(id)
  }

  end(id: string, ending: Effect.Effect<void, string> = Effect.void): void {
    const wait = this.waits.get(id)
    if (!wait) return
    this.waits.delete(id)
    this.polls.startOrStop()
    wait.handling.abort()
    Deferred.doneUnsafe(wait.ended, ending)
  }

  private join(request: ApprovalRequest): Wait {
    const wait = this.waits.get(request.id) ?? {
      steps: 0,
      ended: Deferred.makeUnsafe(),
      handling: new AbortController()
    }
    if (wait.steps++ > 0) return wait
    this.waits.set(request.id, wait)
    this.polls.start()
    if (this.handler) void this.handle(request, wait.handling.signal)
    return wait
  }

  private async handle(request: ApprovalRequest, signal: AbortSignal): Promise<void> {
    const giveUp = (why: string) => signal.aborted || this.end(request.id, Effect.fail(why))
    try {
      const reply = await this.handler!(structuredClone(request), signal)
      if (reply === undefined || signal.aborted) return
      const decided = await Effect.runPromise(Effect.result(this.store.decide(request.id, answerIn(reply))))
      if (decided._tag === "Failure" && decided.failure._tag === "GuardUnavailable")
        giveUp(`The handler's answer could not be saved. ${decided.failure.detail}`)
      else this.end(request.id)
    } catch (error) {
      giveUp(`The approval handler is faulty. ${describeFault(error)}`)
    }
  }

  private poll(ids: ReadonlyArray<string>): Effect.Effect<void, unknown> {
    return Effect.map(this.store.stillPending(ids), (stillPending) => {
      const pending = new Set(stillPending)
      for (const id of ids) if (!pending.has(id)) this.end(id)
    })
  }
}
