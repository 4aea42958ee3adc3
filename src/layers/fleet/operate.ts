import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { UnknownAgent } from "../../domain/fleet/errors.ts"
import type { History } from "../../domain/fleet/operations.ts"
import type { AccountRecord } from "../../domain/fleet/record.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { Operator } from "../../services/Operator.ts"
import type { Fleet } from "./fleet.ts"

export const existing = (copy: WorkingCopy, agent: string): Effect.Effect<AccountRecord, UnknownAgent> =>
  copy.has(agent) ? Effect.succeed(copy.account(agent)) : Effect.fail(new UnknownAgent({ agent }))

/**
 * Makes an operator's change to one account, to all of them or to the log, exactly once. Every running process learns
 * of it at its next poll. If `change` fails or throws, nothing is written.
 */
export const operate = <A, E>(
  { access, localAccounts }: Fleet,
  target: { readonly agent: string; readonly withHistory?: boolean } | "all" | "log",
  change: (copy: WorkingCopy, history: History) => Effect.Effect<A, E>
): Effect.Effect<A, E | GuardUnavailable> =>
  Operator.use((by) => {
    const stamp = { writer: crypto.randomUUID(), commit: 1 }
    const names = target === "all" ? target : target === "log" ? [] : [target.agent]
    const historyOf = typeof target === "object" && target.withHistory ? target.agent : undefined
    let decided: { readonly exit: Exit.Exit<A, E>; readonly accounts: ReadonlyArray<AccountRecord> } | undefined

    const attempt = Effect.suspend(() =>
      access.transact({ names, stamp, exclusive: true, inDoubt: !!decided, historyOf }, (copy, locked) => {
        if (locked.lastCommit === stamp.commit) return undefined
        // A damaged record throws here, so that it is reported as the store's failure and not as the change's.
        for (const name of copy.names) copy.account(name)
        copy.log.by = by
        const exit = Effect.runSyncExit(Effect.suspend(() => change(copy, locked.history)))
        decided = { exit, accounts: Exit.isSuccess(exit) ? copy.opened : [] }
        if (Exit.isFailure(exit)) return undefined
        copy.fleet.changes++
        return copy.changes()
      })
    )
    const write = Effect.map(access.run(attempt), () => {
      for (const account of decided!.accounts) localAccounts.update(account)
    })
    return Effect.flatMap(access.track(write), () => decided!.exit)
  })
