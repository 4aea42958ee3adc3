import * as Effect from "effect/Effect"
import type { Books } from "../../domain/fleet/books.ts"
import { killAllNotice, killNotice } from "../../domain/fleet/notices.ts"
import * as Operations from "../../domain/fleet/operations.ts"
import { FLEET } from "../../domain/fleet/record.ts"
import { statusOf, statusOfAll } from "../../domain/fleet/status.ts"
import type { KillSwitch } from "../../services/KillSwitch.ts"
import type { Fleet } from "./fleet.ts"
import { makeWatch } from "./killWatch.ts"
import { existing, operate } from "./operate.ts"

export const makeKillSwitch = (fleet: Fleet): KillSwitch["Service"] => {
  const { access, clerk, notifier, tabs } = fleet

  /** Only whoever makes a kill posts it, so the webhook gets it once. */
  const killing = <A>(target: { readonly agent: string } | "all", kill: (books: Books) => A) =>
    operate(fleet, target, (books) =>
      Effect.sync(() => {
        const names = target === "all" ? books.names : [target.agent]
        const killed = names.map((name) => books.account(name)).filter((account) => !account.kill?.active)
        return { result: kill(books), killed }
      })
    ).pipe(
      Effect.map(({ result, killed }) => {
        for (const account of killed) tabs.announce(account)
        const [first] = killed
        if (first) notifier.post(target === "all" ? killAllNotice(first.kill!) : killNotice(first.name, first.kill!))
        return result
      })
    )

  return {
    kill: (agent, reason) =>
      killing({ agent }, (books) => {
        Operations.kill(books, books.account(agent), reason)
        return statusOf(books.account(agent))
      }),
    killAll: (reason) =>
      killing("all", (books) => {
        Operations.killAll(books, reason)
        return statusOfAll(books)
      }),
    revive: (agent) =>
      operate(fleet, { agent }, (books) =>
        Effect.map(existing(books, agent), (account) => {
          Operations.revive(books, account)
          return statusOf(account)
        })
      ),
    reviveAll: operate(fleet, "all", (books) =>
      Effect.sync(() => {
        Operations.reviveAll(books)
        return statusOfAll(books)
      })
    ),
    isAlive: (agent) => access.look([FLEET, agent], (books) => statusOf(books.account(agent)).state === "alive"),
    watch: makeWatch(fleet),
    stillRunning: (agent) => {
      const tab = tabs.of(agent)
      const count = (change: number) => {
        tab.running += change
        clerk.write([tab])
      }
      count(1)
      return () => count(-1)
    }
  }
}
