import { expect, it } from "@effect/vitest"
import { Accounts, Budget } from "breakwater"
import { Effect, Layer } from "effect"
import { nothing, unlimited } from "../../src/domain/amount.ts"

const usd = (dollars) => ({ ...nothing, nanoUsd: dollars * 1e9 })
const request = (account, dollars) => ({ id: crypto.randomUUID(), account, worst: usd(dollars), certain: nothing })
const charge = (dollars) => ({ amount: usd(dollars), confirmed: true })

/** What every Budget layer must do. With `named`, each outermost limit is an agent's in the store. */
export const budgetContract = (makeLayer, { named = false } = {}) => {
  const open = Effect.fnUntraced(function* (dollars, parent?) {
    const id = crypto.randomUUID()
    const isAgents = named && !parent
    if (isAgents) yield* (yield* Accounts).register("a", { usd: dollars })
    const limits = isAgents ? unlimited : { ...unlimited, nanoUsd: dollars * 1e9 }
    yield* (yield* Budget).open({ id, parent, limits, named: named ? ["a"] : [], agent: named ? "a" : undefined })
    return id
  })
  const outermost = (budget, account) => Effect.map(budget.balances(account), (balances) => balances.at(-1).tally)
  const test = (name, body) =>
    it.effect(name, () =>
      Budget.use((budget) => Effect.scoped(Effect.gen(() => body(budget)))).pipe(
        Effect.provide(Layer.unwrap(Effect.promise(async () => makeLayer())))
      )
    )

  test("reserves on an account and its ancestors, all or none", function* (budget) {
    const child = yield* open(5, yield* open(1))
    expect(yield* Effect.flip(budget.reserve(request(child, 2)))).toMatchObject({
      _tag: "Exceeded",
      reason: { max: 1 }
    })
    expect((yield* budget.balances(child))[0].tally.committed).toEqual(nothing)
    yield* budget.reserve(request(child, 1))
    expect((yield* outermost(budget, child)).committed).toEqual(usd(1))
  })

  test("tells a limit that is spent from one that is only held", function* (budget) {
    const account = yield* open(2)
    const held = request(account, 2)
    yield* budget.check(held)
    yield* budget.reserve(held)
    expect(yield* Effect.flip(budget.reserve(request(account, 1)))).toMatchObject({
      _tag: "Contended",
      dimension: "nanoUsd"
    })
    yield* budget.settle(held.id, charge(2))
    expect(yield* Effect.flip(budget.check(request(account, 1)))).toMatchObject({ _tag: "Exceeded" })
  })

  test("never grants more than the limit to requests that race", function* (budget) {
    const account = yield* open(10)
    const reserve = Effect.suspend(() => Effect.isSuccess(budget.reserve(request(account, 1))))
    expect((yield* Effect.replicateEffect(reserve, 50, { concurrency: 50 })).filter(Boolean)).toHaveLength(10)
  })

  test("ends a hold once, however often it is settled", function* (budget) {
    const held = request(yield* open(10), 3)
    yield* budget.reserve(held)
    yield* budget.settle(held.id, charge(1))
    expect((yield* budget.settle(held.id, charge(2))).added).toEqual(nothing)
    expect(yield* outermost(budget, held.account)).toMatchObject({ committed: usd(1), spent: usd(1) })
  })

  test("records spend past a limit, and says so", function* (budget) {
    const account = yield* open(1)
    expect((yield* budget.record({ account }, charge(3))).overrun).toMatchObject({ max: 1, needed: 3 })
    expect((yield* outermost(budget, account)).spent).toEqual(usd(3))
  })
}
