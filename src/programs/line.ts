import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import type { Contended } from "../domain/balance.ts"

/** One step's place in a line. `woken` opens when the step should look again. */
export interface Turn {
  readonly woken: Latch.Latch
  next: Turn | undefined
  left: boolean
  /** It may try alongside the step in front. */
  invited: boolean
  /** How often it has looked again without being woken. */
  looks: number
  joinedAtMillis?: number
}

/**
 * The steps that wait for one account, first come first served.
 *
 * One at a time, a line for a store would admit one step a commit, and might never clear. So each step that gets through
 * lets two more try at once, until one of them does not fit.
 */
export class Line {
  front: Turn | undefined
  /** When the step in front first found that nothing had moved, and what was in its way. */
  stalled: { readonly sinceMillis: number; readonly contended: Contended } | undefined
  private back: Turn | undefined
  private lastInvited: Turn | undefined
  /** Invitations that nobody was waiting for. */
  private spare = 0
  private holdsEnded: number | undefined

  /** Whether a step with this place, or with none, must let others go first. */
  isAheadOf(turn: Turn | undefined): boolean {
    return this.front !== undefined && this.front !== turn && !(turn ? turn.invited : this.spare > 0)
  }

  join(): Turn {
    const turn = { woken: Latch.makeUnsafe(), next: undefined, left: false, invited: false, looks: 0 }
    if (this.front) this.back!.next = turn
    else this.front = turn
    this.back = turn

    return turn
  }

  leave(turn: Turn, invitations: number): Effect.Effect<unknown> {
    turn.left = true
    if (this.front !== turn) return Effect.void
    while (this.front?.left) this.front = this.front.next
    if (this.front) return Effect.forEach([this.front, ...this.invite(invitations)], ({ woken }) => woken.open)
    this.stalled = undefined
    this.close()
    return Effect.void
  }

  /** A step did not fit, so the others wait their turn again. */
  close(turn?: Turn): void {
    if (turn) turn.invited = false
    this.lastInvited = undefined
    this.spare = 0
  }

  /** Holds that end in other processes move the line too. */
  notice(holdsEnded: number | undefined): void {
    if (holdsEnded !== this.holdsEnded) this.stalled = undefined
    this.holdsEnded = holdsEnded
  }

  /** A hold on the account has ended. */
  moved(): Effect.Effect<unknown> {
    this.stalled = undefined
    return this.front?.woken.open ?? Effect.void
  }

  private invite(more: number): Array<Turn> {
    const invited = []
    this.spare += more
    for (let turn = (this.lastInvited ?? this.front)?.next; turn && this.spare > 0; turn = turn.next) {
      this.lastInvited = turn
      if (turn.left) continue
      this.spare--
      turn.invited = true
      invited.push(turn)
    }
    return invited
  }
}
