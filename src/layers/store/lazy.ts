/** Opens a store at its first use. Until then nothing touches the disk or the network, and no driver is loaded. */
import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import type { Operations } from "../sql/store.ts"
import type { Location } from "./location.ts"
import { memoryStore } from "./memory.ts"
import { type Store, StoreError } from "./Store.ts"

const load = <Driver>(driver: () => Promise<Driver>) =>
  Effect.tryPromise({
    try: driver,
    catch: (error) =>
      new StoreError({
        problem: `needs Node 22.19 or later, and its driver did not load: ${(error as Error).message}`,
        transient: false
      })
  })

export const lazyStore = Effect.fnUntraced(function* (
  location: Location,
  now: Effect.Effect<number>
): Effect.fn.Return<Store, never, Scope.Scope> {
  const blank = memoryStore(now)
  if (location.kind === "memory") return blank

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

  const scope = yield* Effect.scope
  const opening = Semaphore.makeUnsafe(1)
  let opened: Operations | undefined

  // A failure is not remembered: the store may be there at the next try.
  const openOnce = Effect.gen(function* () {
    if (opened) return opened
    const own = yield* Scope.fork(scope)
    return (opened = yield* Effect.onError(Scope.provide(open, own), (cause) =>
      Scope.close(own, Exit.failCause(cause))
    ))
  })

  const using = <A>(operation: (store: Operations) => Effect.Effect<A, StoreError>) =>
    Effect.suspend(() => (opened ? operation(opened) : Effect.flatMap(opening.withPermit(openOnce), operation)))

  /** Looking at a store that does not exist does not create it. */
  const reading = <A>(operation: (store: Operations) => Effect.Effect<A, StoreError>) =>
    Effect.suspend(() =>
      !opened && location.kind === "sqlite" && !existsSync(location.path) ? operation(blank) : using(operation)
    )

  return {
    label: location.label,
    isLocal: false,
    transact: (transaction, decide) => using((store) => store.transact(transaction, decide)),
    read: (names) => reading((store) => store.read(names)),
    firstBucket: (query) => reading((store) => store.firstBucket(query)),
    totals: (query, toMillis) => reading((store) => store.totals(query, toMillis))
  }
})
