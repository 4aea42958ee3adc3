import { expect, it } from "vitest"
import { signedIn } from "../../support/browser.ts"
import { clientOf, emptyGateway } from "../../support/gateway.ts"
import { begin, spend } from "../../support/steps.ts"

it("kills all, says so on every page and in each row, and lifts it", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  await shield.register("idle")
  const running = await begin(shield, "stubborn", 1)
  const page = await signedIn(gateway)
  await page.press("Kill all")
  await page.getByLabel("Reason").fill("incident 7")
  await page.press("Kill all agents")
  await page.getByRole("row", { name: /idle killed stop confirmed/ }).waitFor()
  await page.getByRole("row", { name: /stubborn killed still running/ }).waitFor()
  await page.sees("1 is still running")
  await running.finish()
  await page.getByRole("row", { name: /stubborn killed stop confirmed/ }).waitFor()
  expect(await spend(shield, "newcomer", 1)).toContain("Killed")

  for (const name of ["Approvals", "Spend", "Receipts"]) {
    await page.follow(name)
    await page.getByRole("heading", { name, exact: true }).waitFor()
    expect(await page.getByText(/All agents were killed.*incident 7/).isVisible()).toBe(true)
  }
  await page.press("Lift")
  await page.press("Lift it")
  await page.getByText("All agents were killed").waitFor({ state: "detached" })
  expect(await shield.isAlive("idle")).toBe(true)
})

it("ranks by the rate now and not by the total, and says when each budget runs out", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  await gateway.setTime("2027-03-01T09:00:00Z")
  await spend(shield, "earlier", 500)
  await gateway.setTime("2027-03-01T10:00:00Z")
  await shield.register("runaway", { usd: 22, per: "day" })
  await spend(shield, "runaway", 2)
  await spend(shield, "slow", 0.1)
  const page = await signedIn(gateway)
  await expect
    .poll(() => page.locator(".ranking li").allTextContents())
    .toEqual(["runawayruns out in 10 min.$120.00 / h", "slowno limit$6.00 / h"])
  await page.getByRole("row", { name: /runaway.*\$120\.00 \/ h runs out in 10 min/ }).waitFor()
  await page.getByLabel("Order").selectOption("Fastest now")
  await expect.poll(() => page.locator(".rows tbody th").allTextContents()).toEqual(["runaway", "slow"])
})

it("pages, sorts and searches on the gateway, shows long names whole, and offers an approver no kill", async () => {
  const gateway = await emptyGateway()
  const nameOf = (n) => `agent-${String(n).padStart(3, "0")}-${"long".repeat(40)}`
  await clientOf(gateway.store, gateway.apiKey)("/v1/usage", {
    entries: Array.from({ length: 300 }, (_, n) => ({ agent: nameOf(n), usage: { usd: n } }))
  })
  const page = await signedIn({ ...gateway, apiKey: await gateway.keyFor("approver") })
  const firstName = () => page.locator(".rows tbody th").first().textContent()
  await page.sees("50 of 300")
  expect(
    await page
      .locator(".rows tbody th")
      .first()
      .evaluate((cell) => cell.scrollWidth - cell.clientWidth)
  ).toBe(0)
  await page.follow("Next page")
  await expect.poll(firstName).toBe(nameOf(50))
  await page.getByLabel("Order").selectOption("Most spent")
  await expect.poll(firstName).toBe(nameOf(299))
  await page.getByLabel("Find an agent").fill("NT-177")
  await page.reload()
  await expect.poll(() => page.locator(".rows tbody th").allTextContents()).toEqual([nameOf(177)])
  expect(await page.getByRole("button", { name: /^Kill/ }).count()).toBe(0)
})
