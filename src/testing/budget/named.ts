/** What only named accounts do. Each case starts with $10 on one of them. */
import * as Effect from "effect/Effect"
import { nothing, unlimited } from "../../domain/amount.ts"
import { assertLike, type Bodies, errorOf } from "../contract.ts"
import { charge, type Subject, usd } from "./subject.ts"

/** Opens an account that names the limited account, and one with no limit before it. */
const openNaming = ({ budget, name }: Subject, parent?: string) => {
  const id = crypto.randomUUID()
  return Effect.as(budget.open({ id, parent, limits: unlimited, named: [`a-${id}`, name!], agent: name }), id)
}

export const namedCases: Bodies<Subject> = {
  *"shares a named account between sessions, and keeps its spend when they close"(subject) {
    const { budget, account, hold } = subject
    const held = yield* Effect.scoped(Effect.flatMap(openNaming(subject), (other) => hold(other, 8)))
    assertLike(yield* errorOf(hold(account, 3)), { _tag: "Contended" })
    yield* budget.settle(held, charge(8))
    assertLike(yield* errorOf(hold(yield* openNaming(subject), 3)), { _tag: "Exceeded", reason: { spent: 8 } })
  },

  *"holds on several named accounts, all or none"(subject) {
    const { budget, hold } = subject
    const account = yield* openNaming(subject)
    assertLike(yield* errorOf(hold(account, 11)), { _tag: "Exceeded" })
    for (const { tally } of yield* budget.balances(account)) assertLike(tally, { committed: nothing })
    yield* hold(account, 10)
    for (const { tally } of yield* budget.balances(account)) assertLike(tally, { committed: usd(10) })
  },

  *"counts an inner hold in full on a named account that the outer one is not on"(subject) {
    const { budget, hold, tally } = subject
    const outer = crypto.randomUUID()
    yield* budget.open({ id: outer, parent: undefined, limits: unlimited, named: [], agent: undefined })
    const inside = yield* hold(outer, 20)
    const account = yield* openNaming(subject, outer)
    assertLike(yield* errorOf(hold(account, 11, { inside })), { _tag: "Exceeded" })
    yield* hold(account, 4, { inside })
    assertLike(yield* tally, { committed: usd(4) })
  }
}
