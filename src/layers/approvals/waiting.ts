/** The steps of this process that wait for an answer. One poll serves them all, and the handler is asked once a request. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { type ApprovalOptions, checkAnswer } from "../../domain/approvals/options.ts"
import type { Answer, ApprovalRequest } from "../../domain/approvals/request.ts"
import { InvalidOptions } from "../../domain/options/validation.ts"
import type { ApprovalStore } from "./approvalStore.ts"

const POLL_MILLIS = 200

interface Wait {
  readonly steps: Set<(ending: Effect.Effect<void, string>) => void>
  readonly handling: AbortController
}

/** Only `true` approves, so a prompt's "no" cannot. */
const answerIn = (reply: unknown): Answer => {
  const answer = (Predicate.isObject(reply) ? reply : { approved: reply }) as unknown as Answer
  checkAnswer({ ...answer, approved: answer.approved ?? null })
  return { ...answer, by: answer.by ?? "handler" }
}

export class Waiting {
  private readonly store: ApprovalStore
  private readonly handler: ApprovalOptions["handler"]
  private readonly waits = new Map<string, Wait>()
  private timer: NodeJS.Timeout | undefined
  private isPolling = false

  constructor(store: ApprovalStore, handler: ApprovalOptions["handler"]) {
    this.store = store
    this.handler = handler
  }

  await(request: ApprovalRequest): Effect.Effect<void, string> {
    return Effect.callback((resume) => {
      const { id } = request
      const wait = this.waits.get(id) ?? { steps: new Set(), handling: new AbortController() }
      wait.steps.add(resume)
      if (!this.waits.has(id)) {
        this.waits.set(id, wait)
        this.timer ??= setInterval(() => this.poll(), POLL_MILLIS)
        if (this.handler) void this.handle(request, wait.handling.signal)
      }
      return Effect.sync(() => wait.steps.delete(resume) && wait.steps.size === 0 && this.end(id))
    })
  }

  has(id: string): boolean {
    return this.waits.has(id)
  }

  end(id: string, ending: Effect.Effect<void, string> = Effect.void): void {
    const wait = this.waits.get(id)
    this.waits.delete(id)
    if (this.waits.size === 0) this.timer = void clearInterval(this.timer)
    wait?.handling.abort()
    for (const resume of wait?.steps ?? []) resume(ending)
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
      // Another error's text could hold the arguments.
      const fault =
        error instanceof InvalidOptions ? error.message : `It threw ${error instanceof Error ? error.name : "a value"}.`
      giveUp(`The approval handler is faulty. ${fault}`)
    }
  }

  private poll(): void {
    if (this.isPolling) return
    this.isPolling = true
    const ids = [...this.waits.keys()]
    Effect.runFork(this.store.stillPending(ids)).addObserver((exit) => {
      this.isPolling = false
      const pending = new Set(exit._tag === "Success" ? exit.value : ids)
      for (const id of ids) if (!pending.has(id)) this.end(id)
    })
  }
}
