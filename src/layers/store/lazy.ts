/** Opens a store at its first use. Until then nothing touches the disk or the network, and no driver is loaded. */
import { statSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as RcRef from "effect/RcRef"
import type * as Scope from "effect/Scope"
import { type Store, StoreError } from "../../services/Store.ts"
import { inRealTime } from "../realTime.ts"
import type { Operations } from "../sql/store.ts"
import type { StoreLocation } from "./location.ts"
import { memoryStore } from "./memory.ts"

/** An open pool keeps the process alive, so an idle one is closed. A program that never closes its shield must still exit. */
const IDLE_POOL = "2 seconds"

/** A file that this user may not read is not missing. Opening it reports what is wrong. */
const isMissing = (path: string): boolean => {
  try {
    return !statSync(path)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ENOENT"
  }
}

const load = <Driver>(driver: () => Promise<Driver>) =>
  Effect.tryPromise({
    try: driver,
    catch: (error) =>
      new StoreError({
        problem: `needs Node 22.22.3 or later, and its driver did not load: ${(error as Error).message}`,
        transient: false
      })
  })

export const lazyStore = Effect.fnUntraced(function* (
  location: StoreLocation,
  now: Effect.Effect<number>
): Effect.fn.Return<Store, never, Scope.Scope> {
  const blank = memoryStore(now)
  if (location.kind === "memory") return blank
  if (location.kind === "provided") return location.store

  const open =
    location.kind === "sqlite"
      ? Effect.flatMap(
          load(() => import("../sql/sqlite.ts")),
          ({ openSqlite }) => openSqlite(location.path, now)
        )
      : Effect.flatMap(
          load(() => import("../sql/postgres.ts")),
          ({ openPostgres }) => openPostgres(location.url)
        )

  const connection = yield* RcRef.make({
    acquire: Effect.withTracerEnabled(open, false),
    idleTimeToLive: location.kind === "sqlite" ? Infinity : IDLE_POOL
  }).pipe(inRealTime)

  const using = <A>(operation: (store: Operations) => Effect.Effect<A, StoreError>) =>
    Effect.scoped(Effect.flatMap(RcRef.get(connection), operation)).pipe(
      // An interruption here is a timeout. If this connection is dead, the pool's others will be too.
      Effect.onInterrupt(() => (location.kind === "postgres" ? RcRef.invalidate(connection) : Effect.void))
    )

  /** Reading a store that does not exist does not create it. */
  const reading = <A>(operation: (store: Operations) => Effect.Effect<A, StoreError>) =>
    Effect.suspend(() => (location.kind === "sqlite" && isMissing(location.path) ? operation(blank) : using(operation)))

  return {
    label: location.label,
    transact: (transaction, decide) => using((store) => store.transact(transaction, decide)),
    read: (names, items) => reading((store) => store.read(names, items)),
    list: (range) => reading((store) => store.list(range)),
    queueEnds: location.kind === "postgres" ? reading((store) => store.queueEnds!) : undefined,
    receipts: (query) => reading((store) => store.receipts(query)),
    prune: (range) => using((store) => store.prune(range)),
    firstBucket: (query) => reading((store) => store.firstBucket(query)),
    series: (query, toMillis) => reading((store) => store.series(query, toMillis)),
    totals: (query, toMillis) => reading((store) => store.totals(query, toMillis))
  }
})
