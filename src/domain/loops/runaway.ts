/** Spots a reply that has fallen into repeating one piece of text, and will go on to its output limit. */

const BLOCK_LENGTH = 2048
/** A reply must pass both limits, so that neither a long table of equal rows nor a line of dashes is cut. */
const MAX_REPEATS = 1000
const MAX_LENGTH = 8192

/** A long run of base64 in one event is audio or an image. It is skipped, because silence and blank areas repeat. */
const media = /(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{256}/

/** If a block is one piece of text repeated, returns the length of that piece. */
const periodOf = (block: string): number | undefined => {
  const period = block.indexOf(block.slice(0, block.length / 2), 1)
  return period > 0 && block.startsWith(block.slice(period)) ? period : undefined
}

export class Runaway {
  private pending = ""
  private period: number | undefined
  private length = 0

  /** Takes the reply's next text, and gives the number of repeats once there are too many. */
  read(text: string): number | undefined {
    if (!media.test(text)) this.pending += text
    while (this.pending.length >= BLOCK_LENGTH) {
      const period = periodOf(this.pending.slice(0, BLOCK_LENGTH))
      this.pending = this.pending.slice(BLOCK_LENGTH)
      this.length = BLOCK_LENGTH + (period === this.period ? this.length : 0)
      this.period = period
      if (period && this.length >= Math.max(MAX_LENGTH, period * MAX_REPEATS)) return Math.floor(this.length / period)
    }
    return undefined
  }
}
