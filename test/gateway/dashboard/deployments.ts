import { execFileSync } from "node:child_process"
import { join } from "node:path"
import { expect } from "vitest"
import { it, openTab, signedIn } from "../../support/browser.ts"
import { command } from "../../support/command.ts"
import { emptyGateway, keyOn, startCommand } from "../../support/gateway.ts"
import { temporaryFolder } from "../../support/stores.ts"

it("sends a kill from the seventh of seven tabs, and stays live when the first is closed", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  await shield.register("a")
  const tabs = [await signedIn(gateway)]
  await tabs[0].sees("alive")
  while (tabs.length < 7) tabs.push(await openTab(tabs[0].context(), `${gateway.store}/#key=${gateway.apiKey}`))
  await tabs[6].press("Kill a")
  await tabs[6].press("Kill agent")
  await tabs[3].getByRole("button", { name: "Revive a" }).waitFor()
  await tabs[0].close()
  await shield.revive("a")
  await tabs[3].getByRole("button", { name: "Kill a" }).waitFor()
})

it("gives commands on its empty page that act on its own store", async () => {
  const store = join(temporaryFolder(), "it's a fleet.db")
  const { url } = await startCommand(["serve", "--store", store, "--port", "0"])
  const page = await signedIn({ store: url, apiKey: await keyOn(store, "admin") })
  const commands = (await page.locator("pre").textContent()).replace("node agent.js", "breakwater --json status")
  const script = `breakwater() { "$NODE" "$MAIN" "$@"; }\n${commands}`
  const env = { NODE: process.execPath, MAIN: command, XDG_STATE_HOME: process.env.XDG_STATE_HOME }
  expect(JSON.parse(execFileSync("/bin/sh", ["-c", script], { env, encoding: "utf8" }))).toEqual([])
})
