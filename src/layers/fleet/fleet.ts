/** The parts that the services of named accounts share, whichever store is under them. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { AccountRecord } from "../../domain/fleet/record.ts"
import { Tab } from "../../domain/fleet/tab.ts"
import { beforeExit } from "../atExit.ts"
import { Keyring } from "../audit/keyring.ts"
import type { Settings } from "../settings.ts"
import { lazyStore } from "../store/lazy.ts"
import type { StoreLocation } from "../store/location.ts"
import { Access } from "./access.ts"
import { Batch } from "./batch.ts"
import { Clerk } from "./clerk.ts"
import { makeNotifier, type Notifier } from "./notifier.ts"
import { Tabs } from "./tabs.ts"
import { Upkeep, warnOfUnwritten } from "./upkeep.ts"

export interface Fleet {
  readonly access: Access
  readonly batch: Batch
  readonly keyring: Keyring
  readonly clerk: Clerk
  readonly notifier: Notifier
  readonly tabs: Tabs<Tab, AccountRecord>
  readonly upkeep: Upkeep
}

/** For a gateway, which works on the store beneath the services too. */
export const Fleet = Context.Service<Fleet>("breakwater/internal/Fleet")

/** `wallMillis` is the clock of a store that has none of its own. */
export const makeFleet = Effect.fnUntraced(function* (
  settings: Settings<StoreLocation>,
  wallMillis: Effect.Effect<number>,
  openStore = lazyStore
): Effect.fn.Return<Fleet, never, Scope.Scope> {
  const { location, leaseMillis, timeoutMillis } = settings
  const now = location.kind === "postgres" ? Effect.sync(Date.now) : wallMillis
  const notifier = yield* makeNotifier(settings)
  const keyring = new Keyring(settings.keys, notifier.warn)
  const access = new Access(yield* openStore(location, now), timeoutMillis, {
    notary: (head) => keyring.signersFor(head),
    onSweepDue: () => batch.sweep()
  })
  const batch: Batch = new Batch(access)
  const tabs = new Tabs<Tab, AccountRecord>((name, writer) => new Tab(name, writer), notifier, yield* now)
  const clerk = new Clerk({
    access,
    tabs,
    notifier,
    leaseMillis,
    onRest: (hasFailed) => access.store.isLocal || upkeep.ensure(hasFailed)
  })
  const upkeep: Upkeep = new Upkeep(clerk, now, leaseMillis)
  yield* Effect.addFinalizer(() => Effect.andThen(upkeep.close, batch.idle))
  yield* beforeExit(() => clerk.isBehind, Effect.catch(upkeep.catchUp, warnOfUnwritten))
  return { access, batch, keyring, clerk, notifier, tabs, upkeep }
})
