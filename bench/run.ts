/** How long `breakwater run` takes to start its child, with a cap in SQLite. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { middleRound } from "./pace.ts"

const command = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url))

export const measureRun = async () => {
  const folder = mkdtempSync(join(tmpdir(), "breakwater-bench-"))
  const millisToOutput = (args) => async () => {
    const started = performance.now()
    const child = spawn(process.execPath, args, {
      cwd: folder,
      env: { HOME: folder },
      stdio: ["ignore", "pipe", "ignore"]
    })
    const closed = once(child, "close")
    await once(child.stdout, "data")
    const millis = performance.now() - started
    await closed
    return millis
  }
  const guarded = millisToOutput([command, "run", "--usd", "1", "--", "/bin/echo"])
  const millis = await middleRound(guarded, millisToOutput(["-e", "console.log()"]))
  rmSync(folder, { recursive: true })
  return [{ measure: "run, until its child starts", unit: "ms", ...millis, baseline: "node -e 0", target: "< 500 ms" }]
}
