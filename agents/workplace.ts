/** An empty home and project folder, in which `breakwater` runs a real client against a scripted provider. */
import { execFile } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs"
import { homedir, networkInterfaces } from "node:os"
import { dirname, join, resolve } from "node:path"
import { command } from "../test/support/command.ts"

if (Object.keys(networkInterfaces()).some((name) => name !== "lo"))
  throw new Error("Start these tests with `npm run agents`, which cuts the agents off from the network.")

/** The default models of Claude Code and Codex are newer than the price list. */
const prices = { "claude-opus-5-6": { like: "claude-opus-5-5" }, "gpt-6.3-astra": { like: "gpt-6-astra" } }

export const workplaceFor = (provider, variables = {}) => {
  const home = mkdtempSync(join(homedir(), "home-"))
  const cwd = join(home, "project")
  const write = (path, content) => {
    const file = resolve(cwd, path.replace(/^~/, home))
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content))
    return file
  }
  const env = {
    HOME: home,
    PATH: [resolve("agents/node_modules/.bin"), resolve("agents/.python/bin"), process.env.PATH].join(":"),
    BREAKWATER_PRICES: write("~/prices.json", prices),
    ANTHROPIC_BASE_URL: provider.url,
    OPENAI_BASE_URL: `${provider.url}/v1`,
    GOOGLE_GEMINI_BASE_URL: provider.url,
    ANTHROPIC_API_KEY: "dummy",
    OPENAI_API_KEY: "dummy",
    CODEX_API_KEY: "dummy",
    GEMINI_API_KEY: "dummy",
    ...variables
  }
  mkdirSync(cwd)

  const breakwater = (...args) =>
    new Promise((done) => {
      const { stdin } = execFile(process.execPath, [command, ...args], { cwd, env }, (error, stdout, stderr) =>
        done({ code: error?.code ?? 0, stdout, output: stdout + stderr })
      )
      stdin.end()
    })

  return {
    env,
    write,
    breakwater,
    has: (path) => existsSync(join(cwd, path)),
    run: async (flags, program) => {
      const reportFile = join(home, "report.json")
      const ended = await breakwater("run", "--report", reportFile, ...flags, "--", ...program)
      const report = existsSync(reportFile) && readFileSync(reportFile, "utf8")
      return { ...ended, report: report && JSON.parse(report) }
    }
  }
}
