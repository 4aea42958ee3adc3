/** How long after another process has committed a kill the signal of a step in flight aborts. */
import { execFile } from "node:child_process"
import { once } from "node:events"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { createShield } from "breakwater/promise"

const KILLS = 30
const command = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url))

export const measureKills = async (name, store) => {
  await using shield = createShield({ store })
  const delays = []
  for (let round = 0; round < KILLS; round++) {
    const agent = `victim-${round}`
    let killing, abortedAtMillis
    const awaitKill = async (signal) => {
      killing = promisify(execFile)(process.execPath, [command, "kill", agent, "--store", store])
      await once(signal, "abort")
      abortedAtMillis = Date.now()
    }
    await shield.session({ agent }, (session) => session.step(awaitKill)).catch(() => killing)
    delays.push(abortedAtMillis - Date.parse((await shield.statusOf(agent)).kill.at))
  }
  delays.sort((a, b) => a - b)
  const result = `${delays[KILLS / 2]} ms, and ${delays.at(-1)} ms at worst`
  return { measure: `${name}, a kill from another process`, result, target: "within 250 ms" }
}
