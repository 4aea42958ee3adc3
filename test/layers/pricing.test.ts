import { expect, it } from "@effect/vitest"
import { Breakwater, Guard, Pricing } from "breakwater"
import { Effect } from "effect"
import { defectOf, inSession } from "../support/kernel.ts"

const priceOf = (model, { date = "2026-12-01", inputTokens = 0, prices } = {}) =>
  Pricing.use((pricing) => pricing.priceOf({ model, atMillis: Date.parse(date), inputTokens })).pipe(
    Effect.provide(Breakwater.layerMemoryWith({ prices }))
  )

it.effect.each([
  ["gpt-4o", 2.5],
  [" GPT-4o-2024-08-06 ", 2.5],
  ["claude-sonnet-4-5-20250929", 3],
  ["claude-3-5-haiku-latest", 0.8],
  ["models/gemini-2.5-pro", 1.25],
  ["gemini-2.0-flash-001", 0.1],
  ["text-embedding-3-small", 0.02],
  ["ft:gpt-4o-mini-2024-07-18:acme::abc123", 0.3],
  ["gpt-6.2-astra-2026-11-17", 8],
  ["claude-fable-5-2", 8],
  ["openai/gpt-4o", 2.5]
])("has the list price of %s", ([model, inputPerMillion]) =>
  Effect.map(priceOf(model), (price) => expect(price).toMatchObject({ inputPerMillion }))
)

it.effect.each([
  "claude-sonnet-4-5-mega",
  "gemini-2.5-pro-ultra",
  "my-moderation-model",
  "whisper-1",
  "gemma-3",
  "constructor"
])("has no price for %s, which the table would guess at or call free", (model) =>
  Effect.map(priceOf(model), (price) => expect(price).toBeUndefined())
)

it.effect("prices by date and by the length of the context", () =>
  Effect.gen(function* () {
    expect((yield* priceOf("gpt-5.6-sol", { date: "2026-08-20" })).outputPerMillion).toBe(30)
    expect((yield* priceOf("gpt-5.6-sol", { date: "2026-08-21" })).outputPerMillion).toBe(20)
    expect((yield* priceOf("gemini-2.5-pro", { inputTokens: 200_000 })).outputPerMillion).toBe(10)
    expect((yield* priceOf("gemini-2.5-pro", { inputTokens: 200_001 })).outputPerMillion).toBe(15)
  })
)

it.effect("puts the user's prices on top, for dated names too", () =>
  Effect.gen(function* () {
    const own = { inputPerMillion: 7, outputPerMillion: 8 }
    const prices = { "gpt-4o": own, "My-Model": own }
    for (const model of ["gpt-4o-2024-08-06", "my-model"]) expect(yield* priceOf(model, { prices })).toEqual(own)
    expect((yield* priceOf("gpt-4o-mini", { prices })).inputPerMillion).toBe(0.15)
  })
)

it.effect.each([
  [{ inputPerMillion: 1 }, "prices.mine.outputPerMillion is missing"],
  [{ inputPerMillion: -1, outputPerMillion: 1 }, "prices.mine.inputPerMillion must be"],
  [{ inputPerMillion: 1, outputPerMillion: 1, cachePerMillion: 1 }, "prices.mine.cachePerMillion is not an option"]
])("refuses the price %j", ([mine, message]) =>
  Effect.map(defectOf(priceOf("mine", { prices: { mine } })), (defect) => expect(defect.message).toContain(message))
)

it.effect("reserves input at the dearest rate, and charges each kind of token at its own", () =>
  inSession({}, function* () {
    const usage = () => ({
      inputTokens: 1000,
      cacheReadTokens: 500,
      cacheWriteTokens: 200,
      cacheWriteHourTokens: 100,
      outputTokens: 10
    })
    const worst = { model: "claude-sonnet-4-5", maxInputTokens: 1000, maxOutputTokens: 100 }
    expect((yield* Guard.step(Guard.summary, { ...worst, usage })).heldUsd).toBe((1000 * 6 + 100 * 15) / 1e6)
    expect((yield* Guard.summary).spentUsd).toBe((200 * 3 + 500 * 0.3 + 200 * 3.75 + 100 * 6 + 10 * 15) / 1e6)
  })
)
