// Run by check-package.sh, in a project that has only the installed package.
import assert from "node:assert/strict"
import { Breakwater, Guard } from "breakwater"
import { layerGuardedClient } from "breakwater/http"
import { createShield, stopOf } from "breakwater/promise"
import { layerFixedPrices } from "breakwater/testing"
import { Effect, Layer } from "effect"

const spent = await Guard.step(Effect.void, {
  model: "test-model",
  maxInputTokens: 1_000_000,
  maxOutputTokens: 0
}).pipe(
  Effect.andThen(Guard.summary),
  Guard.session({ limits: { usd: 1 } }),
  Effect.provide([Breakwater.layerMemory, layerFixedPrices()]),
  Effect.runPromise
)
assert.equal(spent.spentUsd, 1)

const reply = { usage: { prompt_tokens: 1000, completion_tokens: 0 } }
const shield = createShield({ fetch: async () => Response.json(reply) })
const worst = { model: "gpt-4o", maxInputTokens: 1_000_000, maxOutputTokens: 0 }
const stop = await shield
  .session({ limits: { usd: 0.01 } }, (session) => session.step(assert.fail, worst))
  .catch(stopOf)
assert.equal(stop.reason._tag, "BudgetExceeded")

const charged = await shield.session({ limits: { usd: 1 } }, async (session) => {
  await session.fetch("http://127.0.0.1/v1/chat/completions", { method: "POST", body: '{ "model": "gpt-4o" }' })
  return session.summary()
})
assert.equal(charged.spentUsd, 0.0025)
assert.equal((await shield.check("bash", { command: "git reset --hard" })).outcome, "ask")
assert.ok(Layer.isLayer(layerGuardedClient))
await shield.close()

console.log(`The installed package works on Node ${process.versions.node}.`)
