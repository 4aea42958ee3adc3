import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import { nothing } from "../../domain/amount.ts"
import { withinLimits } from "../../domain/balance.ts"
import { stopAfter } from "../../domain/fleet/admission.ts"
import { budgetFrom } from "../../domain/fleet/budget.ts"
import { defaultsIn, setDefault } from "../../domain/fleet/defaults.ts"
import * as Operations from "../../domain/fleet/operations.ts"
import type { BudgetOptions } from "../../domain/fleet/options.ts"
import { type AccountRecord, FLEET, type StoredBudget } from "../../domain/fleet/record.ts"
import { removeAccount } from "../../domain/fleet/removal.ts"
import { type AgentStatus, statusOf } from "../../domain/fleet/status.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import { withCost } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { GuardUnavailable } from "../../domain/reasons.ts"
import { inQuotes, shellWord } from "../../domain/util/text.ts"
import type { Accounts } from "../../services/Accounts.ts"
import { agentPage, everyStatus } from "./agentPages.ts"
import { reloadWatched } from "./killWatch.ts"
import { existing, operate } from "./operate.ts"
import type { FleetParts } from "./parts.ts"
import { report } from "./report.ts"

type Change = (copy: WorkingCopy, account: AccountRecord) => void

const MAX_RECOUNTED = 2000

export const keptForLater = ({ detail }: GuardUnavailable): GuardUnavailable =>
  new GuardUnavailable({ detail: `${detail} This process will write the spend when it can. Do not record it again.` })

export const warnIfKept = ({ agent, budget: inForce, defaultPattern }: AgentStatus, budget: StoredBudget) =>
  defaultPattern !== null || isDeepStrictEqual(inForce, { ...budget, setBy: inForce.setBy })
    ? Effect.void
    : Effect.logWarning(
        `Breakwater: ${inQuotes(agent)} keeps what an operator has set of its budget. To use this program's: breakwater budget restore ${shellWord(agent)}`
      )

export const makeAccounts = (fleet: FleetParts): Accounts["Service"] => {
  const { access, reader, budgetChanges, commitLoop, localAccounts, awaitWrites } = fleet

  const changing =
    <E>(find: (copy: WorkingCopy, agent: string) => Effect.Effect<AccountRecord, E>) =>
    (kind: Operations.BudgetChange, agent: string, change: Change) =>
      operate(fleet, { agent, withHistory: true }, (copy) =>
        Effect.map(find(copy, agent), (account) => {
          Operations.withReceipt(copy, account, kind, () => change(copy, account))
          return statusOf(account)
        })
      )
  const changeKnown = changing(existing)
  const changeOrAdd = changing((copy, agent) => Effect.succeed(copy.account(agent)))

  const register = Effect.fnUntraced(function* (agent: string, options: BudgetOptions, { mayLoosen = true } = {}) {
    const budget = budgetFrom(options)
    // Usually the budget is the same as at the program's last start, and a read needs no lock.
    const known = yield* reader.read(agent, (copy) => (copy.has(agent) ? copy.account(agent) : undefined))
    if (known && Operations.isRegistered(known, budget)) return statusOf(known)
    const status = yield* changeOrAdd("register", agent, (copy, account) =>
      Operations.register(copy, account, budget, mayLoosen)
    )
    yield* warnIfKept(status, budget)
    return status
  })

  /** An account takes a default on at its next step anyway. This makes the status of an idle one right as well. */
  const recountIdle = Effect.fnUntraced(function* (pattern: string) {
    const accounts: Array<string> = []
    let seen = 0
    yield* reader.scan({ nameHas: pattern.slice(0, -1) }, (copy) => {
      for (const name of copy.names) copy.account(name)
      accounts.push(...copy.lacksHistory)
      return (seen += copy.names.length) < MAX_RECOUNTED
    })
    if (accounts.length > 0) yield* budgetChanges.run({ accounts, historyOf: accounts }, () => {})
  })

  return {
    register,
    // Like a removal, it is exclusive, so that no commit which missed the change can follow it.
    setDefault: (pattern, budget, { ifVersion } = {}) =>
      operate(fleet, { isExclusive: true }, (copy) =>
        Effect.sync(() => {
          setDefault(copy, pattern, budget, ifVersion)
          return defaultsIn(copy.fleet)
        })
      ).pipe(
        Effect.tap(Effect.ignore(recountIdle(pattern))),
        Effect.tap(() => Effect.ignore(reloadWatched(access, localAccounts, [...localAccounts.watches.keys()])))
      ),
    defaults: access.read([FLEET], (copy) => defaultsIn(copy.fleet)),
    remove: (agent) =>
      Effect.andThen(
        awaitWrites,
        operate(fleet, { agent, isExclusive: true, collections: "all" }, (copy) =>
          Effect.map(existing(copy, agent), (account) => {
            removeAccount(copy, account)
            return statusOf(account)
          })
        )
      ),
    setBudget: (agent, budget, { ifVersion } = {}) =>
      changeOrAdd("set", agent, (copy, account) => {
        Operations.checkVersion(account.budget, ifVersion)
        Operations.setBudget(copy, account, budget)
      }),
    restoreBudget: (agent) => changeKnown("restore", agent, Operations.restoreBudget),
    resetSpend: (agent) => changeKnown("reset", agent, Operations.resetSpend),
    adjust: (agent, adjustment) =>
      changeKnown("adjust", agent, (copy, account) => Operations.adjust(copy, account, adjustment)),
    record: (agent, bill) =>
      Effect.suspend(() => {
        const account = localAccounts.of(agent)
        const receipt = withCost({ type: "outcome", outcome: "recorded", id: newReceiptId(), agent }, bill)
        const written = commitLoop.persist([account], (copy) => {
          commitLoop.receiptWriter.write(copy, receipt)
          const { overrun } = account.settle(
            account.place(nothing, nothing, undefined, agent, ""),
            bill,
            bill.model,
            withinLimits
          )
          return stopAfter(bill, account, overrun)
        })
        return Effect.catch(written, (failure) => Effect.succeed(keptForLater(failure)))
      }),
    statusOf: (agent) =>
      awaitWrites.pipe(
        Effect.andThen(reader.read(agent, (copy) => existing(copy, agent))),
        Effect.flatten,
        Effect.map(statusOf)
      ),
    status: Effect.andThen(awaitWrites, everyStatus(fleet)),
    page: (query) => Effect.andThen(awaitWrites, agentPage(fleet, query)),
    report: (options) => Effect.andThen(awaitWrites, report(fleet, options))
  }
}
