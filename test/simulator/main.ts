/** Runs seed after seed until it has made enough steps, or a promise is broken. */
import { enableCompileCache } from "node:module"
import { parseArgs } from "node:util"
import { mutate, mutations } from "./mutations.ts"
import { makeReport } from "./report.ts"

const { values } = parseArgs({
  options: {
    seed: { type: "string" },
    steps: { type: "string", default: "1" },
    store: { type: "string" },
    small: { type: "boolean" },
    mutation: { type: "string" },
    steer: { type: "boolean" },
    "keep-going": { type: "boolean" }
  }
})
const { store, small, mutation, steer } = values
const firstSeed = Number(values.seed ?? Math.floor(Math.random() * 1e9))

// The kernel is loaded only after this.
enableCompileCache()
if (mutation) mutate(mutation)
const { realMillis, takeOver } = await import("./machine.ts")
const { takeOverHttp } = await import("./network.ts")
const { simulate, stores } = await import("./world.ts")
if (store && !stores.includes(store)) throw new Error(`--store must be one of: ${stores.join(", ")}.`)
takeOverHttp()
takeOver()

const fixed = {
  ...(small && { steps: 200, maxWorkers: 4 }),
  ...(steer && mutations[mutation].showsIn),
  ...(store && { store })
}
const { report, add } = makeReport(firstSeed, realMillis)
const stepsSoFar = () => (store ? (report.stores[store]?.steps ?? 0) : report.steps)
for (let seed = firstSeed; stepsSoFar() < Number(values.steps); seed++) {
  add(seed, await simulate(seed, fixed))
  if (report.faults.length > 0 && !values["keep-going"]) break
}

const flags = Object.entries({ store, small, mutation, steer })
  .filter(([, value]) => value)
  .map(([name, value]) => (value === true ? `--${name}` : `--${name} ${value}`))
const [fault] = report.faults
const replay = fault && ["npm run simulate -- --seed", fault.seed, ...flags].join(" ")
console.info(JSON.stringify({ ...report, replay }, undefined, 2))
process.exitCode = fault ? 1 : 0
