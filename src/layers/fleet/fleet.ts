/** The parts that the services of named accounts share, whichever store is under them. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { LocalAccount } from "../../domain/fleet/localAccount.ts"
import type { AccountRecord } from "../../domain/fleet/record.ts"
import { beforeExit } from "../atExit.ts"
import { Keyring } from "../audit/keyring.ts"
import type { Settings } from "../settings.ts"
import { lazyStore } from "../store/lazy.ts"
import type { StoreLocation } from "../store/location.ts"
import { AccountCache } from "./accountCache.ts"
import { Batch } from "./batch.ts"
import { CommitLoop } from "./commitLoop.ts"
import { LeaseRenewal, warnOfUnwritten } from "./leaseRenewal.ts"
import { makeNotifier, type Notifier } from "./notifier.ts"
import { StoreAccess } from "./storeAccess.ts"

export interface Fleet {
  readonly access: StoreAccess
  readonly batch: Batch
  readonly keyring: Keyring
  readonly commitLoop: CommitLoop
  readonly notifier: Notifier
  readonly localAccounts: AccountCache<LocalAccount, AccountRecord>
  readonly leaseRenewal: LeaseRenewal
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
  const access = new StoreAccess(yield* openStore(location, now), timeoutMillis, {
    logSigner: (head) => keyring.signersFor(head),
    onSweepDue: () => batch.sweep()
  })
  const batch: Batch = new Batch(access)
  const localAccounts = new AccountCache<LocalAccount, AccountRecord>(
    (name, writer) => new LocalAccount(name, writer),
    notifier,
    yield* now
  )
  const commitLoop = new CommitLoop({
    access,
    localAccounts,
    notifier,
    leaseMillis,
    onRest: (hasFailed) => access.store.isLocal || leaseRenewal.ensure(hasFailed)
  })
  const leaseRenewal: LeaseRenewal = new LeaseRenewal(commitLoop, now, leaseMillis)
  yield* Effect.addFinalizer(() => Effect.andThen(leaseRenewal.close, batch.idle))
  yield* beforeExit(() => commitLoop.isBehind, Effect.catch(leaseRenewal.catchUp, warnOfUnwritten))
  return { access, batch, keyring, commitLoop, notifier, localAccounts, leaseRenewal }
})
