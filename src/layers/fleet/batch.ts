import * as Cause from "effect/Cause"
/**
 * Runs jobs that need nothing but the store, as many as are waiting in one commit, and each exactly once.
 *
 * Unlike the clerk's errands they keep no state in this process, so a commit that did not happen is simply run again.
 */
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Result from "effect/Result"
import { sweep } from "../../domain/approvals/lifecycle.ts"
import type { ItemQuery } from "../../domain/fleet/items.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { StoreError } from "../../services/Store.ts"
import type { StoreAccess } from "./storeAccess.ts"

/** What a job reads. */
export interface Needs extends ItemQuery {
  readonly accounts?: ReadonlyArray<string> | undefined
  /** It changes the fleet's record. */
  readonly isExclusive?: boolean
}

interface Job {
  readonly needs: Needs
  readonly run: (copy: WorkingCopy) => unknown
  readonly answer: (result: Result.Result<unknown, GuardUnavailable>) => void
}

/** Keeps the lock short. */
const MAX_JOBS = 1000

export class Batch {
  private readonly access: StoreAccess
  private readonly writer = crypto.randomUUID()
  private readonly jobs: Array<Job> = []
  private readonly atRest = Latch.makeUnsafe(true)
  private commits = 0
  /** Halved when a commit is refused outright, until the job that is to blame fails alone. */
  private size = MAX_JOBS
  private isSweeping = false

  constructor(access: StoreAccess) {
    this.access = access
  }

  get idle(): Effect.Effect<void> {
    return this.atRest.await
  }

  /** `run` may be called more than once, and must change nothing but the books. */
  run<A>(needs: Needs, run: (copy: WorkingCopy) => A): Effect.Effect<A, GuardUnavailable> {
    return Effect.callback((resume) =>
      this.add({
        needs,
        run,
        answer: (result) => resume(Effect.fromResult(result as Result.Result<A, GuardUnavailable>))
      })
    )
  }

  /** Expires the approvals that are overdue, without waiting for it. */
  sweep(): void {
    if (this.isSweeping) return
    this.isSweeping = true
    this.add({ needs: { collections: "all" }, run: sweep, answer: () => (this.isSweeping = false) })
  }

  private add(job: Job): void {
    this.jobs.push(job)
    if (this.atRest.closeUnsafe()) this.wake()
  }

  private wake(): void {
    if (this.access.store.isLocal) queueMicrotask(() => this.work())
    else setImmediate(() => this.work())
  }

  private work(): void {
    const jobs = this.jobs.splice(0, this.size)
    const all = (pick: (needs: Needs) => ReadonlyArray<string> | string | undefined) => [
      ...new Set(jobs.flatMap(({ needs }) => pick(needs) ?? []))
    ]
    const needsAllCollections = jobs.some(({ needs }) => needs.collections === "all")
    const items = {
      names: all(({ names }) => names),
      collections: needsAllCollections ? ("all" as const) : all(({ collections }) => collections)
    }
    const stamp = { writer: this.writer, commit: ++this.commits }
    const transaction = {
      names: all(({ accounts }) => accounts),
      items,
      stamp,
      exclusive: jobs.some(({ needs }) => needs.isExclusive)
    }
    let results: Array<unknown> | undefined

    const attempt = Effect.suspend(() =>
      this.access.transact({ ...transaction, inDoubt: !!results }, (copy, { lastCommit }) => {
        if (lastCommit === stamp.commit) return undefined
        results = jobs.map(({ run }) => run(copy))
        return copy.changes()
      })
    )
    let [isOutage, isRefused] = [false, false]
    const watched = Effect.tapCause(attempt, (cause) =>
      Effect.sync(() => {
        const error = Cause.squash(cause)
        if (Cause.hasInterrupts(cause) || (error instanceof StoreError && error.transient)) isOutage = true
        else isRefused = !isOutage
      })
    )
    this.access.start(watched, (result) => {
      const isSplit = isRefused && jobs.length > 1
      this.size = isSplit ? Math.ceil(jobs.length / 2) : isRefused ? 1 : Math.min(MAX_JOBS, this.size * 2)
      if (isSplit) this.jobs.unshift(...jobs.splice(0))
      // Those that came meanwhile have waited through the same outage.
      if (Result.isFailure(result) && !isRefused) jobs.push(...this.jobs.splice(0))
      jobs.forEach(({ answer }, index) => answer(Result.map(result, () => results![index])))
      if (this.jobs.length > 0) this.wake()
      else this.atRest.openUnsafe()
    })
  }
}
