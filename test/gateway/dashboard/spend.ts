import { expect } from "vitest"
import { it, signedIn } from "../../support/browser.ts"
import { clientOf, emptyGateway } from "../../support/gateway.ts"
import { gate } from "../../support/shield.ts"
import { spend } from "../../support/steps.ts"

it("shows no amount while spend is loading or has failed to", async () => {
  const gateway = await emptyGateway()
  await spend(gateway.open(), "a", 3)
  const failing = gate()
  const prepare = (context) => context.route("**/v1/spend?*", (route) => failing.promise.then(() => route.abort()))
  const page = await signedIn(gateway, "agents", { prepare })
  const spendParts = page.locator(".stat:has-text('Spent'), section:has(h2:text-matches('^Spend$|By model'))")
  const shown = async () => (await spendParts.allTextContents()).join()
  await page.sees("Loading…")
  expect(await shown()).not.toMatch(/\$|Nothing was spent/)
  failing.resolve()
  await page.sees("It could not be loaded")
  expect(await shown()).not.toMatch(/\$|Nothing was spent/)
  await page.context().unrouteAll()
  await page.locator(".stat").getByText("$3.00").waitFor()
})

it("charts a crashed process's hold as unconfirmed, before and after it is written", async () => {
  const gateway = await emptyGateway()
  const client = clientOf(gateway.store, gateway.apiKey)
  await client("/v1/holds", { agent: "a", maxUsd: 2, model: "gpt-4o", leaseSeconds: 60 })
  const page = await signedIn(gateway)
  await page.sees("Nothing was spent")
  await gateway.setTime(new Date(Date.now() + 120_000).toISOString())
  await page.getByRole("img", { name: "$2.00 in the last 24 hours, $2.00 of it unconfirmed" }).waitFor()
  await client("/v1/usage", { entries: [{ agent: "a", usage: { usd: 1 } }] })
  await page.getByRole("img", { name: "$3.00 in the last 24 hours, $2.00 of it unconfirmed" }).waitFor()
})
