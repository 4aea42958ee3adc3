import { writeSync } from "node:fs"

/** The only exit code that blocks the call. After any other failure, the coding agent runs the tool. */
const BLOCK = 2
/** Shorter than the coding agent's own timeout, because the coding agent runs the tool if a hook times out. */
const TIME_LIMIT_SECONDS = 20

const block = (error: unknown): never => {
  try {
    writeSync(
      2,
      `Breakwater blocked this call, because its hook failed. ${error instanceof Error ? error.message : String(error)}\n`
    )
  } finally {
    process.exit(BLOCK)
  }
}

/** The time limit starts again whenever the hook calls `stillWaiting`. */
export const failClosed = async (hook: (stillWaiting: () => void) => Promise<void>): Promise<void> => {
  process.on("uncaughtException", block)
  const timer = setTimeout(block, TIME_LIMIT_SECONDS * 1000, `It had no answer after ${TIME_LIMIT_SECONDS} seconds.`)
  await hook(() => timer.refresh()).catch(block)
  clearTimeout(timer)
}
