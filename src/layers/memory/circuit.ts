import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Rules from "../../domain/circuit.ts"
import { CircuitOpen } from "../../domain/reasons.ts"
import { type Breaker, Circuit } from "../../services/Circuit.ts"
import { Clock } from "../../services/Clock.ts"

interface Cell {
  state: Rules.CircuitState
  sessions: number
}

/** A closed circuit that stays as it is answers at once. Anything else waits until its effect is run. */
class MemoryBreaker implements Breaker {
  private readonly cell: Cell
  private readonly settings: Rules.CircuitSettings
  private readonly now: Effect.Effect<number>

  constructor(cell: Cell, settings: Rules.CircuitSettings, now: Effect.Effect<number>) {
    this.cell = cell
    this.settings = settings
    this.now = now
  }

  admit(enclosing: Rules.Pass | undefined) {
    const { cell } = this
    if (cell.state._tag === "Closed") return Effect.succeed(Rules.plainPass(cell.state))
    return Effect.flatMap(this.now, (nowMillis) => {
      const [state, answer] = Rules.admit(cell.state, nowMillis, enclosing)
      cell.state = state
      return answer instanceof CircuitOpen ? Effect.fail(answer) : Effect.succeed(answer)
    })
  }

  report(pass: Rules.Pass, health: Rules.Health) {
    const { state } = this.cell
    if (Rules.isUntroubled(state) && health !== "failed") return Effect.succeed({ from: state, to: state })
    return this.move((from, nowMillis) => Rules.report(from, pass, health, nowMillis, this.settings))
  }

  trip(trippedBy: string) {
    return this.move((from, nowMillis) => Rules.trip(from, trippedBy, nowMillis, this.settings))
  }

  private move(next: (from: Rules.CircuitState, nowMillis: number) => Rules.CircuitState) {
    const { cell } = this
    return Effect.map(this.now, (nowMillis) => ({ from: cell.state, to: (cell.state = next(cell.state, nowMillis)) }))
  }
}

export const layerCircuit = Layer.sync(Circuit, () => {
  const shared = new Map<string, Cell>()

  const join = (key: string) =>
    Effect.acquireRelease(
      Effect.sync(() => {
        const cell = shared.get(key) ?? { state: Rules.closed, sessions: 0 }
        shared.set(key, cell)
        cell.sessions++
        return cell
      }),
      // A healthy circuit that nobody uses is forgotten, so a key for each customer does not pile up.
      (cell) =>
        Effect.sync(() => {
          if (--cell.sessions === 0 && Rules.isUntroubled(cell.state)) shared.delete(key)
        })
    )

  return {
    breaker: Effect.fnUntraced(function* (settings) {
      const cell = settings.key === undefined ? { state: Rules.closed, sessions: 1 } : yield* join(settings.key)
      return new MemoryBreaker(cell, settings, (yield* Clock).monotonicMillis)
    })
  }
})
