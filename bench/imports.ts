/** How long the package takes to load, each time in a new process. */
import { execFileSync } from "node:child_process"
import { middleRound } from "./pace.ts"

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
  for (const [entry, target] of [["breakwater", "≤ 1.5"], ["breakwater/promise"]]) {
    const millis = await middleRound(
      () => millisToImport(entry),
      () => millisToImport("effect/Effect", "effect/Schema")
    )
    rows.push({ measure: `Importing ${entry}`, unit: "ms", ...millis, baseline: "Effect and Schema", target })
  }
  return rows
}
