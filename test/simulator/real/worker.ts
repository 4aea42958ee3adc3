/** One real process. It does the simulator's work until it is told to stop, or is killed. */
import { enableCompileCache } from "node:module"
import { mutate } from "../mutations.ts"

const { number, mutation, ...round } = JSON.parse(process.argv[2])
enableCompileCache()
if (mutation) mutate(mutation)
const { Effect } = await import("effect")
const { Fleet } = await import("../../../src/index.ts")
const { work } = await import("../agents.ts")
const { persistently } = await import("../mishaps.ts")
const { joinWorld } = await import("./process.ts")

const { world, layer } = joinWorld(round, number)
let [names, isOver] = [0, false]
Object.assign(world, { newName: (noun) => `${noun} ${number}.${names++}`, isOver: () => isOver })

const life = Effect.gen(function* () {
  yield* work(world, { name: `process ${number}`, link: { hasCrashed: false } })
  while (world.callsInFlight.size > 0) yield* Effect.sleep(100)
  yield* persistently(Fleet.status)
})

process.on("message", () => (isOver = true)).on("disconnect", () => process.exit())
process.send("ready")
await Effect.runPromise(Effect.provide(life, layer))
process.disconnect()
