import { execFile } from "node:child_process"
import { resolve } from "node:path"
import { promisify } from "node:util"
import { expect, it } from "vitest"
import { startCommand } from "../test/support/gateway.ts"
import { startProvider } from "./provider.ts"
import { workplaceFor } from "./workplace.ts"

it.concurrent.each([
  ["openai", "gpt-4o", 1],
  ["anthropic", "claude-sonnet-4-6", 1],
  ["litellm", "openai/gpt-4o", 1],
  ["litellm", "anthropic/claude-sonnet-4-6", 1],
  ["litellm", "gemini/gemini-2.5-flash", 0.25]
])("Python's %s holds a cap in a burst on %s", async (client, model, cap) => {
  await using provider = await startProvider(() => ({ outputTokens: 4000, pauseMillis: 200 }))
  const place = workplaceFor(provider, { LITELLM_LOCAL_MODEL_COST_MAP: "True" })
  const burst = ["python", resolve("agents/burst.py"), client, model]
  const { code, stdout, output, report } = await place.run(["--usd", String(cap)], burst)

  expect(code, output).toBe(0)
  expect(new Set(stdout.trim().split("\n"))).toEqual(new Set(["served", "stopped"]))
  expect(provider.billedUsd()).toBeLessThanOrEqual(cap)
  expect(provider.billedUsd()).toBeGreaterThan(0.8 * cap)
  expect(provider.mostInFlight()).toBeGreaterThan(1)
  expect(report.spentUsd).toBeCloseTo(provider.billedUsd(), 8)
})

it("the Python recipe runs its tool through a gateway, and stops when its budget is gone", async () => {
  const count = { name: "run_sql", args: { query: "SELECT count(*) FROM orders WHERE state = 'open'" } }
  await using provider = await startProvider(({ results }) =>
    results.length === 0 ? { calls: [count] } : { text: `The tool said ${JSON.parse(results[0]).content}.` }
  )
  const { env, breakwater } = workplaceFor(provider, {
    BREAKWATER_STORE: resolve(process.env.XDG_STATE_HOME, "fleet.db")
  })
  await breakwater("budget", "set", "researcher", "--usd", "1", "--per", "day")
  const key = (await breakwater("keys", "create", "--role", "agent", "--agent", "researcher")).stdout.trim()
  const { url } = await startCommand(["serve", "--port", "0", "--proxy", "openai"], env)
  const ask = () =>
    promisify(execFile)("python", [resolve("examples/recipes/agent.py"), "How many orders are open?"], {
      env: { PATH: env.PATH, OPENAI_BASE_URL: `${url}/proxy/openai/v1`, OPENAI_API_KEY: key }
    })

  expect((await ask()).stdout).toBe("The tool said [[2]].\n")
  const [status] = JSON.parse((await breakwater("status", "--json")).stdout)
  expect(status.spentUsd).toBeCloseTo(provider.billedUsd(), 8)

  await breakwater("budget", "set", "researcher", "--usd", "0")
  await expect(ask()).rejects.toMatchObject({ code: 1, stderr: expect.stringMatching(/^BudgetExceeded: /) })
  expect(provider.calls).toHaveLength(2)
})
