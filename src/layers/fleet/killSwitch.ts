import * as Effect from "effect/Effect"
import { killAllNotice, killNotice } from "../../domain/fleet/notices.ts"
import * as Operations from "../../domain/fleet/operations.ts"
import { FLEET } from "../../domain/fleet/record.ts"
import { statusOf, statusOfAll } from "../../domain/fleet/status.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { KillSwitch } from "../../services/KillSwitch.ts"
import type { Fleet } from "./fleet.ts"
import { makeWatch } from "./killWatch.ts"
import { existing, operate } from "./operate.ts"

export const makeKillSwitch = (fleet: Fleet): KillSwitch["Service"] => {
  const { access, commitLoop, notifier, localAccounts } = fleet

  /** Only the process that makes a kill posts it, so the webhook gets it once. */
  const killing = <A>(target: { readonly agent: string } | "all", kill: (copy: WorkingCopy) => A) =>
    operate(fleet, target, (copy) =>
      Effect.sync(() => {
        const names = target === "all" ? copy.names : [target.agent]
        const killed = names.map((name) => copy.account(name)).filter((account) => !account.kill?.active)
        return { result: kill(copy), killed }
      })
    ).pipe(
      Effect.map(({ result, killed }) => {
        for (const account of killed) localAccounts.announce(account)
        const [first] = killed
        if (first) notifier.post(target === "all" ? killAllNotice(first.kill!) : killNotice(first.name, first.kill!))
        return result
      })
    )

  return {
    kill: (agent, reason) =>
      killing({ agent }, (copy) => {
        Operations.kill(copy, copy.account(agent), reason)
        return statusOf(copy.account(agent))
      }),
    killAll: (reason) =>
      killing("all", (copy) => {
        Operations.killAll(copy, reason)
        return statusOfAll(copy)
      }),
    revive: (agent) =>
      operate(fleet, { agent }, (copy) =>
        Effect.map(existing(copy, agent), (account) => {
          Operations.revive(copy, account)
          return statusOf(account)
        })
      ),
    reviveAll: operate(fleet, "all", (copy) =>
      Effect.sync(() => {
        Operations.reviveAll(copy)
        return statusOfAll(copy)
      })
    ),
    isAlive: (agent) => access.read([FLEET, agent], (copy) => statusOf(copy.account(agent)).state === "alive"),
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
