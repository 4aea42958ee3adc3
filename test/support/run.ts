import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { createInterface } from "node:readline"
import { command, run } from "./command.ts"

const script = `#!/bin/sh\nexec "${process.execPath}" --no-warnings "${resolve("test/fixtures/runChild.ts")}" "$@"\n`

/** An empty home with a store of its own, and stand-ins for the coding agents that do as the test tells them. */
export const makeHome = (variables = {}) => {
  const home = mkdtempSync(join(process.env.XDG_STATE_HOME, "home-"))
  const env = { HOME: home, XDG_STATE_HOME: home, TMPDIR: home, PATH: `${home}/bin:/usr/bin:/bin`, ...variables }
  const write = (path, content, mode = 0o644) => {
    mkdirSync(dirname(join(home, path)), { recursive: true })
    writeFileSync(join(home, path), typeof content === "string" ? content : JSON.stringify(content), { mode })
    return join(home, path)
  }
  for (const name of ["agent", "claude", "codex", "gemini", "opencode"]) write(`bin/${name}`, script, 0o755)

  const start = (flags, program = ["agent"], more = {}) => {
    const reportFile = join(home, "report.json")
    const args = [command, "run", "--report", reportFile, ...flags, "--", ...program]
    const running = spawn(process.execPath, args, { env: { ...env, ...more }, cwd: home })
    const answers = createInterface(running.stdout)[Symbol.asyncIterator]()
    const closed = once(running, "close")
    let stderr = ""
    running.stderr.on("data", (chunk) => (stderr += chunk))
    running.stdin.on("error", () => {})
    const ended = async () => {
      const [code] = await closed
      return { code, stderr, report: JSON.parse(readFileSync(reportFile, "utf8") || "null") }
    }
    return {
      process: running,
      stderr: () => stderr,
      /** Has the child evaluate an expression. */
      ask: async (code) => {
        running.stdin.write(`${code}\n`)
        const { value, done } = await answers.next()
        if (done) throw new Error(`The child has ended. ${stderr}`)
        return JSON.parse(value)
      },
      ended,
      finish: () => (running.stdin.end(), ended()),
      [Symbol.dispose]: () => running.stdin.end()
    }
  }

  const serve = async () => {
    const gateway = spawn(process.execPath, [command, "serve", "--port", "0"], { env })
    const [line] = await once(createInterface(gateway.stdout), "line")
    return { url: /http:\S+/.exec(line)[0], [Symbol.dispose]: () => gateway.kill() }
  }

  return { home, write, start, serve, breakwater: (...args) => run(args, env, { cwd: home }) }
}
