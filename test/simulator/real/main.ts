/** Runs the simulator's work and checks on real processes and a throwaway PostgreSQL server, one seed after another. */
import { enableCompileCache } from "node:module"
import { parseArgs } from "node:util"
import { serverFolder, startCluster } from "../../support/postgres.ts"
import { mutate } from "../mutations.ts"
import { makeReport } from "../report.ts"

const ROUND_SECONDS = 40

const { values } = parseArgs({
  options: {
    seed: { type: "string" },
    seconds: { type: "string", default: String(ROUND_SECONDS) },
    mutation: { type: "string" },
    "keep-going": { type: "boolean" }
  }
})
const { mutation } = values
const [firstSeed, seconds] = [Number(values.seed ?? Math.floor(Math.random() * 1e6)), Number(values.seconds)]
if (!serverFolder) throw new Error("This needs PostgreSQL's server, such as Debian's package postgresql.")

// The kernel is loaded only after this.
enableCompileCache()
if (mutation) mutate(mutation)
const { runRound } = await import("./round.ts")

const cluster = await startCluster()
// The server would outlive this process.
for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, () => cluster[Symbol.asyncDispose]().finally(() => process.exit(1)))
const { report, add } = makeReport(firstSeed, () => performance.now())
try {
  for (let seed = firstSeed; report.seconds < seconds; seed++) {
    add(seed, await runRound(seed, { cluster, seconds: Math.min(seconds, ROUND_SECONDS), mutation }))
    if (report.faults.length > 0 && !values["keep-going"]) break
  }
} finally {
  await cluster[Symbol.asyncDispose]()
}
console.info(JSON.stringify(report, undefined, 2))
process.exitCode = report.faults.length > 0 ? 1 : 0
