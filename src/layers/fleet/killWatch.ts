/** While sessions run, asks the store ten times a second whether anything has been killed or given a new budget. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { FLEET } from "../../domain/fleet/record.ts"
import type { KillSwitch } from "../../services/KillSwitch.ts"
import { makeRepeater } from "../repeater.ts"
import { KILL_POLL_MILLIS } from "./accountCache.ts"
import type { FleetParts } from "./parts.ts"
import { StoreAccess } from "./storeAccess.ts"

/** Short, so that a dead connection does not delay a kill for long. It doubles, since a new one may be slow to open. */
const FIRST_TIMEOUT_MILLIS = 1000
const LAST_TIMEOUT_MILLIS = 8000

export const reloadWatched = Effect.fnUntraced(function* (
  access: StoreAccess,
  localAccounts: FleetParts["localAccounts"],
  watched: ReadonlyArray<{ readonly name: string }>
) {
  const names = watched.map(({ name }) => name)
  const accounts = yield* access.read(names, (copy) => copy.names.map((name) => copy.account(name)))
  for (const account of accounts) localAccounts.update(account)
})

export const makeWatch = ({ access, commitLoop, localAccounts }: FleetParts): KillSwitch["Service"]["watch"] => {
  const { store, clock } = access
  const { watches } = localAccounts
  let timeoutMillis = FIRST_TIMEOUT_MILLIS

  // Unlike a notification, a poll works through any connection pooler, and misses nothing during a reconnect.
  const poll = Effect.gen(function* () {
    const reader = new StoreAccess(store, clock, timeoutMillis)
    const changes = yield* reader.read([FLEET], (copy) => copy.fleet.changes)
    const stale = [...watches].filter(([, watch]) => watch.seenChanges !== changes)
    if (stale.length === 0) return
    yield* reloadWatched(
      reader,
      localAccounts,
      stale.map(([account]) => account)
    )
    for (const [, watch] of stale) watch.seenChanges = changes
  })
  const adjustTimeout = (exit: Exit.Exit<void, unknown>) => {
    timeoutMillis = Exit.isSuccess(exit) ? FIRST_TIMEOUT_MILLIS : Math.min(LAST_TIMEOUT_MILLIS, timeoutMillis * 2)
  }
  const polls = makeRepeater(Effect.map(Effect.exit(poll), adjustTimeout), {
    everyMillis: KILL_POLL_MILLIS,
    isNeeded: () => watches.size > 0 && !store.isLocal,
    keepsProcessAlive: () => localAccounts.foregroundListeners > 0
  })

  // A transaction adds an account that is new, so that a poll finds it.
  return localAccounts.watcher((account) => commitLoop.request([account], () => {}), polls.startOrStop)
}
