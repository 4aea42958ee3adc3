/** Accounts and their balances, and how the methods may be called. Each case starts with $10. */
import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { nothing, unlimited } from "../../domain/amount.ts"
import { assertLike, type Bodies, errorOf } from "../contract.ts"
import { capOf, charge, LIMITS, request, type Subject, usd } from "./subject.ts"

export const accountCases: Bodies<Subject> = {
  *"lists an account's own balance, then its ancestors', then its named accounts'"(subject) {
    const { budget, account, name, openInside } = subject
    const child = yield* openInside(account, capOf(2))
    const [id, own] = [crypto.randomUUID(), `${name ?? "account"}-${crypto.randomUUID()}`]
    const named = name === undefined ? [] : [name, own]
    yield* budget.open({ id, parent: child, limits: capOf(1), named, agent: name })
    const outer =
      name === undefined
        ? [[account, undefined, LIMITS.nanoUsd]]
        : [
            [account, undefined, Infinity],
            [undefined, name, LIMITS.nanoUsd],
            [undefined, own, Infinity]
          ]
    const balances = (yield* budget.balances(id)).map((each) => [each.id, each.name, each.limits.nanoUsd])
    assert.deepEqual(balances, [[id, undefined, 1e9], [child, undefined, 2e9], ...outer])
  },

  *"changes an open account's limits, and keeps what it holds"({ budget, account, openInside, hold }) {
    const child = yield* openInside(account, capOf(1))
    yield* hold(child, 1)
    yield* budget.setLimits(child, capOf(3))
    yield* budget.setLimits(crypto.randomUUID(), capOf(9))
    yield* hold(child, 2)
    assertLike((yield* budget.balances(child))[0], { limits: capOf(3), tally: { committed: { nanoUsd: 3e9 } } })
  },

  *"gives balances that do not change afterwards"({ budget, account, hold }) {
    const balances = yield* budget.balances(account)
    yield* hold(account, 1)
    for (const { tally } of balances) assertLike(tally, { committed: nothing })
  },

  *"keeps the spend of a closed account, which has no balances and takes no holds"(subject) {
    const { budget, account, hold, openInside, tally } = subject
    const spend = (id: string) => Effect.flatMap(hold(id, 2), (held) => budget.settle(held, charge(2)))
    const closed = yield* Effect.scoped(Effect.tap(openInside(account), spend))
    assert.deepEqual(yield* budget.balances(closed), [])
    assertLike(yield* errorOf(hold(closed, 1)), { _tag: "GuardUnavailable" })
    assertLike(yield* tally, { committed: usd(2), spent: usd(2) })
  },

  *"opens no account under a parent that it does not know"({ openInside }) {
    assertLike(yield* errorOf(openInside(crypto.randomUUID())), { _tag: "GuardUnavailable" })
  },

  *"knows accounts and holds by their ids, whatever those look like"({ budget, account, name, tally }) {
    const id = `${account}/ "ü"`
    const held = request(id, 2, { id: `${id}/1` })
    const named = name === undefined ? [] : [name]
    yield* budget.open(Object.freeze({ id, parent: account, limits: unlimited, named, agent: name }))
    yield* budget.reserve(Object.freeze(structuredClone(held)))
    yield* budget.settle(held.id, Object.freeze(charge(1)))
    assertLike(yield* tally, { committed: usd(1) })
  },

  *"does nothing until an Effect is run, and reads the accounts then"({ budget, account, name, hold, tally }) {
    const [id, named] = [crypto.randomUUID(), name === undefined ? [] : [name]]
    const held = yield* hold(account, 1)
    const unrun = {
      open: budget.open({ id, parent: account, limits: unlimited, named, agent: name }),
      reserve: budget.reserve(request(account, 5)),
      settle: budget.settle(held, charge(1)),
      record: budget.record({ account }, charge(1)),
      check: budget.check(request(account, 5)),
      room: budget.room({ account }),
      balances: budget.balances(account)
    }
    assert.deepEqual(yield* budget.balances(id), [])
    assertLike(yield* tally, { committed: usd(1), spent: nothing })

    yield* budget.settle(held, charge(6))
    assertLike(yield* errorOf(unrun.reserve), { _tag: "Exceeded" })
    assertLike(yield* errorOf(unrun.check), { _tag: "Exceeded" })
    assertLike(yield* unrun.room, { left: { nanoUsd: 4e9 } })
    assertLike((yield* unrun.balances).at(-1), { tally: { spent: usd(6) } })
  },

  *"works when it is spread into another object"({ budget, account }) {
    const copy = { ...budget }
    const [id, held] = [crypto.randomUUID(), request(account, 2)]
    yield* copy.open({ id, parent: undefined, limits: unlimited, named: [], agent: undefined })
    yield* copy.check(held)
    yield* copy.reserve(held)
    yield* copy.settle(held.id, charge(1))
    yield* copy.record({ account: id }, charge(3))
    assertLike(yield* copy.room({ account }), { free: { nanoUsd: 9e9 } })
    assertLike((yield* copy.balances(id))[0], { tally: { spent: usd(3) } })
  },

  *"does not suspend in check, record or balances"({ budget, account }) {
    const context = yield* Effect.context<never>()
    const atOnce = <A, E>(method: string, effect: Effect.Effect<A, E>) =>
      Effect.runForkWith(context)(effect).pollUnsafe() ?? assert.fail(`${method} suspended.`)
    yield* atOnce("check", budget.check(request(account, 1)))
    yield* atOnce("record", budget.record({ account }, charge(10)))
    assertLike((yield* atOnce("balances", budget.balances(account))).at(-1), { tally: { spent: usd(10) } })
    assertLike(yield* errorOf(atOnce("check", budget.check(request(account, 1)))), { _tag: "Exceeded" })
  }
}
