/** Runs the built command. */
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

export const COMMAND = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url))

/** Gives what it prints. */
export const breakwater = (store, ...args) =>
  String(execFileSync(process.execPath, [COMMAND, ...args, "--store", store])).trim()

/** Starts Node with a program that prints the address which it listens at. */
export const start = async (...args) => {
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] })
  const [printed] = await once(child.stdout, "data")
  return {
    pid: child.pid,
    url: /http:\/\/127\.0\.0\.1:\d+/.exec(printed)[0],
    [Symbol.asyncDispose]: () => (child.kill(), once(child, "close"))
  }
}

export const serve = (store, ...flags) => start(COMMAND, "serve", "--port", "0", "--store", store, ...flags)

/** It is also the state folder of the commands that run meanwhile, so that they leave the user's own alone. */
export const temporaryFolder = () => {
  const path = (process.env.XDG_STATE_HOME = mkdtempSync(join(tmpdir(), "breakwater-bench-")))
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true }) }
}
