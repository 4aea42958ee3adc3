import { resolve } from "node:path"
import { expect, it } from "vitest"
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
