/**
 * A clock that counts only time spent waiting. If time spent working counted too, every loop would look like polling.
 */
export interface Span {
  readonly fromMillis: number
  readonly toMillis: number
}

export class IdleClock {
  private workMillis = 0
  private lastWorkEndedAtMillis = -Infinity
  private lastReadAtMillis = -Infinity

  addWork({ fromMillis, toMillis }: Span): void {
    this.workMillis += Math.max(0, toMillis - Math.max(fromMillis, this.lastWorkEndedAtMillis))
    this.lastWorkEndedAtMillis = Math.max(toMillis, this.lastWorkEndedAtMillis)
  }

  /** Returns the time on this clock. Only the latest model call counts as work, as others may be another agent's. */
  read(nowMillis: number, lastModelCall?: Span): number {
    if (lastModelCall && lastModelCall.fromMillis >= this.lastReadAtMillis) this.addWork(lastModelCall)
    this.lastReadAtMillis = nowMillis
    return nowMillis - this.workMillis
  }
}
