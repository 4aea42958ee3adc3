import { expect, it, test } from "vitest"
import { dollarsFrom, percentagesFrom, wholeNumberFrom } from "../../../src/gateway/dashboard/agents/figures.ts"
import { signedIn } from "../../support/browser.ts"
import { emptyGateway } from "../../support/gateway.ts"

test("reads a figure as people type it, or refuses it", () => {
  const typed = ["2,50", "2,5", "$2.50", "2.5 $", ".5", "1,234.50", "1 234", "1,000,000", "0"]
  expect(typed.map(dollarsFrom)).toEqual([2.5, 2.5, 2.5, 2.5, 0.5, 1234.5, 1234, 1e6, 0])
  expect(["50000", "50,000", "1 000 000"].map(wholeNumberFrom)).toEqual([5e4, 5e4, 1e6])
  for (const text of ["abc", "1,000", "1.000,50", "2,5,0", "-1", "1e3", "0x10", "€5", "5k", "$", "9".repeat(400)])
    expect(() => dollarsFrom(text), text).toThrow(/“|too large/)
  for (const text of ["1.000", "2,50", "1,000.5", "Infinity"]) expect(() => wholeNumberFrom(text), text).toThrow("“")
  expect(["", "7%", "50%, 80.5 % 100%"].map(percentagesFrom)).toEqual([[], [0.07], [0.5, 0.805, 1]])
  for (const text of ["0.8", "80", "7,5%", "0%", "101%"]) expect(() => percentagesFrom(text), text).toThrow("“")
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
  await expect.poll(async () => (await shield.statusOf("a")).budget.usd).toBe(20)
})

it("edits all that a budget has, and goes back to the program's", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  await shield.register("a", { usd: 50, tokens: 1e6, also: [{ modelCalls: 9, per: "hour" }] })
  const page = await signedIn(gateway, "agent?name=a")
  const limit = (n) => page.getByRole("group", { name: `Limit ${n}` })
  await page.press("Edit the budget of a")
  await limit(1).getByLabel("Starts afresh").selectOption("month")
  await page.press("Add a limit")
  await page.press("Save")
  await page.sees("Limit 3 has no amount")
  await limit(3).getByLabel("Dollars").fill("1")
  await limit(3).getByLabel("Starts afresh").selectOption("rolling")
  await limit(3).getByLabel("Over the last").fill("5 Minutes")
  await limit(2).getByRole("button", { name: "Remove" }).click()
  await page.getByLabel("Billing day").fill("15")
  await page.getByLabel("Alert at").fill("50%, 90%")
  await page.getByLabel(/^Mode(?!l)/).selectOption("shadow")
  await page.press("Save")
  await page.sees("$1.00 / 5 minutes")
  expect((await shield.statusOf("a")).budget).toMatchObject({
    usd: 50,
    tokens: 1e6,
    per: "month",
    billingDay: 15,
    alertAt: [0.5, 0.9],
    mode: "shadow",
    also: [{ usd: 1, modelCalls: null, rolling: "5 minutes" }]
  })

  await page.press("Restore")
  await page.press("Restore it")
  await page.sees("9 calls / hour")
})

it("sets a default budget, and removes an account", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  await shield.recordSpend("customer:7", { usd: 1 })
  const page = await signedIn(gateway)
  await page.follow("Default budgets")
  await page.press("Add a default")
  await page.getByLabel("Pattern").fill("customer:*")
  await page.getByLabel("Dollars").fill("10")
  await page.press("Save")
  await page.sees("$10.00")
  await page.open("agent?name=customer:7")
  await page.sees("The default of customer:*")
  await page.press("Remove")
  await page.press("Remove for good")
  await page.sees("No agents yet")
})
