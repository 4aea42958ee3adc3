/** The bound on a call's input, against recorded calls. It must never be too low. */
import { recordingTelemetry } from "breakwater/testing"
import { expect, it } from "vitest"
import { makeListPrices } from "../src/layers/pricing/listPrices.ts"
import { CHAT } from "../test/support/calls.ts"
import { PRICE_DATE, testShield } from "../test/support/shield.ts"
import { replyFor } from "../test/support/wire.ts"
import { readData, readLines } from "./data.ts"

/** At a dollar a million input tokens and nothing for output, a hold shows the input that was reserved. */
const meter = (models) => {
  const price = { inputPerMillion: 1, outputPerMillion: 0 }
  const prices = Object.fromEntries(models.map((model) => [model, price]))
  const { layer, events } = recordingTelemetry()
  let reply
  const { shield } = testShield({ prices, layer, fetch: async () => Response.json(reply) })
  return (path, request, usage) =>
    shield.session({ limits: { usd: 1000 }, detector: { progress: false } }, async ({ fetch }) => {
      reply = replyFor(path.split("?")[0], { id: "1", model: models[0], request, ...usage }).whole
      await fetch(`http://127.0.0.1${path}`, { method: "POST", body: JSON.stringify(request) })
      return events.findLast((event) => event._tag === "StepStarted").maxUsd * 1e6
    })
}

it("is above the real input of each call in 252 coding runs, and close to it", async () => {
  const reserve = meter(["recorded"])
  const ratios = []
  for (const [run, { calls }] of readLines("runs/usage-mini-swe.jsonl").entries()) {
    const messages = []
    for (const { growth, input, output } of calls) {
      // The runs hold sizes and no text, so each call adds a message of the recorded size.
      const overhead = JSON.stringify({ role: "user", content: "" }).length + 1
      messages.push({ role: "user", content: `${run} `.padEnd(growth - overhead, "x") })
      ratios.push((await reserve(CHAT, { model: "recorded", max_tokens: 1, messages }, { input, output })) / input)
    }
  }
  ratios.sort((a, b) => a - b)
  const [least, median] = [ratios[0], ratios[ratios.length >> 1]]
  console.log(
    `${ratios.length} calls: at least ${least.toFixed(3)} times the input, and ${median.toFixed(3)} at the median`
  )
  expect(least).toBeGreaterThanOrEqual(1)
  expect(median).toBeLessThan(1.2)
})

it.each(["claude-code", "codex", "gemini-cli", "opencode", "opencode-openai"])(
  "recognises a later request of %s as going on from its first",
  async (client) => {
    const { requests } = JSON.parse(readData(`agents/${client}.json`))
    const [first, later] = ["first", "later"].map((kind) => requests.find((request) => request.kind === kind))
    const reserve = meter([first.body.model ?? /models\/(.+):/.exec(first.path)[1]])
    const usage = { input: Math.round(JSON.stringify(first.body).length / 4), output: 50 }
    const before = await reserve(first.path, first.body, usage)
    expect(await reserve(later.path, later.body, usage)).toBeLessThan(before / 2)
  }
)

it("is never cut down to a context window below the one that models.dev lists", () => {
  const priceOf = makeListPrices()
  const tooLow = Object.values(JSON.parse(readData("hosts/model-limits.json")))
    .flatMap(Object.entries)
    .filter(([model, [window]]) => {
      const price = priceOf({ model, atMillis: Date.parse(PRICE_DATE), inputTokens: 1 })
      return price?.maxInputTokens < window
    })
  expect(tooLow).toEqual([])
})
