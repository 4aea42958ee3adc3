import { readFileSync } from "node:fs"
import { expect, it } from "vitest"
import { downloaded, signedIn } from "../../support/browser.ts"
import { run } from "../../support/command.ts"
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
  await page.getByRole("img", { name: "$2.00 since this page opened, $2.00 of it unconfirmed" }).waitFor()
  await page.reload()
  await page.getByRole("img", { name: "$2.00 in the last 24 hours, $2.00 of it unconfirmed" }).waitFor()
  await client("/v1/usage", { entries: [{ agent: "a", usage: { usd: 1 } }] })
  await page.getByRole("img", { name: "$3.00 in the last 24 hours, $2.00 of it unconfirmed" }).waitFor()
})

it("reports a period in a named zone by agent, account and model, and gives the command's CSV", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  for (const [at, agent, usd, model] of [
    ["2027-02-28T14:00:00Z", "writer", 100, "gpt-4o"],
    ["2027-02-28T16:00:00Z", "writer", 1, "gpt-4o"],
    ["2027-03-05T12:00:00Z", '=cmd|"x",y', 2, "o3"]
  ]) {
    await gateway.setTime(at)
    await spend(shield, { agent, accounts: ["team"] }, usd, usd, { model })
  }
  const page = await signedIn(gateway, "spend")
  const rows = () =>
    page
      .locator(".rows tbody tr")
      .evaluateAll((all) => all.map(({ cells }) => `${cells[0].innerText} ${cells[1].innerText}`))
  await expect.poll(rows).toEqual(['=cmd|"x",y $2.00'])
  await page.getByLabel("Time zone").fill("Asia/Tokyo")
  await expect.poll(rows).toEqual(['=cmd|"x",y $2.00', "writer $1.00"])
  await page.getByRole("img", { name: "Spend on each day from 2027-03-01 to 2027-03-05, Asia/Tokyo" }).waitFor()
  await page.getByLabel("Grouping").selectOption("By account")
  await expect.poll(rows).toEqual(["team $3.00", '=cmd|"x",y $2.00', "writer $1.00"])
  expect(await page.locator(".stat dd").first().textContent()).toBe("$3.00")

  const csv = readFileSync(await downloaded(page, "Download CSV"), "utf8")
  const flags = "--by account --since 2027-03-01 --until 2027-03-05 --time-zone Asia/Tokyo --csv".split(" ")
  expect(csv).toBe((await run(["report", "--store", gateway.behind, ...flags])).stdout)
  expect(csv).toContain(`"'=cmd|""x"",y",2,`)

  await page.getByLabel("Grouping").selectOption("By model")
  await page.press("Last month")
  await page.getByLabel("Agent or account").fill("team")
  await expect.poll(rows).toEqual(["gpt-4o $100.00"])
  await page.getByLabel("Time zone").fill("Nowhere")
  await page.sees("IANA time zone")
  expect(await rows()).toEqual([])
})
