import { expect, test } from "vitest"
import { dollarsFrom, wholeNumberFrom } from "../../../src/gateway/dashboard/agents/figures.ts"
import { eventually, it, signedIn } from "../../support/browser.ts"
import { emptyGateway } from "../../support/gateway.ts"

test("reads a figure as people type it, or refuses it", () => {
  const typed = ["2,50", "2,5", "$2.50", "2.5 $", ".5", "1,234.50", "1 234", "1,000,000", "0"]
  expect(typed.map(dollarsFrom)).toEqual([2.5, 2.5, 2.5, 2.5, 0.5, 1234.5, 1234, 1e6, 0])
  expect(["50000", "50,000", "1 000 000"].map(wholeNumberFrom)).toEqual([5e4, 5e4, 1e6])
  for (const text of ["abc", "1,000", "1.000,50", "2,5,0", "-1", "1e3", "0x10", "€5", "5k", "$", "9".repeat(400)])
    expect(() => dollarsFrom(text), text).toThrow(/“|too large/)
  for (const text of ["1.000", "2,50", "1,000.5", "Infinity"]) expect(() => wholeNumberFrom(text), text).toThrow("“")
})

it("saves what was meant, or says why not", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  await shield.register("a", { usd: 10 })
  const page = await signedIn(gateway)
  await page.press("Edit the budget of a")
  await page.getByLabel("Dollars").fill("")
  await page.keyboard.type("abc\n")
  await page.sees("“abc” is not an amount")
  await page.getByLabel("Dollars").fill("2,50")
  await page.getByLabel("Time zone").fill("Mars/Olympus")
  await page.press("Save")
  await page.sees("IANA time zone")
  expect((await shield.statusOf("a")).budget.usd).toBe(10)

  await page.getByLabel("Time zone").fill("Asia/Tokyo")
  await page.press("Save")
  await page.sees("$2.50")
  expect((await shield.statusOf("a")).budget).toMatchObject({ usd: 2.5, timeZone: "Asia/Tokyo" })
})

it("tells the second of two editors what the first has changed", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  await shield.register("a", { usd: 10 })
  const page = await signedIn(gateway)
  await page.press("Edit the budget of a")
  await shield.setBudget("a", { usd: 3 })
  await page.getByLabel("Dollars").fill("20")
  await page.press("Save")
  await page.sees(/Not saved.*now \$3\.00/)
  expect([await page.getByLabel("Dollars").inputValue(), (await shield.statusOf("a")).budget.usd]).toEqual(["3", 3])

  await page.getByLabel("Dollars").fill("20")
  await page.press("Save")
  await eventually(async () => (await shield.statusOf("a")).budget.usd).toBe(20)
})
