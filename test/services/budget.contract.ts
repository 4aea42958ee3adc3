import { expect, it } from "@effect/vitest"
import { Accounts, Budget } from "breakwater"
import { Effect, Layer } from "effect"
import { nothing, unlimited } from "../../src/domain/amount.ts"
import { amountOf } from "../../src/domain/options/session.ts"

const usd = (dollars) => ({ ...nothing, nanoUsd: dollars * 1e9 })
const claim = (account, dollars) => ({ account, enclosing: undefined, worst: usd(dollars), certain: nothing })
const charge = (dollars) => ({ amount: usd(dollars), confirmed: true })

/**
 * What every Budget layer must do. With `named`, each outermost account is an agent's in the store, and the session's own
 * has no limit.
 */
export const budgetContract = (makeLayer, { named = false } = {}) => {
  const onAgent = (budget, accounts) => ({
    ...budget,
    open: (limits, parent) =>
      parent
        ? budget.open(limits, parent)
        : Effect.andThen(
            accounts.register("a", { usd: limits.nanoUsd / 1e9 }),
            budget.open(unlimited, undefined, { agent: "a" })
          ),
    tally: (account) => budget.tally(account.parent ? account : account.named[0])
  })
  const test = (name, body) =>
    it.effect(name, () =>
      Effect.gen(function* () {
        const budget = yield* Budget
        yield* body(named ? onAgent(budget, yield* Accounts) : budget)
      }).pipe(Effect.provide(Layer.unwrap(Effect.promise(async () => makeLayer()))))
    )

  test("reserves on an account and its ancestors, all or none", function* (budget) {
    const parent = yield* budget.open(amountOf({ usd: 1 }), undefined)
    const child = yield* budget.open(amountOf({ usd: 5 }), parent)
    expect(yield* Effect.flip(budget.reserve(claim(child, 2)))).toMatchObject({ _tag: "Exceeded", reason: { max: 1 } })
    expect((yield* budget.tally(child)).committed).toEqual(nothing)
    yield* budget.reserve(claim(child, 1))
    expect((yield* budget.tally(parent)).committed).toEqual(usd(1))
  })

  test("tells a limit that is spent from one that is only held", function* (budget) {
    const account = yield* budget.open(amountOf({ usd: 2 }), undefined)
    yield* budget.check(claim(account, 2))
    const hold = yield* budget.reserve(claim(account, 2))
    expect(yield* Effect.flip(budget.check(claim(account, 1)))).toMatchObject({
      _tag: "Contended",
      dimension: "nanoUsd"
    })
    yield* budget.settle(hold, charge(2))
    expect(yield* Effect.flip(budget.check(claim(account, 1)))).toMatchObject({ _tag: "Exceeded" })
  })

  test("never grants more than the limit to claims that race", function* (budget) {
    const account = yield* budget.open(amountOf({ usd: 10 }), undefined)
    const granted = yield* Effect.replicateEffect(Effect.isSuccess(budget.reserve(claim(account, 1))), 50, {
      concurrency: 50
    })
    expect(granted.filter(Boolean)).toHaveLength(10)
  })

  test("ends a hold once, however often it is settled", function* (budget) {
    const account = yield* budget.open(amountOf({}), undefined)
    const hold = yield* budget.reserve(claim(account, 3))
    yield* budget.settle(hold, charge(1))
    expect((yield* budget.settle(hold, charge(2))).added).toEqual(nothing)
    expect(yield* budget.tally(account)).toMatchObject({ committed: usd(1), spent: usd(1) })
  })

  test("records spend past a limit, and says so", function* (budget) {
    const account = yield* budget.open(amountOf({ usd: 1 }), undefined)
    expect((yield* budget.record({ account }, charge(3))).overrun).toMatchObject({ max: 1, needed: 3 })
    expect((yield* budget.tally(account)).spent).toEqual(usd(3))
  })
}
