/** The services in examples/, which are written against the public names alone. */
import { globSync, readFileSync } from "node:fs"
import { createShield, stopOf } from "breakwater/promise"
import {
  budgetContract,
  circuitContract,
  clockContract,
  detectorContract,
  storeContract,
  telemetryContract
} from "breakwater/testing"
import OpenAI from "openai"
import { describe, expect, it, onTestFinished } from "vitest"
import { layerJournalBudget } from "../examples/budget/budget.ts"
import { layerSimpleCircuit } from "../examples/services/circuit.ts"
import { layerFastClock } from "../examples/services/clock.ts"
import { layerCallLimit } from "../examples/services/detector.ts"
import { layerMapStore } from "../examples/services/store.ts"
import { layerEventCounts } from "../examples/services/telemetry.ts"
import { itPasses } from "./support/contracts.ts"
import { tally } from "./support/kernel.ts"
import { startProvider } from "./support/provider.ts"

describe("the journal Budget", () => itPasses(budgetContract(layerJournalBudget)))
describe("the simple Circuit", () => itPasses(circuitContract(layerSimpleCircuit)))
describe("the fast Clock", () => itPasses(clockContract(layerFastClock(60))))
describe("the call limit", () => itPasses(detectorContract(layerCallLimit(5), { loop: { tool: "search" } })))
describe("the map Store", () => itPasses(storeContract(layerMapStore)))
describe("the event counts", () => itPasses(telemetryContract(layerEventCounts(new Map()))))

it("they import nothing from inside the package", () => {
  const files = globSync("examples/{budget,services}/*.ts").filter((file) => !file.endsWith(".test.ts"))
  const imports = files.flatMap((file) => readFileSync(file, "utf8").match(/(?<=from ")[^"]+/g))
  expect(new Set(imports)).toEqual(new Set(["breakwater", "effect", "./journal.ts"]))
})

const shieldOnJournal = () => {
  const shield = createShield({ store: "memory", layer: layerJournalBudget({ writer: { nanoUsd: 1e9 } }) })
  onTestFinished(shield.close)
  return shield
}

it.each([{ limits: { usd: 1 } }, { agent: "writer" }])(
  "the journal keeps the README's burst under %j",
  async (options) => {
    await using provider = await startProvider()
    await shieldOnJournal().session(options, async (session) => {
      const openai = new OpenAI({ baseURL: provider.url, apiKey: "test", fetch: session.fetch })
      const ask = () => openai.responses.create({ model: "gpt-4o", input: "Write an essay.", max_output_tokens: 5000 })
      const results = await Promise.allSettled(Array.from({ length: 200 }, ask))

      const ends = results.map(({ reason }) => (reason ? stopOf(reason).reason._tag : "ok"))
      expect(tally(ends)).toEqual({ ok: 19, BudgetExceeded: 181 })
      expect(provider.billedUsd()).toBeCloseTo(0.95, 2)
      expect((await session.summary()).spentUsd).toBe(provider.billedUsd())
    })
  }
)

it("a kill stops an agent on the journal, which keeps its worst case", async () => {
  const shield = shieldOnJournal()
  const run = (work, maxUsd) =>
    shield.session({ agent: "writer" }, (session) => session.step(work, { maxUsd })).catch(stopOf)
  const untilKilled = () => shield.kill("writer", "rambling").then(() => new Promise(() => {}))

  expect(await run(untilKilled, 0.75)).toMatchObject({
    _tag: "StepInterrupted",
    reason: { _tag: "Killed" },
    chargedUsd: 0.75
  })
  expect(await run(expect.unreachable, 0.1)).toMatchObject({ _tag: "StepBlocked", reason: { _tag: "Killed" } })
  await shield.revive("writer")
  expect(await run(expect.unreachable, 0.5)).toMatchObject({ reason: { _tag: "BudgetExceeded", spent: 0.75 } })
  expect(await run(() => "done", 0.25)).toBe("done")
})
