import * as Effect from "effect/Effect"
import { DEFAULT_AGENT_PAGE } from "../../domain/fleet/agentPage.ts"
import * as KillAll from "../../domain/fleet/killAll.ts"
import { killAllNotice, killNotice } from "../../domain/fleet/notices.ts"
import * as Operations from "../../domain/fleet/operations.ts"
import type { AccountRecord } from "../../domain/fleet/record.ts"
import { statusOf } from "../../domain/fleet/status.ts"
import type { KillSwitch } from "../../services/KillSwitch.ts"
import type { Fleet } from "./fleet.ts"
import { makeWatch, reloadWatched } from "./killWatch.ts"
import { existing, operate } from "./operate.ts"

/** Only the process that makes a kill posts it, so the webhook gets it once. */
export const makeKillSwitch = (fleet: Fleet): KillSwitch["Service"] => {
  const { access, reader, commitLoop, notifier, localAccounts } = fleet

  const kill = Effect.fnUntraced(function* (agent: string, reason: string) {
    const { status, killed } = yield* operate(fleet, { agent }, (copy) =>
      Effect.sync(() => {
        const account = copy.account(agent)
        const wasKilled = account.kill?.active
        Operations.kill(copy, account, reason)
        return { status: statusOf(account), killed: wasKilled ? null : account.kill }
      })
    )
    if (killed) localAccounts.announce({ name: agent, kill: killed })
    if (killed) notifier.post(killNotice(agent, killed))
    return status
  })

  /** Tells this process's sessions of a change to the whole fleet. That is durable already, so this cannot fail. */
  const firstAccounts = Effect.gen(function* () {
    const accounts: Array<AccountRecord> = []
    const read = reader.scan(
      { firstPage: DEFAULT_AGENT_PAGE },
      (copy) => accounts.push(...copy.names.map((name) => copy.account(name))) < DEFAULT_AGENT_PAGE
    )
    yield* Effect.ignore(Effect.andThen(reloadWatched(access, localAccounts, [...localAccounts.watches.keys()]), read))
    return accounts.slice(0, DEFAULT_AGENT_PAGE)
  })

  // Both changes are exclusive, so that no commit which missed a kill can follow it.
  const killAll = Effect.fnUntraced(function* (reason: string) {
    const killed = yield* operate(fleet, { isExclusive: true }, (copy) =>
      Effect.sync(() => {
        const wasKilled = copy.fleet.killAll !== null
        KillAll.killAll(copy, reason)
        return wasKilled ? null : copy.fleet.killAll
      })
    )
    if (killed) notifier.post(killAllNotice(killed))
    const accounts = yield* firstAccounts
    for (const account of accounts) if (killed && account.kill?.all) localAccounts.announce(account)
    return accounts.map(statusOf)
  })

  return {
    kill,
    killAll,
    revive: (agent) =>
      operate(fleet, { agent }, (copy) =>
        Effect.map(existing(copy, agent), (account) => {
          Operations.revive(copy, account)
          return statusOf(account)
        })
      ),
    reviveAll: operate(fleet, { isExclusive: true }, (copy) => Effect.sync(() => KillAll.reviveAll(copy))).pipe(
      Effect.andThen(firstAccounts),
      Effect.map((accounts) => accounts.map(statusOf))
    ),
    isAlive: (agent) => reader.read(agent, (copy) => statusOf(copy.account(agent)).state === "alive"),
    watch: makeWatch(fleet),
    stillRunning: (agent) => {
      const localAccount = localAccounts.of(agent)
      const count = (change: number) => {
        localAccount.running += change
        commitLoop.markDirty([localAccount])
      }
      count(1)
      return () => count(-1)
    }
  }
}
