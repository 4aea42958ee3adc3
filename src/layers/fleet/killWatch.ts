/** While sessions run, asks the store ten times a second whether anything has been killed or given a new budget. */
import * as Effect from "effect/Effect"
import { FLEET } from "../../domain/fleet/record.ts"
import type { KillSwitch } from "../../services/KillSwitch.ts"
import type { Fleet } from "./fleet.ts"
import { StoreAccess } from "./storeAccess.ts"

const POLL_MILLIS = 100
/** Short, so that a dead connection does not keep a kill away for long. It grows, since a new one may be slow to open. */
const FIRST_TIMEOUT_MILLIS = 1000
const LAST_TIMEOUT_MILLIS = 8000

export const makeWatch = ({ access: { store }, localAccounts }: Fleet): KillSwitch["Service"]["watch"] => {
  let timeoutMillis = FIRST_TIMEOUT_MILLIS
  const { watches } = localAccounts
  let timer: NodeJS.Timeout | undefined
  let isPolling = false

  // A poll, unlike a notification, needs nothing of a connection pooler, and misses nothing over a reconnect.
  const poll = Effect.gen(function* () {
    const access = new StoreAccess(store, timeoutMillis)
    const changes = yield* access.read([FLEET], (copy) => copy.fleet.changes)
    const stale = [...watches].filter(([, watch]) => watch.polledAt !== changes)
    if (stale.length === 0) return
    const names = stale.map(([localAccount]) => localAccount.name)
    const accounts = yield* access.read(names, (copy) => copy.names.map((name) => copy.account(name)))
    for (const [, watch] of stale) watch.polledAt = changes
    for (const account of accounts) localAccounts.update(account)
  })

  const beat = () => {
    if (isPolling) return
    isPolling = true
    Effect.runFork(poll).addObserver((exit) => {
      isPolling = false
      timeoutMillis = exit._tag === "Success" ? FIRST_TIMEOUT_MILLIS : Math.min(LAST_TIMEOUT_MILLIS, timeoutMillis * 2)
    })
  }

  const startOrStop = () => {
    if (watches.size === 0) timer = void clearInterval(timer)
    else if (!store.isLocal) timer ??= setInterval(beat, POLL_MILLIS)
  }
  return (agent, onKill) => localAccounts.watch(agent, onKill, startOrStop)
}
