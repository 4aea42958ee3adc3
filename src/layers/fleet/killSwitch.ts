import * as Effect from "effect/Effect"
import { DEFAULT_AGENT_PAGE } from "../../domain/fleet/agentPage.ts"
import * as KillAll from "../../domain/fleet/killAll.ts"
import { killAllNotice, killNotice } from "../../domain/fleet/notices.ts"
import * as Operations from "../../domain/fleet/operations.ts"
import { type AccountRecord, FLEET } from "../../domain/fleet/record.ts"
import { statusOf } from "../../domain/fleet/status.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import type { KillSwitch } from "../../services/KillSwitch.ts"
import { Operator } from "../../services/Operator.ts"
import { makeWatch, reloadWatched } from "./killWatch.ts"
import { existing, operate } from "./operate.ts"
import type { FleetParts } from "./parts.ts"

/** Only the process that makes a kill posts it, so the webhook gets it once. */
export const makeKillSwitch = (fleet: FleetParts): KillSwitch["Service"] => {
  const { access, reader, commitLoop, notifier, localAccounts, waitingKills } = fleet

  /** Makes a kill, and gives what `look` finds before and after. If the store stays locked, the kill waits in a file. */
  const killing = <A>(agent: string | undefined, reason: string, look: (copy: WorkingCopy) => A) => {
    const written = operate(fleet, agent === undefined ? { isExclusive: true } : { agent }, (copy) =>
      Effect.sync(() => {
        const before = look(copy)
        if (agent === undefined) KillAll.killAll(copy, reason)
        else Operations.kill(copy, copy.account(agent), reason)
        return { before, after: look(copy) }
      })
    )
    if (!waitingKills) return written
    const waiting = Effect.gen(function* () {
      const [before, atMillis] = yield* access.read([agent ?? FLEET], (copy) => [look(copy), copy.nowMillis] as const)
      yield* access.run(waitingKills.add({ receiptId: newReceiptId(), atMillis, agent, reason, by: yield* Operator }))
      if (agent !== undefined) yield* reloadWatched(access, localAccounts, [{ name: agent }])
      return { before, after: yield* access.read([agent ?? FLEET], look) }
    })
    const ifUnlocked = (otherwise: typeof written) =>
      Effect.flatMap(waitingKills.isLocked, (isLocked) => (isLocked ? waiting : otherwise))
    return ifUnlocked(Effect.catch(written, (failure) => ifUnlocked(Effect.fail(failure))))
  }

  const kill = Effect.fnUntraced(function* (agent: string, reason: string) {
    const { before, after } = yield* killing(agent, reason, (copy) => ({ ...copy.account(agent) }))
    const killed = !before.kill?.active && after.kill
    if (killed) localAccounts.announce({ name: agent, kill: killed })
    if (killed) notifier.post(killNotice(agent, killed))
    return statusOf(after)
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
    const { before, after } = yield* killing(undefined, reason, (copy) => copy.fleet.killAll)
    const killed = !before && after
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
