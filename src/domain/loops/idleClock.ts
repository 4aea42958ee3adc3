/** A clock of waiting alone. If work counted too, every real loop would pass for polling. */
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

  /** Only the latest model call can have asked for what comes now. Others may be another agent's. */
  read(nowMillis: number, lastModelCall?: Span): number {
    if (lastModelCall && lastModelCall.fromMillis >= this.lastReadAtMillis) this.addWork(lastModelCall)
    this.lastReadAtMillis = nowMillis
    return nowMillis - this.workMillis
  }
}
