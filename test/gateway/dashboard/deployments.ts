import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import https from "node:https"
import { join } from "node:path"
import { expect, it } from "vitest"
import { openTab, signedIn, visit } from "../../support/browser.ts"
import { command } from "../../support/command.ts"
import { emptyGateway, keyOn, startCommand } from "../../support/gateway.ts"
import { serve } from "../../support/server.ts"
import { temporaryFolder } from "../../support/stores.ts"

it("sends a kill from the seventh of seven tabs, and stays live when the first is closed", async () => {
  const gateway = await emptyGateway()
  const shield = gateway.open()
  const tabs = [await signedIn(gateway)]
  await tabs[0].sees("No agents yet")
  while (tabs.length < 7) tabs.push(await openTab(tabs[0].context(), `${gateway.store}/#key=${gateway.apiKey}`))
  await tabs[6].press("Kill all")
  await tabs[6].press("Kill all agents")
  await tabs[3].sees("All agents were killed")
  await tabs[0].close()
  await shield.reviveAll()
  await tabs[3].getByText("All agents were killed").waitFor({ state: "detached" })
})

it("takes the feed over from a tab that has frozen", async () => {
  const gateway = await emptyGateway()
  const frozen = await visit(gateway.store)
  await frozen.evaluate(
    () =>
      new Promise((held) =>
        navigator.locks.request("breakwater feed /", () => new Promise(() => held())).catch(() => {})
      )
  )
  const page = await openTab(frozen.context(), `${gateway.store}/#key=${gateway.apiKey}`)
  await page.sees("Offline")
  await page.sees("No agents yet")
  expect(await page.getByText("Offline").count()).toBe(0)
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

it("stays live over TLS, through a reverse proxy that serves it under a path", async () => {
  const [certFile, keyFile] = ["cert.pem", "key.pem"].map((name) => join(temporaryFolder(), name))
  const flags = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(
    " "
  )
  execFileSync("openssl", [...flags, "-out", certFile, "-keyout", keyFile], { stdio: "ignore" })
  const tls = { cert: readFileSync(certFile, "utf8"), key: readFileSync(keyFile, "utf8") }
  const gateway = await emptyGateway({ serving: { tls, allowedHosts: ["127.0.0.1"] } })
  const upstream = gateway.store.replace("http:", "https:")

  // As nginx does by default, it replaces the Host header with the upstream's.
  const forward = ({ method, url, headers, body }, response) => {
    headers.host = new URL(upstream).host
    const request = https.request(
      upstream + url.replace(/^\/guard/, ""),
      { method, headers, ca: tls.cert, agent: false },
      (reply) => reply.on("error", () => response.destroy()).pipe(response.writeHead(reply.statusCode, reply.headers))
    )
    request.on("error", () => response.destroy()).end(body)
    response.on("close", () => request.destroy())
  }
  await using proxy = await serve(forward, (listener) => https.createServer(tls, listener))
  const store = `${proxy.url.replace("http:", "https:")}/guard`
  const page = await signedIn({ ...gateway, store }, "agents", { ignoreHTTPSErrors: true })
  await page.sees(`BREAKWATER_STORE=${store}\n`)

  const shield = gateway.open({ store, ca: tls.cert })
  await shield.register("a")
  await page.press("Kill all")
  await page.press("Kill all agents")
  await page.sees("All agents were killed")
  await shield.reviveAll()
  await page.getByText("All agents were killed").waitFor({ state: "detached" })
  await shield.close()
})
