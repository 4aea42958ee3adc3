/** Whole sessions through the interpreter. Each has $10. */
import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Latch from "effect/Latch"
import * as Guard from "../../adapters/Guard.ts"
import { assertLike, type Bodies, endOf, start, successesOf } from "../contract.ts"
import type { Subject } from "./subject.ts"

const paid = (maxUsd: number, usd = maxUsd) => Guard.step(Effect.yieldNow, { maxUsd, usage: () => ({ usd }) })

export const sessionCases: Bodies<Subject> = {
  *"keeps a burst under the cap, and lets it use what holds give back"({ sessionOptions }) {
    const session = yield* Guard.open(sessionOptions)
    assert.equal(yield* session.run(successesOf(20, paid(2, 1))), 9)
    assertLike(yield* session.summary, { completed: 9, blocked: 11, spentUsd: 9, heldUsd: 0 })
  },

  *"charges an interrupted step its worst case"({ sessionOptions }) {
    const session = yield* Guard.open(sessionOptions)
    const started = yield* Latch.make()
    const step = yield* start(session.run(Guard.step(Effect.andThen(started.open, Effect.never), { maxUsd: 4 })))
    yield* Effect.raceFirst(started.await, Fiber.join(step))
    assertLike(yield* session.summary, { spentUsd: 0, heldUsd: 4 })
    yield* Fiber.interrupt(step)
    assertLike(yield* session.summary, { interrupted: 1, spentUsd: 4, unconfirmedUsd: 4, heldUsd: 0 })
  },

  *"keeps a nested session's limit and its parent's, and reports an overrun"({ sessionOptions }) {
    const session = yield* Guard.open(sessionOptions)
    const twice = Guard.session(Effect.andThen(paid(2), endOf(paid(2))), { limits: { usd: 3 } })
    assert.equal(yield* session.run(Guard.step(twice)), "StepBlocked BudgetExceeded")
    assert.equal(yield* endOf(session.run(Guard.session(paid(9)))), "StepBlocked BudgetExceeded")
    assert.equal(yield* endOf(session.run(paid(1, 9))), "StepOverran BudgetExceeded")
    assertLike(yield* session.summary, { spentUsd: 11, overruns: 1, heldUsd: 0 })
  }
}
