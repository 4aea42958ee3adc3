import { LoopDetected } from "../reasons.ts"
import type { WatchedCall, Rule } from "./rule.ts"

const LONGEST_DEFAULT_CYCLE = 32

/** Allows a cycle of step names to run `maxLoops` times, and blocks the step that would start it again. */
export const cycleRule = (maxLoops: number, cycleLength: number | undefined): Rule => {
  const longest = cycleLength ?? LONGEST_DEFAULT_CYCLE
  const recent: Array<string> = []
  // For each cycle length, `repeats` counts the consecutive names that matched the name that many steps earlier.
  const cycles = (cycleLength ? [cycleLength] : Array.from({ length: longest }, (_, index) => index + 1)).map(
    (length) => ({ length, repeats: 0 })
  )

  const check = ({ name }: WatchedCall) => {
    if (name === undefined) return undefined
    const found = cycles.find(
      ({ length, repeats }) => recent.at(-length) === name && repeats >= length * (maxLoops - 1)
    )
    return (
      found &&
      new LoopDetected({ cycle: recent.slice(-found.length), loops: 1 + Math.floor(found.repeats / found.length) })
    )
  }

  return {
    check,
    started: (call) => {
      if (call.name === undefined) return
      for (const cycle of cycles) cycle.repeats = recent.at(-cycle.length) === call.name ? cycle.repeats + 1 : 0
      if (recent.push(call.name) > longest) recent.shift()
    }
  }
}
