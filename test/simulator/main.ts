/** Runs seed after seed until it has made enough steps, or a promise is broken. */
import { parseArgs } from "node:util"
import { realMillis, takeOver } from "./machine.ts"
import { mutate, mutations } from "./mutations.ts"
import { takeOverHttp } from "./wire.ts"

const { values } = parseArgs({
  options: {
    seed: { type: "string" },
    steps: { type: "string", default: "1" },
    mutation: { type: "string" },
    steer: { type: "boolean" }
  }
})
const firstSeed = Number(values.seed ?? Math.floor(Math.random() * 1e9))

if (values.mutation) mutate(values.mutation)
const { simulate } = await import("./world.ts")
takeOver()
takeOverHttp()

const fixed = values.steer ? mutations[values.mutation].showsIn : undefined
const began = realMillis()
const report = { firstSeed, seeds: 0, steps: 0, places: {}, endings: {}, lastDigest: "", faults: [] }
while (report.steps < Number(values.steps) && report.faults.length === 0) {
  const { place, steps, endings, digest, faults } = await simulate(firstSeed + report.seeds++, fixed)
  Object.assign(report, { steps: report.steps + steps, lastDigest: digest, faults: faults.slice(0, 5) })
  report.places[place] = (report.places[place] ?? 0) + steps
  for (const [ending, count] of endings) report.endings[ending] = (report.endings[ending] ?? 0) + count
}

const mutation = values.mutation ? ` --mutation ${values.mutation}${values.steer ? " --steer" : ""}` : ""
const replay =
  report.faults.length > 0 ? `npm run simulate -- --seed ${firstSeed + report.seeds - 1}${mutation}` : undefined
console.log(JSON.stringify({ ...report, seconds: Math.round((realMillis() - began) / 1000), replay }, undefined, 2))
process.exitCode = replay ? 1 : 0
