/** What a case of the Budget's suite works with. */
import * as Effect from "effect/Effect"
import { type Amount, nothing, unlimited } from "../../domain/amount.ts"
import { toNanoUsd } from "../../domain/money.ts"
import type { SessionOptions } from "../../domain/options/session.ts"
import type { Charge } from "../../domain/tally.ts"
import type { Budget, HoldRequest } from "../../services/Budget.ts"

export const usd = (dollars: number): Amount => ({ ...nothing, nanoUsd: toNanoUsd(dollars) })

export const capOf = (dollars: number): Amount => ({ ...unlimited, nanoUsd: toNanoUsd(dollars) })

export const charge = (dollars: number): Charge => ({ amount: usd(dollars), confirmed: true })

export const request = (account: string, dollars: number, more?: Partial<HoldRequest>): HoldRequest => ({
  id: crypto.randomUUID(),
  account,
  worst: usd(dollars),
  certain: nothing,
  ...more
})

/** The limits that every case starts under. */
export const LIMITS: Amount = { steps: Infinity, nanoUsd: toNanoUsd(10), tokens: 1000, modelCalls: 100 }

/** Opens an account under `LIMITS`. With a name they are that named account's, and otherwise the account's own. */
export const makeSubject = Effect.fnUntraced(function* (budget: Budget["Service"], name: string | undefined) {
  const named = name === undefined ? [] : [name]
  const open = (limits: Amount, parent: string | undefined) => {
    const id = crypto.randomUUID()
    return Effect.as(budget.open({ id, parent, limits, named, agent: name }), id)
  }
  const account = yield* open(name === undefined ? LIMITS : unlimited, undefined)
  const sessionOptions: SessionOptions = name === undefined ? { limits: { usd: 10 } } : { agent: name }

  return {
    budget,
    account,
    name,
    /** The options of a session that has $10. */
    sessionOptions,
    /** Opens an account inside another. */
    openInside: (parent: string, limits = unlimited) => open(limits, parent),
    /** Places a hold, and gives its id. */
    hold: (...given: Parameters<typeof request>) => {
      const held = request(...given)
      return Effect.as(budget.reserve(held), held.id)
    },
    /** The tally of the account that has `LIMITS`. */
    tally: Effect.map(
      Effect.suspend(() => budget.balances(account)),
      (balances) => balances.at(-1)!.tally
    ),
    ownTally: (id: string) => Effect.map(budget.balances(id), ([own]) => own!.tally)
  }
})

export type Subject = Effect.Success<ReturnType<typeof makeSubject>>
