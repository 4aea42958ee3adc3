/** A million different tool calls in one session, with the detector on. */
import { liveBytes } from "./streamMemory.ts"

const STEPS = 1_000_000
const PARTS = 10

export const measureLoops = (shield) =>
  shield.session({}, async (session) => {
    const parts = []
    for (let n = 0; n < STEPS;) {
      const began = performance.now()
      for (const end = n + STEPS / PARTS; n < end; n++)
        await session.step(() => `row ${n}`, { tool: "read", args: { n } })
      parts.push({ micros: ((performance.now() - began) * 1000 * PARTS) / STEPS, megabytes: liveBytes() / 2 ** 20 })
    }
    // The first part warms up.
    const [early, late] = [parts[1], parts.at(-1)]
    const flat = { baseline: "the second tenth", target: "about 1" }
    return [
      {
        measure: "A step, in the last tenth of a million",
        unit: "µs",
        ours: late.micros,
        theirs: early.micros,
        ...flat
      },
      { measure: "Memory alive by then", unit: "MB", ours: late.megabytes, theirs: early.megabytes, ...flat }
    ]
  })
