import { execFile } from "node:child_process"
import { readFileSync } from "node:fs"
import { resolve } from "node:path"

export const manifest = JSON.parse(readFileSync("package.json", "utf8"))
export const command = resolve(manifest.bin.breakwater)

/** Runs the built command, as an operator does. */
export const run = (args, env = {}, { input = "", cwd = undefined } = {}) =>
  new Promise((done) => {
    const options = { cwd, env: { XDG_STATE_HOME: process.env.XDG_STATE_HOME, ...env }, maxBuffer: Infinity }
    const { stdin } = execFile(process.execPath, [command, ...args], options, (error, stdout, stderr) =>
      done({ code: error?.code ?? 0, stdout, stderr })
    )
    stdin.on("error", () => {}).end(input)
  })
