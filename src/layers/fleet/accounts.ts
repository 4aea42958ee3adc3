import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import { nothing } from "../../domain/amount.ts"
import { withinLimits } from "../../domain/balance.ts"
import type { Books } from "../../domain/fleet/books.ts"
import * as Operations from "../../domain/fleet/operations.ts"
import type { AccountRecord } from "../../domain/fleet/record.ts"
import { statusOf, statusOfAll } from "../../domain/fleet/status.ts"
import { costed } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { GuardUnavailable, UnpricedModel } from "../../domain/reasons.ts"
import { quote, shellWord } from "../../domain/text.ts"
import type { Accounts } from "../../services/Accounts.ts"
import type { Fleet } from "./fleet.ts"
import { existing, operate } from "./operate.ts"
import { report } from "./report.ts"
import { killedReason } from "./tabs.ts"

type Change = (books: Books, account: AccountRecord, history: Operations.History) => void

export const makeAccounts = (fleet: Fleet): Accounts["Service"] => {
  const { access, clerk, tabs, upkeep } = fleet

  const changing =
    <E>(find: (books: Books, agent: string) => Effect.Effect<AccountRecord, E>) =>
    (kind: Operations.BudgetChange, agent: string, change: Change) =>
      operate(fleet, { agent, withHistory: true }, (books, history) =>
        Effect.map(find(books, agent), (account) => {
          Operations.withReceipt(books, account, kind, () => change(books, account, history))
          return statusOf(account)
        })
      )
  const changeKnown = changing(existing)
  const changeOrAdd = changing((books, agent) => Effect.succeed(books.account(agent)))

  const register = Effect.fnUntraced(function* (...[agent, options]: Parameters<Accounts["Service"]["register"]>) {
    const budget = Operations.budgetFrom(options)
    // At most starts nothing has changed, and a read takes no lock.
    const known = yield* access.look([agent], (books) => (books.has(agent) ? books.account(agent) : undefined))
    if (known && Operations.isRegistered(known, budget)) return statusOf(known)
    const status = yield* changeOrAdd("register", agent, (books, account, history) =>
      Operations.register(books, account, budget, history)
    )
    if (!isDeepStrictEqual(status.budget, { ...budget, setBy: status.budget.setBy })) {
      yield* Effect.logWarning(
        `Breakwater: ${quote(agent)} keeps what an operator has set of its budget. To use this program's: breakwater budget restore ${shellWord(agent)}`
      )
    }
    return status
  })

  return {
    register,
    setBudget: (agent, budget) =>
      changeOrAdd("set", agent, (books, account, history) => Operations.setBudget(books, account, budget, history)),
    restoreBudget: (agent) => changeKnown("restore", agent, Operations.restoreBudget),
    resetSpend: (agent) => changeKnown("reset", agent, Operations.resetSpend),
    adjust: (agent, adjustment) =>
      changeKnown("adjust", agent, (books, account) => Operations.adjust(books, account, adjustment)),
    record: (agent, bill) =>
      Effect.suspend(() => {
        const tab = tabs.of(agent)
        const receipt = costed({ type: "outcome", outcome: "recorded", id: newReceiptId(), agent }, bill)
        const told = clerk.tell([tab], (books) => {
          clerk.outbox.write(books, receipt)
          const { overrun } = tab.settle(
            tab.place(nothing, nothing, undefined, agent, ""),
            bill,
            bill.model,
            withinLimits
          )
          if (tab.kill?.active) return killedReason(tab)
          const isUncounted = bill.unpriced && tab.limits.nanoUsd !== Infinity
          return overrun ?? (isUncounted ? new UnpricedModel({ model: bill.model ?? "" }) : undefined)
        })
        return Effect.catch(told, ({ detail }) =>
          Effect.succeed(
            new GuardUnavailable({
              detail: `${detail} This process will write the spend when it can. Do not record it again.`
            })
          )
        )
      }),
    statusOf: (agent) =>
      upkeep.catchUp.pipe(
        Effect.andThen(access.look([agent], (books) => existing(books, agent))),
        Effect.flatten,
        Effect.map(statusOf)
      ),
    status: Effect.andThen(upkeep.catchUp, access.look("all", statusOfAll)),
    report: (options) => Effect.andThen(upkeep.catchUp, report(access, options))
  }
}
