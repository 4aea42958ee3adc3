import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { unzipSync } from "fflate"
import OpenAI from "openai"
import { expect, it } from "vitest"
import { downloaded, visit } from "../../support/browser.ts"
import { run } from "../../support/command.ts"
import { recorder, RESET } from "../../support/firewall.ts"
import { emptyGateway, startCommand } from "../../support/gateway.ts"
import { auditOf } from "../../support/log.ts"
import { startProvider } from "../../support/provider.ts"
import { gate, outcome } from "../../support/shield.ts"
import { spend } from "../../support/steps.ts"
import { temporaryFolder } from "../../support/stores.ts"

it("a person signs in, watches spend rise, approves a call, kills a stream and verifies its receipt", async () => {
  const { store, behind, keyFor, open, query } = await emptyGateway()
  const page = await visit(store)
  await page.getByLabel("Key").fill("wrong")
  await page.keyboard.press("Enter")
  await page.sees("That key is unknown")
  await page.getByLabel("Key").fill(await keyFor("admin", { name: "kim" }))
  await page.keyboard.press("Enter")
  await page.sees("BREAKWATER_STORE=")

  const shield = open({
    apiKey: await keyFor("agent", { agent: "writer" }),
    agent: "writer",
    approvals: { wait: true }
  })
  const row = page.getByRole("row", { name: /writer/ })
  for (const total of ["$0.25", "$0.50"]) {
    await spend(shield, "writer", 0.25, 0.25, { model: "gpt-4o" })
    await row.getByText(total, { exact: true }).waitFor()
  }
  await page.getByRole("listitem").filter({ hasText: "gpt-4o$0.50" }).waitFor()

  const ran = recorder()
  const call = shield.tool("bash", ran)({ command: RESET })
  await page.getByRole("link", { name: "Approvals 1" }).click()
  await Promise.all([page.sees(RESET), page.sees("git.reset-hard")])
  expect(ran.calls).toEqual([])
  await page.press("Approve")
  expect(await call).toBe("done")
  await page.sees("Nothing is waiting")

  await using provider = await startProvider({ stall: true })
  const streaming = gate()
  const stream = outcome(
    shield.session({}, async ({ fetch }) => {
      const openai = new OpenAI({ baseURL: provider.url, apiKey: "unused", fetch })
      for await (const chunk of await openai.chat.completions.create({ model: "gpt-4o", messages: [], stream: true }))
        streaming.resolve(chunk)
    })
  )
  await streaming.promise
  await page.follow("Agents")
  await page.getByRole("button", { name: "Kill writer" }).focus()
  await page.keyboard.press("Enter")
  await page.getByLabel("Reason").waitFor()
  await page.keyboard.type("it rambles\n")
  expect(await stream).toBe("StepInterrupted Killed")
  await provider.allHungUp()
  await row.getByText("killed", { exact: true }).waitFor()

  await page.getByRole("link", { name: /It was killed/ }).click()
  await page.follow("Verify the receipt")
  await Promise.all([page.sees("Verified in this browser"), page.sees(/"it rambles" by kim/)])
  const key = await auditOf(behind).key()
  expect((await run(["verify", await downloaded(page, "Download proof"), "--key", key])).stdout).toMatch(
    /^Verified.*interrupted/s
  )

  await page.press("Use my own key")
  await page.getByLabel("Verifier key").fill(await auditOf(join(temporaryFolder(), "other.db")).key())
  await page.press("Use this key")
  await page.sees("not signed by this key")

  await page.getByRole("link", { name: "Receipts" }).click()
  await page.getByLabel("Kind").selectOption("Kills")
  await expect.poll(() => page.getByRole("row").count()).toBe(2)
  const folder = temporaryFolder()
  for (const [name, bytes] of Object.entries(unzipSync(readFileSync(await downloaded(page, "Export the log")))))
    writeFileSync(join(folder, name), bytes)
  expect((await run(["verify", folder, "--key", key])).code).toBe(0)

  await query("UPDATE breakwater_receipts SET leaf = replace(leaf, 'it rambles', 'no reason')")
  await page.getByRole("link", { name: /^#/ }).click()
  await page.sees("the store was changed")
})

it("shows what agents wrote as text, and changes a budget, on a phone in the dark", async () => {
  const { store, apiKey, open } = await emptyGateway()
  const agent = `<img src=x onerror=alert(1)>${"w".repeat(150)}`
  const shield = open({ agent, approvals: { wait: true } })
  await spend(shield, agent, 1, 1, { model: "<script>alert(2)</script>" })
  const call = outcome(
    shield.tool("<b>bash</b>", expect.unreachable, { kinds: { command: "shell" } })({
      command: `${RESET} # <i>\u202Ex</i>`
    })
  )
  const page = await visit(`${store}/#key=${apiKey}`, {
    viewport: { width: 360, height: 740 },
    isMobile: true,
    colorScheme: "dark"
  })
  const fits = async () =>
    expect(
      await page.evaluate(
        "[document.documentElement.scrollWidth, document.querySelectorAll('main :is(img, script, b, i)').length]"
      )
    ).toEqual([360, 0])

  await page.sees("<script>alert(2)</script>")
  expect(page.url()).not.toContain(apiKey)
  await fits()
  await page.follow(agent)
  await page.getByRole("button", { name: /^Edit the budget/ }).click()
  await page.getByLabel("Dollars").fill("7.5")
  await page.getByLabel("Starts afresh").selectOption("week")
  await page.press("Save")
  await page.sees("$7.50 / week")
  await fits()

  await page.getByRole("link", { name: /^Approvals/ }).click()
  await page.sees("<i>\\u202ex</i>")
  await fits()
  await page.press("Reject")
  await page.press("Reject call")
  expect(await call).toBe("StepBlocked ApprovalRejected")
  await page.getByRole("link", { name: "Receipts" }).click()
  await page.sees("rejected")
  await fits()
})

it("marks a budget in shadow mode, keeps that through an edit, and switches it", async () => {
  const { store, apiKey, open } = await emptyGateway()
  const shield = open()
  await shield.register("trial", { usd: 1, mode: "shadow" })
  await spend(shield, "trial", 3)
  const page = await visit(`${store}/#key=${apiKey}`)
  await Promise.all([page.sees("shadow"), page.sees("over budget")])
  await page.press("Edit the budget of trial")
  await page.getByLabel("Dollars").fill("2")
  await page.press("Save")
  await page.sees("150%")
  expect((await shield.statusOf("trial")).budget).toMatchObject({ usd: 2, mode: "shadow" })
  await page.press("Edit the budget of trial")
  await page.getByLabel(/^Mode(?!l)/).selectOption("enforce")
  await page.press("Save")
  await page.getByRole("row", { name: /trial exhausted/ }).waitFor()
})

it("the demo brings live agents up, and the page says when they are gone", async () => {
  const { signIn, child } = await startCommand(["demo", "--dashboard"])
  const page = await visit(signIn)
  await Promise.all([page.sees("rambler"), page.sees("gpt-4o-mini"), page.sees("Review now")])
  child.kill("SIGINT")
  await page.sees("out of reach")
})
