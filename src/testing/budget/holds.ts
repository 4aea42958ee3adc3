/** Placing and refusing holds. Each case starts with $10, 1,000 tokens and 100 model calls. */
import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { nothing, unlimited } from "../../domain/amount.ts"
import { BudgetExceeded, StepLimitExceeded } from "../../domain/reasons.ts"
import { assertLike, type Bodies, errorOf, successesOf } from "../contract.ts"
import { capOf, charge, LIMITS, request, type Subject, usd } from "./subject.ts"

export const holdCases: Bodies<Subject> = {
  *"holds on an account and its ancestors, all or none"({ account, hold, openInside, tally, ownTally }) {
    const roomy = yield* openInside(account, capOf(50))
    const tight = yield* openInside(roomy, capOf(1))
    assertLike(yield* errorOf(hold(roomy, 11)), { _tag: "Exceeded", reason: { max: 10 } })
    assertLike(yield* errorOf(hold(tight, 2)), { _tag: "Exceeded", reason: { max: 1 } })
    const tallies = Effect.all([ownTally(tight), ownTally(roomy), tally])
    for (const each of yield* tallies) assertLike(each, { committed: nothing })
    yield* hold(tight, 1)
    for (const each of yield* tallies) assertLike(each, { committed: usd(1), spent: nothing })
  },

  *"refuses as Exceeded what does not fit beside the spend"({ budget, account, name, hold }) {
    yield* budget.settle(yield* hold(account, 7), charge(7))
    yield* hold(account, 1)
    const refusal = yield* errorOf(hold(account, 4))
    assertLike(refusal, { _tag: "Exceeded", reason: { limit: "usd", max: 10, spent: 7, needed: 4, account: name } })
    assert.ok(refusal?._tag === "Exceeded" && refusal.reason instanceof BudgetExceeded)
  },

  *"refuses as Contended what only open holds keep out, and takes the same id later"(subject) {
    const { budget, account, name, hold, openInside } = subject
    const first = yield* hold(account, 8)
    const second = request(yield* openInside(account), 3)
    const short = { id: name === undefined ? account : undefined, name, limits: LIMITS, tally: { committed: usd(8) } }
    const refusal = yield* errorOf(budget.reserve(second))
    assertLike(refusal, { _tag: "Contended", account: short, dimension: "nanoUsd", needed: usd(3) })
    yield* budget.settle(first, charge(7))
    yield* budget.reserve(second)
  },

  *"puts an exceeded limit before a contended one, and an inner account before an outer"(subject) {
    const { budget, account, hold, openInside } = subject
    const parent = yield* openInside(account, capOf(9))
    yield* budget.settle(yield* hold(parent, 5), charge(5))
    const child = yield* openInside(parent, capOf(5))
    yield* hold(child, 4)
    assertLike(yield* errorOf(hold(child, 2)), { _tag: "Contended", account: { id: child } })
    assertLike(yield* errorOf(hold(child, 6)), { _tag: "Exceeded", reason: { max: 5 } })
    assertLike(yield* errorOf(hold(child, 5)), { _tag: "Exceeded", reason: { max: 9 } })
  },

  *"limits tokens and model calls as it does dollars"({ account, hold }) {
    for (const limit of ["tokens", "modelCalls"] as const) {
      const asking = (figure: number) => hold(account, 0, { worst: { ...nothing, [limit]: figure } })
      const max = LIMITS[limit]
      assertLike(yield* errorOf(asking(max + 1)), { _tag: "Exceeded", reason: { limit, max, needed: max + 1 } })
      yield* asking(max)
      assertLike(yield* errorOf(asking(1)), { _tag: "Contended", dimension: limit })
    }
  },

  *"counts the certain part as spent at once, and gives it back if the step never starts"(subject) {
    const { budget, account, hold, openInside, ownTally } = subject
    const child = yield* openInside(account, { ...unlimited, steps: 1 })
    const certain = { ...nothing, steps: 1, modelCalls: 1 }
    const step = Effect.suspend(() => hold(child, 0, { worst: { ...certain, tokens: 5 }, certain }))
    const first = yield* step
    assertLike(yield* ownTally(child), { committed: { ...certain, tokens: 5 }, spent: certain })
    const refusal = yield* errorOf(step)
    assert.ok(refusal?._tag === "Exceeded" && refusal.reason instanceof StepLimitExceeded)
    yield* budget.settle(first, charge(0))
    const { added } = yield* budget.settle(yield* step, { amount: certain, confirmed: true })
    assertLike(added, certain)
    assertLike(yield* ownTally(child), { committed: certain, spent: certain })
  },

  *"lets a free step through on an account that is past its dollars"({ budget, account, hold }) {
    yield* budget.settle(yield* hold(account, 1), charge(11))
    yield* hold(account, 0, { worst: { ...nothing, steps: 1 } })
  },

  *"never grants more than the limit to requests that race"({ account, hold, openInside, tally }) {
    const fromOwnAccount = Effect.flatMap(
      Effect.suspend(() => openInside(account)),
      (child) => hold(child, 1)
    )
    assert.equal(yield* successesOf(50, fromOwnAccount), 10)
    assertLike(yield* tally, { committed: usd(10) })
  },

  *"checks as it would reserve, and takes nothing"({ budget, account, hold, openInside, tally }) {
    yield* budget.check(request(account, 10))
    assertLike(yield* tally, { committed: nothing })
    const child = yield* openInside(account, capOf(2))
    const held = yield* hold(child, 2)
    assertLike(yield* errorOf(budget.check(request(child, 1))), { _tag: "Contended", account: { id: child } })
    yield* budget.settle(held, charge(2))
    assertLike(yield* errorOf(budget.check(request(account, 9))), { _tag: "Exceeded", reason: { max: 10, spent: 2 } })
  },

  *"gives the room on the tightest account"({ budget, account, hold, openInside }) {
    yield* budget.settle(yield* hold(account, 3), charge(3))
    yield* hold(account, 2)
    const room = { free: { nanoUsd: 5e9, tokens: 1000 }, left: { nanoUsd: 7e9 }, whole: { nanoUsd: 10e9 } }
    assertLike(yield* budget.room({ account }), room)
    const child = yield* openInside(account, capOf(6))
    assertLike(yield* budget.room({ account: child }), { ...room, left: { nanoUsd: 6e9 }, whole: { nanoUsd: 6e9 } })
  }
}
