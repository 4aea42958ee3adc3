import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as MutableList from "effect/MutableList"

/** One step's place in a line. `woken` opens when the step should look again. */
export interface Turn {
  readonly woken: Latch.Latch
  left: boolean
  /** How often it has looked again without being woken. */
  looks: number
}

/** The steps that wait for one account, first come first served. Only the one in front is ever woken. */
export class Line {
  front: Turn | undefined
  /** When the step in front first found that nothing had moved. */
  stillSinceMillis: number | undefined
  private holdsEnded: number | undefined
  private readonly behind = MutableList.make<Turn>()

  join(): Turn {
    const turn = { woken: Latch.makeUnsafe(), left: false, looks: 0 }
    if (this.front) MutableList.append(this.behind, turn)
    else this.front = turn
    return turn
  }

  leave(turn: Turn): Effect.Effect<unknown> {
    turn.left = true
    if (this.front !== turn) return Effect.void
    while (this.front?.left) {
      const next = MutableList.take(this.behind)
      this.front = next === MutableList.Empty ? undefined : next
    }
    if (!this.front) this.stillSinceMillis = undefined
    return this.front?.woken.open ?? Effect.void
  }

  /** Holds that end in other processes move the line too. */
  notice(holdsEnded: number | undefined): void {
    if (holdsEnded !== this.holdsEnded) this.stillSinceMillis = undefined
    this.holdsEnded = holdsEnded
  }

  /** A hold on the account has ended. */
  moved(): Effect.Effect<unknown> {
    this.stillSinceMillis = undefined
    return this.front?.woken.open ?? Effect.void
  }
}
