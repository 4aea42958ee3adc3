/** The parts that the services of named accounts share, whichever store is under them. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { LocalAccount } from "../../domain/fleet/localAccount.ts"
import type { AccountRecord } from "../../domain/fleet/record.ts"
import type { LogSigner } from "../../domain/log/appender.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { Keyring } from "../audit/keyring.ts"
import { makeSequencer, type Sequencer } from "../audit/sequencer.ts"
import { makeNotifier, type Notifier } from "../notices/notifier.ts"
import { storedWebhookSecret } from "../notices/webhookSecret.ts"
import type { Settings } from "../settings.ts"
import type { StoreClock } from "../store/clock.ts"
import { KillFiles } from "../store/killFiles.ts"
import { lazyStore } from "../store/lazy.ts"
import type { StoreLocation } from "../store/location.ts"
import { AccountCache } from "./accountCache.ts"
import { AccountReader } from "./accountReader.ts"
import { Batch } from "./batch.ts"
import { CommitLoop } from "./commitLoop.ts"
import { drainOnClose } from "./drain.ts"
import { makeLeaseRenewal } from "./leaseRenewal.ts"
import { StoreAccess } from "./storeAccess.ts"
import { type WaitingKills, withWaitingKills } from "./waitingKills.ts"

export interface FleetParts {
  readonly access: StoreAccess
  readonly reader: AccountReader
  /** For approvals and a gateway's requests, for changes of budgets, and for an operator's other changes. */
  readonly batch: Batch
  readonly budgetChanges: Batch
  readonly otherChanges: Batch
  readonly sequencer: Sequencer
  readonly keyring: Keyring
  /** Only on SQLite. */
  readonly waitingKills: WaitingKills | undefined
  readonly commitLoop: CommitLoop
  readonly notifier: Notifier
  readonly localAccounts: AccountCache<LocalAccount, AccountRecord>
  /** Waits until the store has every write that this process has started. */
  readonly awaitWrites: Effect.Effect<void, GuardUnavailable>
}

/** For a gateway, which also uses the store directly. */
export const FleetParts = Context.Service<FleetParts>("breakwater/internal/FleetParts")

export const makeFleetParts = Effect.fnUntraced(function* (
  settings: Settings<StoreLocation>,
  clock: StoreClock,
  openStore = lazyStore
): Effect.fn.Return<FleetParts, never, Scope.Scope> {
  const { location, leaseMillis, timeoutMillis } = settings
  // A PostgreSQL server keeps real time, whatever the caller's clock.
  const now = location.kind === "postgres" ? Effect.sync(Date.now) : clock.now
  // The store comes first, so that it is still open while the last posts are signed.
  const opened = yield* openStore(location, now)
  const logSigner: LogSigner = (head) => keyring.signersFor(head)
  const waitingKills =
    location.kind === "sqlite" ? withWaitingKills(opened, new KillFiles(location.path), logSigner) : undefined
  const store = waitingKills?.store ?? opened
  const notifier: Notifier = yield* makeNotifier(
    settings,
    Effect.suspend(() => storedWebhookSecret({ access, batch }))
  )
  const keyring: Keyring = new Keyring(settings.keys, notifier.warn)
  const access: StoreAccess = new StoreAccess(store, clock, timeoutMillis, {
    logSigner,
    onSweepDue: () => batch.sweep(),
    onEnqueued: (writer) => sequencer.onEnqueued(writer)
  })
  const [batch, budgetChanges, otherChanges] = [new Batch(access), new Batch(access), new Batch(access)]
  // It closes after the last writes have been drained.
  const sequencer: Sequencer = yield* makeSequencer(access, (): boolean => commitLoop.isInOutage, notifier.warn)
  const localAccounts = new AccountCache<LocalAccount, AccountRecord>(
    (name, writer) => new LocalAccount(name, writer),
    notifier,
    yield* now
  )
  const afterCommit = (hasFailed: boolean): void => void (access.store.isLocal || leaseRenewal.afterCommit(hasFailed))
  const commitLoop = new CommitLoop({ access, localAccounts, notifier, leaseMillis, afterCommit })
  const leaseRenewal = makeLeaseRenewal(commitLoop, now, leaseMillis)
  yield* Effect.addFinalizer(() => Effect.sync(leaseRenewal.close))
  const awaitWrites = yield* drainOnClose(access, {
    flush: Effect.andThen(leaseRenewal.renewIfDue, () => commitLoop.flush()),
    hasUnwritten: () => commitLoop.hasUnwritten,
    hasRunningOperations: () => [...commitLoop.leased].some(({ running }) => running > 0)
  })
  const reader = new AccountReader(access)
  return {
    access,
    reader,
    batch,
    budgetChanges,
    otherChanges,
    sequencer,
    keyring,
    waitingKills,
    commitLoop,
    notifier,
    localAccounts,
    awaitWrites
  }
})
