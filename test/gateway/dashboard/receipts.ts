import { expect, it } from "vitest"
import { signedIn } from "../../support/browser.ts"
import { clientOf, emptyGateway } from "../../support/gateway.ts"
import { outcome } from "../../support/shield.ts"
import { costing, spend } from "../../support/steps.ts"

it("verifies each receipt of a chain, and shows no green banner over one that was changed", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  await spend(shield, "a", 1, 0.25)
  const [decision] = await shield.receipts({ type: "decision" })
  const page = await signedIn(gateway, `receipt?index=${decision.index}`)
  const marks = () => page.locator(".rows tbody td:last-child").allTextContents()
  await page.sees("Verified in this browser")
  expect(await marks()).toEqual(["verified", "verified"])

  await gateway.query(`UPDATE breakwater_receipts SET leaf = replace(leaf, '"costUsd":0.25', '"costUsd":0.01')`)
  await page.reload()
  await page.sees("Its chain is not verified")
  expect([await marks(), await page.locator(".banner.good").count()]).toEqual([["verified", "not verified"], 0])
})

it("filters by date in the reader's zone, and keeps the filters through Back and reload", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  const kills = {
    early: "2027-03-01T14:59:59Z",
    first: "2027-03-01T15:00:00Z",
    last: "2027-03-02T14:59:59Z",
    late: "2027-03-02T15:00:00Z"
  }
  for (const [agent, at] of Object.entries(kills)) await gateway.setTime(at).then(() => shield.kill(agent))
  const page = await signedIn(gateway, "receipts", { timezoneId: "Asia/Tokyo", locale: "en-US" })
  const agents = () => page.locator(".rows tbody .name").allTextContents()
  await page.getByLabel("From").fill("2027-03-02")
  await page.getByLabel("To", { exact: true }).fill("2027-03-02")
  await expect.poll(agents).toEqual(["last", "first"])
  await page.sees("Mar 2, 2027, 23:59:59 GMT+9")

  await page.getByLabel("Agent's name").pressSequentially("first")
  await page.reload()
  await expect.poll(agents).toEqual(["first"])
  await page.goBack()
  await expect.poll(agents).toEqual(["last", "first"])
  const boxes = () => page.locator("main input").evaluateAll((inputs) => inputs.map(({ value }) => value))
  expect(await boxes()).toEqual(["", "", "2027-03-02", "2027-03-02"])
  await page.follow("Receipts")
  await expect.poll(boxes).toEqual(["", "", "", ""])
})

it("leads from a stop to its session's steps and costs, and to no other session's", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  await shield.register("a", { usd: 2 })
  await outcome(
    shield.session({ agent: "a" }, async ({ step }) => {
      await step(() => {}, costing(1, 0.25, { name: "plan" }))
      await clientOf(gateway.store, gateway.apiKey)("/v1/usage", { entries: [{ agent: "a", usage: { usd: 0.5 } }] })
      await step(() => {}, costing(1, 0.5, { name: "draft", model: "gpt-4o" }))
      await step(() => {}, costing(1, 1, { name: "polish" }))
    })
  )
  const page = await signedIn(gateway)
  await page.follow(/Its budget had too little left/)
  await expect
    .poll(() => page.locator(".timeline tbody tr").allTextContents())
    .toEqual([
      expect.stringMatching(/completedplan\$0.25\$0.25$/),
      expect.stringMatching(/completeddraft · gpt-4o\$0.50\$0.75$/),
      expect.stringMatching(/blockpolishIts budget had too little left–\$0.75$/)
    ])
  await page.follow("Verify the receipt")
  await page.sees("Verified in this browser")
})
