import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Guard from "../adapters/Guard.ts"
import type { GuardEvent } from "../domain/events.ts"
import { Telemetry } from "../services/Telemetry.ts"
import { casesOf, type ContractCase, endOf, type LayerUnderTest } from "./contract.ts"

type Tag = GuardEvent["_tag"]

/** One event of each kind, with none of its optional fields. */
const oneOfEach = Effect.map(Guard.session(Guard.summary), (summary) => {
  const inSession = { atMillis: 0, sessionId: crypto.randomUUID() }
  const ofStep = { ...inSession, stepId: 1 }
  const cost = { chargedUsd: 0.5, tokens: 10, confirmed: true, overran: false }
  const ended = { ...ofStep, ...cost, durationMillis: 1 }
  const fields: { [Each in Tag]: Omit<Extract<GuardEvent, { _tag: Each }>, "_tag"> } = {
    SessionStarted: inSession,
    PolicyDecided: { ...inSession, tool: "search", outcome: "allow", rule: "default", receiptId: "receipt" },
    ApprovalRequested: { ...ofStep, approvalId: "approval", rule: "default" },
    StepBlocked: { ...ofStep, reason: "BudgetExceeded" },
    StepStarted: { ...ofStep, maxUsd: 1 },
    StepCompleted: ended,
    StepFailed: ended,
    StepInterrupted: ended,
    Recorded: { ...inSession, ...cost },
    LoopWarning: { ...inSession, cycle: ["search"], loops: 2, staleSteps: 2, nudge: "Try something else." },
    CircuitOpened: { ...inSession, trippedBy: "LoopDetected" },
    CircuitClosed: inSession,
    LimitAlert: { ...inSession, limit: "usd", used: 0.8, max: 1 },
    LimitRaised: { ...inSession, limit: "usd", from: 1, to: 2 },
    WouldStop: { ...inSession, reason: "BudgetExceeded" },
    SessionFinished: { ...inSession, outcome: "completed", summary },
    EventsDropped: { atMillis: 0, count: 1 }
  }
  return Object.entries(fields).map(([_tag, each]) => ({ _tag, ...each }) as GuardEvent)
}).pipe(Effect.provideService(Telemetry, { enabled: false, emit: () => {} }))

/** The cases that a Telemetry must pass. Where its events end up is its own affair, and is not checked. */
export const telemetryContract = (layer: LayerUnderTest<Telemetry>): ReadonlyArray<ContractCase> =>
  casesOf(Telemetry, layer, {
    *"takes every kind of event, and changes none"(telemetry) {
      const events = yield* oneOfEach
      const before = structuredClone(events)
      for (const event of events) telemetry.emit(event)
      assert.deepEqual(events, before)
    },

    *"leaves no Effect to run and no promise to await"(telemetry) {
      for (const event of yield* oneOfEach) {
        const returned: unknown = telemetry.emit(event)
        assert.ok(!Effect.isEffect(returned), "emit returned an Effect, which nothing will run.")
        assert.ok(!Predicate.isPromiseLike(returned), "emit returned a promise, whose rejection nothing would handle.")
      }
    },

    *"works when it is spread into another object"(telemetry) {
      const copy = { ...telemetry }
      assert.equal(typeof copy.enabled, "boolean")
      for (const event of yield* oneOfEach) copy.emit(event)
    },

    *"takes the events of a whole session"(telemetry) {
      // The interpreter ignores what `emit` throws, so it is collected here.
      const thrown: Array<unknown> = []
      const emit = (event: GuardEvent) => {
        try {
          telemetry.emit(event)
        } catch (error) {
          thrown.push(error)
        }
      }
      const steps = [Guard.step(Effect.void, { tool: "search", maxUsd: 1 }), Guard.step(Effect.fail("down"))]
      const session = Guard.session(Effect.forEach([...steps, steps[0]!], endOf), { limits: { usd: 1 } })
      const ends = yield* Effect.provideService(session, Telemetry, { enabled: true, emit })
      assert.deepEqual({ ends, thrown }, { ends: ["ok", "failed", "StepBlocked BudgetExceeded"], thrown: [] })
    }
  })
