/** Reads accounts without a lock: one at a time, with those that are asked for together in one query, or all in pages. */
import { chunksOf } from "effect/Array"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { FLEET } from "../../domain/fleet/record.ts"
import { type Snapshot, WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { AccountRange } from "../../services/Store.ts"
import type { StoreAccess } from "./storeAccess.ts"

const MAX_READ_TOGETHER = 1000

/** A scan reads this many accounts at once, and decodes this many before it lets other work run. */
const PAGE = 400
const SLICE = 25

export interface Scan extends Omit<AccountRange, "limit"> {
  /** How many accounts the visitor expects to need. */
  readonly firstPage?: number
  /** How it lets other work run. */
  readonly pause?: Effect.Effect<void>
  /** Which accounts to pass over, before they are decoded. */
  readonly skips?: (name: string, record: string, nowMillis: number) => boolean
}

interface Gathering {
  readonly names: Set<string>
  readonly snapshot: Deferred.Deferred<Snapshot, GuardUnavailable>
}

const copyOf = ({ nowMillis, records }: Snapshot, names: ReadonlyArray<string>, fleet = records.get(FLEET)) => {
  const chosen = new Map(names.flatMap((name) => (records.has(name) ? [[name, records.get(name)!]] : [])))
  return new WorkingCopy({ nowMillis, records: fleet === undefined ? chosen : chosen.set(FLEET, fleet) })
}

export class AccountReader {
  private readonly access: StoreAccess
  private readonly oneAtATime = Semaphore.makeUnsafe(1)
  private gathering: Gathering | undefined

  constructor(access: StoreAccess) {
    this.access = access
  }

  /** The copy has that account, if it exists. */
  read<A>(name: string, pick: (copy: WorkingCopy) => A): Effect.Effect<A, GuardUnavailable> {
    const { access } = this
    if (access.store.isLocal) return access.read([name], pick)
    const snapshot = access.clock.followCaller(Effect.suspend(() => Deferred.await(this.gather(name))))
    return Effect.flatMap(snapshot, (read) => access.decoding(() => pick(copyOf(read, [name]))))
  }

  /**
   * Shows `visit` a few accounts at a time, in the store's order of names, until it returns `false`. Memory does not
   * grow with the number of accounts. Gives how many it has read.
   */
  scan(
    { firstPage = PAGE, pause = Effect.yieldNow, skips, ...range }: Scan,
    visit: (copy: WorkingCopy) => boolean | void
  ): Effect.Effect<number, GuardUnavailable> {
    const { access } = this
    return Effect.gen(function* () {
      const fleet = (yield* access.run(access.store.read([FLEET]))).records.get(FLEET)
      for (let [after, limit, read] = [range.after, Math.min(firstPage, PAGE), 0]; ; limit = PAGE) {
        const page = yield* access.run(access.store.list({ ...range, after, limit }))
        const names = [...page.records.keys()]
        read += names.length
        const wanted = names.filter((name) => !skips?.(name, page.records.get(name)!, page.nowMillis))
        const rest = names.length > SLICE && !access.store.isLocal ? pause : Effect.void
        if (wanted.length === 0) yield* rest
        for (const slice of chunksOf(wanted, SLICE)) {
          yield* rest
          if ((yield* access.decoding(() => visit(copyOf(page, slice, fleet)))) === false) return read
        }
        if (names.length < limit) return read
        after = names.at(-1)
      }
    })
  }

  private gather(name: string): Gathering["snapshot"] {
    if (!this.gathering || this.gathering.names.size > MAX_READ_TOGETHER) {
      const gathering = (this.gathering = { names: new Set([FLEET]), snapshot: Deferred.makeUnsafe() })
      Effect.runFork(Effect.andThen(Effect.yieldNow, this.oneAtATime.withPermit(this.send(gathering))))
    }
    this.gathering.names.add(name)
    return this.gathering.snapshot
  }

  private send(gathering: Gathering) {
    return Effect.suspend(() => {
      if (this.gathering === gathering) this.gathering = undefined
      if (Deferred.isDoneUnsafe(gathering.snapshot)) return Effect.void
      // Those that were asked for meanwhile have waited through the same outage, so they fail too.
      const read = Effect.tapError(this.access.run(this.access.store.read([...gathering.names])), (failure) => {
        const waiting = this.gathering
        this.gathering = undefined
        return waiting ? Deferred.fail(waiting.snapshot, failure) : Effect.void
      })
      return Deferred.into(read, gathering.snapshot)
    })
  }
}
