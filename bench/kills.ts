/** How long after another process has committed a kill the signal of a step in flight aborts. */
import { execFile } from "node:child_process"
import { once } from "node:events"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { createShield } from "breakwater/promise"

const KILLS = 30
const ALLOWED_MILLIS = 250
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
  const measure = `${name}: a kill, at worst of ${KILLS}`
  return {
    measure,
    unit: "ms",
    ours: Math.max(...delays),
    theirs: ALLOWED_MILLIS,
    baseline: "the time allowed",
    target: "≤ 1"
  }
}
