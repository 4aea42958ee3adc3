/** Settling, recording and nesting. Each case starts with $10. */
import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { nothing, unlimited } from "../../domain/amount.ts"
import { assertLike, type Bodies, errorOf } from "../contract.ts"
import { capOf, charge, type Subject, usd } from "./subject.ts"

const noOverrun = { overrun: undefined, atFault: false }

export const chargeCases: Bodies<Subject> = {
  *"replaces a hold with its charge, and keeps apart what is confirmed"({ budget, account, hold, tally }) {
    const settlement = yield* budget.settle(yield* hold(account, 3), charge(1))
    assertLike(settlement, { ...noOverrun, added: usd(1), totalNanoUsd: 1e9 })
    yield* budget.settle(yield* hold(account, 2), { amount: usd(2), confirmed: false })
    assertLike(yield* tally, { committed: usd(3), spent: usd(3), confirmedNanoUsd: 1e9 })
  },

  *"ends a hold once, however often it is settled"({ budget, account, hold, tally }) {
    const id = yield* hold(account, 3)
    yield* Effect.all([budget.settle(id, charge(1)), budget.settle(id, charge(1))], { concurrency: 2 })
    for (const each of [id, crypto.randomUUID()])
      assertLike(yield* budget.settle(each, charge(20)), { ...noOverrun, added: nothing })
    assertLike(yield* tally, { committed: usd(1), spent: usd(1) })
  },

  *"settles a hold after its account has closed"({ budget, account, hold, openInside, tally }) {
    const id = yield* Effect.scoped(Effect.flatMap(openInside(account), (child) => hold(child, 3)))
    assertLike(yield* tally, { committed: usd(3), spent: nothing })
    assertLike(yield* budget.settle(id, charge(2)), { added: usd(2) })
    assertLike(yield* tally, { committed: usd(2), spent: usd(2) })
  },

  *"finds no overrun in a charge that is above its hold and within the limit"({ budget, account, hold }) {
    assertLike(yield* budget.settle(yield* hold(account, 1), charge(10)), noOverrun)
  },

  *"blames an overrun only on a step that cost more than its hold"({ budget, account, name, hold, tally }) {
    const [dear, crossing, later, dearAndLate] = yield* Effect.forEach([1, 3, 3, 1], (worst) => hold(account, worst))
    assertLike(yield* budget.settle(dear!, charge(8)), noOverrun)
    const overrun = { _tag: "BudgetExceeded", limit: "usd", max: 10, spent: 8, needed: 3, account: name }
    assertLike(yield* budget.settle(crossing!, charge(3)), { overrun, atFault: false })
    assertLike(yield* budget.settle(later!, charge(3)), noOverrun)
    assertLike(yield* budget.settle(dearAndLate!, charge(2)), { overrun: { spent: 14, needed: 2 }, atFault: true })
    assertLike(yield* tally, { spent: usd(16) })
  },

  *"records spend past a limit, and says so"({ budget, account, openInside, tally }) {
    const child = yield* openInside(account)
    assertLike(yield* budget.record({ account: child }, charge(4)), { ...noOverrun, added: usd(4) })
    assertLike(yield* budget.record({ account: child }, charge(7)), { overrun: { max: 10, needed: 7 }, atFault: true })
    assertLike(yield* tally, { committed: usd(11), spent: usd(11) })
  },

  *"lets an inner hold draw on the outer one first"({ budget, account, hold, tally }) {
    const inside = yield* hold(account, 8)
    yield* hold(account, 6, { inside })
    assertLike(yield* tally, { committed: usd(8) })
    assertLike(yield* budget.room({ account, inside }), { free: { nanoUsd: 4e9 }, left: { nanoUsd: 10e9 } })
    assertLike(yield* errorOf(hold(account, 5, { inside })), { _tag: "Contended", needed: usd(3) })
    yield* hold(account, 3, { inside })
    assertLike(yield* tally, { committed: usd(9) })
  },

  *"counts once the spend that an inner and an outer step both report"({ budget, account, hold, tally }) {
    const outer = yield* hold(account, 8)
    const middle = yield* hold(account, 0, { inside: outer })
    yield* budget.settle(yield* hold(account, 2, { inside: middle }), charge(2))
    yield* budget.record({ account, inside: middle }, charge(1))
    assertLike(yield* budget.settle(middle, charge(0)), { added: nothing, totalNanoUsd: 3e9 })
    assertLike(yield* tally, { committed: usd(8), spent: usd(3) })
    assertLike(yield* budget.settle(outer, charge(4)), { added: usd(1), totalNanoUsd: 4e9 })
    assertLike(yield* tally, { committed: usd(4), spent: usd(4), confirmedNanoUsd: 4e9 })
  },

  *"keeps an inner hold that outlasts the outer one"({ budget, account, hold, tally }) {
    const outer = yield* hold(account, 8)
    const inner = yield* hold(account, 5, { inside: outer })
    yield* budget.settle(outer, charge(2))
    assertLike(yield* tally, { committed: usd(5), spent: usd(2) })
    yield* budget.settle(inner, charge(3))
    assertLike(yield* tally, { committed: usd(3), spent: usd(3) })
  },

  *"counts an inner hold in full on an account that the outer one is not on"(subject) {
    const { account, hold, openInside, tally, ownTally } = subject
    const inside = yield* hold(account, 8)
    const child = yield* openInside(account, capOf(3))
    assertLike(yield* errorOf(hold(child, 4, { inside })), { _tag: "Exceeded", reason: { max: 3 } })
    yield* hold(child, 3, { inside })
    assertLike(yield* ownTally(child), { committed: usd(3) })
    assertLike(yield* tally, { committed: usd(8) })
  },

  *"counts only outermost steps"({ account, hold, openInside, ownTally }) {
    const child = yield* openInside(account, { ...unlimited, steps: 1 })
    const step = { worst: { ...nothing, steps: 1 }, certain: { ...nothing, steps: 1 } }
    const inside = yield* hold(child, 0, step)
    yield* Effect.forEach([1, 2], () => hold(child, 0, { ...step, inside }))
    assert.equal((yield* ownTally(child)).spent.steps, 1)
  }
}
