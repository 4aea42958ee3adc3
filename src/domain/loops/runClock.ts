/** Splits a run's time into a model's thinking and all the rest, which is waiting. A tool's own time is waiting too. */

export interface Interval {
  readonly fromMillis: number
  readonly toMillis: number
}

/** Totals since the run began. */
export interface Moment {
  readonly waitedMillis: number
  readonly thoughtMillis: number
  readonly modelTurns: number
}

/** If model calls are not guarded, a gap between tool calls counts as thinking only up to this length. */
const LONGEST_THOUGHT_MILLIS = 30_000

export class RunClock {
  private thoughtMillis = 0
  private modelTurns = 0
  private lastReadAtMillis = -Infinity
  private idleSinceMillis: number | undefined

  /** Only the latest model call counts as thinking, since the others may be another agent's. */
  read(nowMillis: number, lastModelCall: Interval | undefined, byModel = false): Moment {
    const { idleSinceMillis = nowMillis } = this
    if (lastModelCall && lastModelCall.fromMillis >= this.lastReadAtMillis)
      this.addTurn(lastModelCall.toMillis - lastModelCall.fromMillis)
    else if (byModel)
      this.addTurn(nowMillis - idleSinceMillis < LONGEST_THOUGHT_MILLIS ? nowMillis - idleSinceMillis : 0)
    this.lastReadAtMillis = nowMillis
    this.idleSinceMillis = undefined
    const { thoughtMillis, modelTurns } = this
    return { waitedMillis: nowMillis - thoughtMillis, thoughtMillis, modelTurns }
  }

  toolEnded(nowMillis: number): void {
    this.idleSinceMillis = nowMillis
  }

  private addTurn(millis: number): void {
    this.modelTurns++
    this.thoughtMillis += millis
  }
}
