/**
 * Runs all the jobs that are waiting in one commit, and commits each exactly once.
 *
 * Unlike the commit loop's writes, these jobs keep no state in this process. So if a commit did not happen, they are
 * simply run again.
 */
import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { sweep } from "../../domain/approvals/lifecycle.ts"
import type { ItemQuery } from "../../domain/fleet/items.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { StoreError } from "../../services/Store.ts"
import type { Request, StoreAccess } from "./storeAccess.ts"

/** What a job reads. */
export interface Needs extends ItemQuery {
  /** The records that it may change. */
  readonly accounts?: ReadonlyArray<string> | undefined
  readonly historyOf?: ReadonlyArray<string> | undefined
  /** No other transaction may run meanwhile. */
  readonly isExclusive?: boolean
  readonly log?: Request["log"]
}

interface Job {
  readonly needs: Needs
  readonly run: (copy: WorkingCopy) => Exit.Exit<unknown, unknown>
  readonly result: Deferred.Deferred<unknown, unknown>
}

/** Keeps the lock short. */
const MAX_JOBS = 1000

const mergeNeeds = (jobs: ReadonlyArray<Job>) => {
  const all = (key: "accounts" | "historyOf" | "names" | "collections") => [
    ...new Set(jobs.flatMap(({ needs }) => needs[key] ?? []))
  ]
  const needsAllCollections = jobs.some(({ needs }) => needs.collections === "all")
  return {
    names: all("accounts"),
    items: { names: all("names"), collections: needsAllCollections ? ("all" as const) : all("collections") },
    historyOf: all("historyOf"),
    exclusive: jobs.some(({ needs }) => needs.isExclusive),
    log: jobs.find(({ needs }) => needs.log)?.needs.log
  }
}

export class Batch {
  private readonly access: StoreAccess
  private readonly writer = crypto.randomUUID()
  private readonly jobs: Array<Job> = []
  private commits = 0
  private isBusy = false
  /** Halved whenever the store rejects a commit, until the job that causes it fails alone. */
  private size = MAX_JOBS
  private lastSweep: Job["result"] | undefined

  constructor(access: StoreAccess) {
    this.access = access
  }

  /** `run` may be called more than once, and must change nothing but the copy. */
  run<A>(needs: Needs, run: (copy: WorkingCopy) => A): Effect.Effect<A, GuardUnavailable> {
    return this.attempt(needs, (copy) => Exit.succeed(run(copy)))
  }

  /** Like `run`, for a job that can fail. Then nothing that it changed is written. */
  attempt<A, E>(needs: Needs, run: (copy: WorkingCopy) => Exit.Exit<A, E>): Effect.Effect<A, E | GuardUnavailable> {
    const result = Effect.suspend(() => Deferred.await(this.add(needs, run)))
    return this.access.clock.followCaller(result as Effect.Effect<A, E | GuardUnavailable>)
  }

  /** Expires the approvals that are overdue, in the background. */
  sweep(): void {
    if (!this.lastSweep || Deferred.isDoneUnsafe(this.lastSweep))
      this.lastSweep = this.add({ collections: "all" }, (copy) => Exit.succeed(sweep(copy)))
  }

  private add(needs: Needs, run: Job["run"]): Job["result"] {
    const result: Job["result"] = Deferred.makeUnsafe()
    this.jobs.push({ needs, run, result })
    this.wake()
    return result
  }

  private wake(): void {
    if (this.isBusy || this.jobs.length === 0) return
    this.isBusy = true
    this.access.startCommit(Effect.suspend(() => this.commit(this.jobs.splice(0, this.size))))
  }

  private commit(jobs: Array<Job>): Effect.Effect<void> {
    const transaction = { ...mergeNeeds(jobs), stamp: { writer: this.writer, commit: ++this.commits } }
    let results: Array<Exit.Exit<unknown, unknown>> | undefined
    let [isOutage, isRejected] = [false, false]

    const attempt = Effect.suspend(() =>
      this.access.transact({ ...transaction, inDoubt: !!results }, (copy, { lastCommit }) => {
        if (lastCommit === transaction.stamp.commit) return undefined
        results = []
        for (const { run } of jobs) {
          results.push(run(copy))
          if (Exit.isFailure(results.at(-1)!)) return undefined
        }
        return copy.changes()
      })
    )
    const classified = Effect.tapCause(attempt, (cause) =>
      Effect.sync(() => {
        const error = Cause.squash(cause)
        if (Cause.hasInterrupts(cause) || (error instanceof StoreError && error.transient)) isOutage = true
        else isRejected = !isOutage
      })
    )
    return Effect.map(Effect.exit(this.access.run(classified)), (exit) => {
      const isSplit = isRejected && jobs.length > 1
      this.size = isSplit ? Math.ceil(jobs.length / 2) : isRejected ? 1 : Math.min(MAX_JOBS, this.size * 2)
      if (isSplit) this.jobs.unshift(...jobs.splice(0))
      if (Exit.isSuccess(exit) && Exit.isFailure(results!.at(-1)!)) {
        // A job failed, so nothing was written. It ends once it has failed with no other job before it.
        const before = results!.length - 1
        this.jobs.unshift(...jobs.splice(before === 0 ? 1 : 0))
        this.size = Math.max(1, before)
      }
      // The jobs that arrived meanwhile have waited through the same outage, so they fail too.
      if (Exit.isFailure(exit) && !isRejected) jobs.push(...this.jobs.splice(0))
      this.isBusy = false
      for (const [index, { result }] of jobs.entries())
        Deferred.doneUnsafe(result, Exit.isSuccess(exit) ? results![index]! : exit)
      this.wake()
    })
  }
}
