/** The built package, bundled as ESM with no banner, and served by each runtime. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { build } from "esbuild"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { policyFile } from "../test/support/firewall.ts"
import { keyOn, startCommand } from "../test/support/gateway.ts"
import { startProvider } from "../test/support/provider.ts"
import { freePort } from "../test/support/server.ts"
import { emptySqlite, temporaryFolder } from "../test/support/stores.ts"

const bin = (name) => resolve("runtimes/node_modules/.bin", name)

const onNode = (port) => `
  import { createServer } from "node:http"
  import app from "./app.js"
  createServer(async ({ url }, out) => out.end(await (await app.fetch({ url: "http://app" + url })).text()))
    .listen(${port}, "127.0.0.1")`

const onWorkerd = (port) => `
  using Workerd = import "/workerd/workerd.capnp";
  const config :Workerd.Config = (
    services = [
      (name = "app", worker = (
        modules = [(name = "app.js", esModule = embed "app.js")],
        compatibilityDate = "2026-09-01"
      )),
      (name = "internet", network = (allow = ["local"]))
    ],
    sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "app")]
  );`

/** Each gives its command, and the file that the command names. */
const runtimes = {
  Node: (port) => [[process.execPath, "main.mjs"], onNode(port)],
  Bun: (port) => [
    [bin("bun"), "main.mjs"],
    `import app from "./app.js"; Bun.serve({ ...app, port: ${port}, hostname: "127.0.0.1" })`
  ],
  Deno: (port) => [
    [bin("deno"), "run", "--quiet", "-A", "main.mjs"],
    `import app from "./app.js"; Deno.serve({ port: ${port}, hostname: "127.0.0.1", onListen() {} }, app.fetch)`
  ],
  workerd: (port) => [[bin("workerd"), "serve", "main.capnp"], onWorkerd(port)]
}

const start = async (runtime) => {
  const [folder, port] = [temporaryFolder(), await freePort()]
  const [[program, ...args], main] = runtimes[runtime](port)
  const outfile = join(folder, "app.js")
  await build({
    entryPoints: ["runtimes/app.js"],
    alias: { "breakwater/promise": resolve("dist/promise.js") },
    outfile,
    bundle: true,
    platform: "node",
    format: "esm"
  })
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }')
  writeFileSync(join(folder, args.at(-1)), main)
  const env = { PATH: process.env.PATH, HOME: folder, DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" }
  const child = spawn(program, args, { cwd: folder, env, stdio: ["ignore", "ignore", "inherit"] })
  const exited = once(child, "exit")
  onTestFinished(() => (child.kill("SIGKILL"), exited))
  const url = `http://127.0.0.1:${port}`
  await vi.waitFor(() => fetch(url), { timeout: 30_000, interval: 100 })
  return async (query) =>
    (await fetch(`${url}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(20_000) })).json()
}

const stores = {
  memory: async () => ({ settings: { store: "memory" } }),
  "a gateway": async () => {
    const { store, open } = await emptySqlite()
    const apiKey = await keyOn(store, "admin")
    const { url } = await startCommand(["serve", "--store", store, "--port", "0"])
    return { settings: { store: url, apiKey }, operator: open() }
  }
}

describe.each(Object.keys(runtimes))("on %s", (runtime) => {
  describe.each(Object.entries(stores))("with %s", (_name, openStore) => {
    it.each(["request", "module"])(
      "a shield for each %s serves one request after another, and several at once",
      async (lifetime) => {
        await using provider = await startProvider({ outputTokens: () => 100 })
        const [ask, { settings, operator }] = [await start(runtime), await openStore()]
        const does = (work, more) =>
          ask({
            ...settings,
            lifetime,
            agent: "web",
            does: work,
            provider: provider.url,
            ...more
          })
        const expected = {
          steps: ["ok", "ok", "ok", "BudgetExceeded"],
          tools: ["ran", "deny", "deny"],
          model: expect.closeTo(0.001, 3),
          status: "alive",
          nested: "ran"
        }
        const works = [...Object.keys(expected), ...Object.keys(expected)]
        for (const work of works) expect(await does(work)).toEqual(expected[work])
        expect(await Promise.all(works.map((work) => does(work)))).toEqual(works.map((work) => expected[work]))
        expect(await does("hang", { duration: "50 millis" })).toBe("DurationLimitExceeded")
        if (!operator) return

        const hanging = does("hang")
        await vi.waitFor(async () => expect((await operator.statusOf("web")).running).toBe(1), 10_000)
        await operator.kill("web")
        expect(await hanging).toBe("Killed")
        expect((await operator.statusOf("web")).spentUsd).toBeCloseTo(4 * 0.9 + provider.billedUsd(), 8)
      }
    )
  })
})

it("a bundle reads a policy file", async () => {
  const ask = await start("Node")
  const file = policyFile("rules: [{ id: none, tool: refund, outcome: ask }]")
  expect(await ask({ does: "tools", lifetime: "request", store: "memory", policyFile: file })).toEqual([
    "ran",
    "deny",
    "ask"
  ])
})
