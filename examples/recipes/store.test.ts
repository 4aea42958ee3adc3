/** Tests for a Store of your own. Import your layer in place of the example's, and run `node --test` on this file. */
import assert from "node:assert/strict"
import { test } from "node:test"
import { createShield } from "breakwater/promise"
import { storeContract } from "breakwater/testing"
import { layerMapStore } from "../services/store.ts"

for (const { name, run } of storeContract(layerMapStore)) test(name, run)

test("a budget holds in a burst", async (context) => {
  const shield = createShield({ layer: layerMapStore })
  context.after(shield.close)
  await shield.register("writer", { usd: 1 })

  const work = () => shield.session({ agent: "writer" }, (session) => session.step(() => "done", { maxUsd: 0.25 }))
  const results = await Promise.allSettled(Array.from({ length: 20 }, work))

  assert.equal(results.filter(({ status }) => status === "fulfilled").length, 4)
  assert.equal((await shield.statusOf("writer")).spentUsd, 1)
})
