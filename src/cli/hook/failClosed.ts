import { writeSync } from "node:fs"

/** The one exit code that blocks. With any other failure, the host runs the tool. */
const BLOCK = 2
/** Less than the host waits, since a hook that times out lets the tool run too. */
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

export const failClosed = async (hook: () => Promise<void>): Promise<void> => {
  process.on("uncaughtException", block)
  const timer = setTimeout(block, TIME_LIMIT_SECONDS * 1000, `It had no answer after ${TIME_LIMIT_SECONDS} seconds.`)
  await hook().catch(block)
  clearTimeout(timer)
}
