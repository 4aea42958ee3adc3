/** One process of a fleet. It spends until it is refused, and adds the name of each step that it is served to a file. */
import { appendFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import { createShield, stopOf } from "breakwater/promise"

const [store, billFile] = process.argv.slice(2)

const shield = createShield({ store, lease: "1 second" })

const serve = async (name) => {
  appendFileSync(billFile, `${name}\n`)
  process.send("served")
  await setTimeout(Math.random() * 60)
}

const spendAll = async (session) => {
  while (true) {
    const name = crypto.randomUUID()
    const stop = await session
      .step(() => serve(name), { name, maxUsd: 0.01, usage: () => ({ usd: 0.01 }) })
      .catch(stopOf)
    if (stop && stop.reason._tag !== "GuardUnavailable") return stop.reason._tag
  }
}

process.send("ready")
await new Promise((resolve) => process.once("message", resolve))
await shield.register("racer", { usd: 1 })
process.send(await shield.session({ agent: "racer" }, (session) => Promise.all([spendAll(session), spendAll(session)])))
await shield.close()
process.disconnect()
