/** The servers that are compared, each in a process of its own with an empty home folder. */
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"

const PORTKEY_PORT = 8787

const start = async (args, env, ready = /http:\/\/127\.0\.0\.1:\d+/) => {
  const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] })
  process.on("exit", () => child.kill())
  const origin = await new Promise((resolve, reject) => {
    child.stdout.on("data", (printed) => ready.test(printed) && resolve(ready.exec(printed)[0]))
    child.on("exit", () => reject(new Error(`${args[0]} ended early.`)))
  })
  const read = (file) => readFileSync(`/proc/${child.pid}/${file}`, "utf8")
  const threads = () => readdirSync(`/proc/${child.pid}/task`)
  return {
    origin,
    pid: child.pid,
    cpuSeconds: () => threads().reduce((sum, id) => sum + Number(read(`task/${id}/schedstat`).split(" ")[0]) / 1e9, 0),
    residentMegabytes: () => Number(/VmRSS:\s*(\d+)/.exec(read("status"))[1]) / 1024,
    [Symbol.asyncDispose]: () => (child.kill(), once(child, "close"))
  }
}

export const startProvider = async () => ({
  ...(await start(["bench/provider.ts"], {})),
  path: "/v1/chat/completions",
  headers: {}
})

/** With a dollar budget and signed receipts in SQLite. */
export const startBreakwater = async (home, provider, flags = [], main = "dist/cli/main.js") => {
  const env = { HOME: home, OPENAI_API_KEY: "dummy" }
  const command = (...args) => [main, ...args, "--store", join(home, "proxy.db")]
  const run = (...args) => execFileSync(process.execPath, command(...args), { env, stdio: "pipe", encoding: "utf8" })
  run("budget", "set", "bot", "--usd", "1000000")
  const key = run("keys", "create", "--role", "agent", "--agent", "bot").trim()
  const serve = command("serve", "--port", "0", "--rate-limit", "1000000", "--proxy", `openai=${provider.origin}`)
  return {
    ...(await start([...flags, ...serve], env)),
    path: "/proxy/openai/v1/chat/completions",
    headers: { authorization: `Bearer ${key}` }
  }
}

export const startPortkey = async (home, provider, script) => ({
  ...(await start([script, `--port=${PORTKEY_PORT}`, "--headless"], { HOME: home, NODE_ENV: "production" }, /Ready/)),
  origin: `http://127.0.0.1:${PORTKEY_PORT}`,
  path: "/v1/chat/completions",
  headers: {
    authorization: "Bearer dummy",
    "x-portkey-provider": "openai",
    "x-portkey-custom-host": `${provider.origin}/v1`
  }
})
