import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { UnknownAgent } from "../../domain/fleet/errors.ts"
import { type AccountRecord, FLEET } from "../../domain/fleet/record.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { Operator } from "../../services/Operator.ts"
import type { Needs } from "./batch.ts"
import type { FleetParts } from "./parts.ts"

export const existing = (copy: WorkingCopy, agent: string): Effect.Effect<AccountRecord, UnknownAgent> =>
  copy.has(agent) ? Effect.succeed(copy.account(agent)) : Effect.fail(new UnknownAgent({ agent }))

interface Target extends Omit<Needs, "accounts" | "historyOf"> {
  /** The account to change, if any. */
  readonly agent?: string
  /** It changes a budget, which needs the account's history. Kills do not wait behind such changes. */
  readonly withHistory?: boolean
}

/**
 * Makes an operator's change to one account, to the fleet or to the log, exactly once. Every running process learns of
 * it at its next poll. If `change` fails or throws, nothing is written.
 */
export const operate = <A, E>(
  { budgetChanges, otherChanges, localAccounts }: FleetParts,
  { agent, withHistory, ...target }: Target,
  change: (copy: WorkingCopy) => Effect.Effect<A, E>
): Effect.Effect<A, E | GuardUnavailable> =>
  Operator.use((by) => {
    const accounts = agent === undefined ? [] : [agent]
    const needs = { ...target, accounts: [FLEET, ...accounts], historyOf: withHistory ? accounts : undefined }
    const changed = (withHistory ? budgetChanges : otherChanges).attempt(needs, (copy) => {
      // A damaged record throws here, so that it is reported as the store's failure and not as the change's.
      for (const name of accounts) if (copy.has(name)) copy.account(name)
      // No process can be watching an account that is new, so none need read anything again.
      if (accounts.length === 0 || accounts.some((name) => copy.has(name))) copy.fleet.changes++
      copy.log.by = by
      const exit = Effect.runSyncExit(Effect.suspend(() => change(copy)))
      copy.log.by = undefined
      return Exit.map(exit, (result) => ({ result, records: accounts.map((name) => copy.account(name)) }))
    })
    return Effect.map(changed, ({ result, records }) => {
      for (const record of records) localAccounts.update(record)
      return result
    })
  })
