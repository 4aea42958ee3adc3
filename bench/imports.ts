/** How long the package takes to load, each time in a new process. */
import { execFileSync } from "node:child_process"
import { medianRatio } from "./pace.ts"

const RUNS_A_ROUND = 4

const millisToImport = (...specifiers) => {
  const program = `
    const began = performance.now()
    for (const specifier of ${JSON.stringify(specifiers)}) await import(specifier)
    console.log(performance.now() - began)`
  const run = () => Number(execFileSync(process.execPath, ["--input-type=module", "-e", program]))
  return Math.min(...Array.from({ length: RUNS_A_ROUND }, run))
}

export const measureImports = async () => {
  const rows = []
  for (const [entry, target] of [
    ["breakwater", "at most 1.5 times"],
    ["breakwater/promise", "for scale"]
  ]) {
    const [ratio, ours, theirs] = await medianRatio(
      () => millisToImport(entry),
      () => millisToImport("effect/Effect", "effect/Schema")
    )
    const result = `${ratio.toFixed(2)} times (${ours.toFixed(0)} ms against ${theirs.toFixed(0)} ms)`
    rows.push({ measure: `importing ${entry}, against Effect and Schema`, result, target })
  }
  return rows
}
