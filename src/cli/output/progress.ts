const WIDTH = 30
const REDRAW_MILLIS = 80
const CLEAR_LINE = "\r\u001B[K"

/** Draws a progress bar on standard error, if that is a terminal. Disposing of the bar clears its line. */
export const progressBar = (label: string, total: number) => {
  const { stderr } = process
  let [done, drawnAt] = [0, -Infinity]
  return {
    advance: (amount: number): void => {
      done += amount
      if (!stderr.isTTY || performance.now() - drawnAt < REDRAW_MILLIS) return
      drawnAt = performance.now()
      const share = Math.min(1, done / total || 0)
      stderr.write(`${CLEAR_LINE}${label} ${"█".repeat(share * WIDTH).padEnd(WIDTH, "░")} ${Math.floor(share * 100)}%`)
    },
    [Symbol.dispose]: (): void => void (drawnAt >= 0 && stderr.write(CLEAR_LINE))
  }
}
