/** The routes that people read, on ten times the usual store, and the dashboard's first page on a slow link. */
import { join } from "node:path"
import { chromium } from "playwright-core"
import { chromiumPath } from "../test/support/chromium.ts"
import { breakwater, serve, temporaryFolder } from "./command.ts"
import { fleetIn } from "./fleet.ts"
import { middleRound } from "./pace.ts"

const ROUNDS = 3

/** The sizes in the names are the large ones. */
const routes = {
  "A page of 10,000 agents, with rates": "/v1/spend/agents?limit=50",
  "The same, by most spent": "/v1/spend/agents?limit=50&sort=spent",
  "The same, searched": "/v1/spend/agents?limit=50&search=team-99",
  "Spend in a day": "/v1/spend?hours=24",
  "Spend in a week": "/v1/spend?hours=168",
  "A report of 720,000 rows of history": "/v1/report/summary?by=agent",
  "The same, as CSV": "/v1/report/csv?by=day,agent,model",
  "A page of 1,000 approvals": "/v1/approvals?limit=21",
  "The same, searched in vain": "/v1/approvals?limit=21&search=nowhere",
  "A page of 100,000 receipts": "/v1/receipts",
  "The same, with no match": "/v1/receipts?tool=none",
  "The latest stops": "/v1/receipts/stops",
  "A session's timeline": "/v1/receipts/timeline?receipt=10000",
  "A receipt's proof": "/v1/receipts/proof?receipt=5",
  "/metrics": "/metrics"
}

const links = {
  "1.6 Mbit/s, 150 ms": { latency: 150, bytesPerSecond: 200_000 },
  "400 kbit/s, 400 ms": { latency: 400, bytesPerSecond: 50_000 }
}

const gatewayAt = async (folder, scale) => {
  const store = await fleetIn(join(folder, `${scale}.db`), scale)
  const key = breakwater(store, "keys", "create", "--role", "admin")
  return { ...(await serve(store)), key }
}

const millisToRead = async ({ url, key }, path) => {
  const began = performance.now()
  const response = await fetch(url + path, { headers: { authorization: `Bearer ${key}` } })
  await response.arrayBuffer()
  if (!response.ok) throw new Error(`${path}: ${response.status}`)
  return performance.now() - began
}

/** How long another caller has to wait, at worst, while each route is read in turn. */
const longestWait = async (gateway) => {
  const progress = { isReading: true }
  const readAll = async () => {
    for (const path of Object.values(routes)) await millisToRead(gateway, path)
  }
  const read = readAll().finally(() => (progress.isReading = false))
  let longest = 0
  while (progress.isReading) longest = Math.max(longest, await millisToRead(gateway, "/v1/me"))
  await read
  return longest
}

const hasEveryFigure = () => {
  const figures = [...document.querySelectorAll(".stats dd, .agents td.figure")].map(({ textContent }) => textContent)
  const lists = [".agents tbody tr", ".models li", ".ranking li"].map((rows) => document.querySelector(rows))
  return lists.every(Boolean) && !figures.some((figure) => /…|unknown/i.test(figure))
}

/** With an empty cache. The chart of those figures is drawn a round trip later. */
const millisToLoad = async (browser, { url, key }, { latency, bytesPerSecond }) => {
  await using context = await browser.newContext()
  const page = await context.newPage()
  const link = { offline: false, latency, downloadThroughput: bytesPerSecond, uploadThroughput: bytesPerSecond }
  await (await context.newCDPSession(page)).send("Network.emulateNetworkConditions", link)
  await page.goto(`${url}/#key=${key}`, { waitUntil: "commit" })
  await page.waitForFunction(hasEveryFigure)
  return await page.evaluate(() => performance.now())
}

export const measureDashboard = async () => {
  using folder = temporaryFolder()
  await using usual = await gatewayAt(folder.path, 1)
  await using large = await gatewayAt(folder.path, 10)
  const compare = async (measure, target, millisOn) => {
    const millis = await middleRound(
      () => millisOn(large),
      () => millisOn(usual),
      ROUNDS
    )
    return { measure, unit: "ms", ...millis, baseline: "a tenth of the size", target }
  }

  const rows = []
  // The page goes first, while the store's last steps are recent enough to have a rate.
  if (chromiumPath) {
    await using browser = await chromium.launch({ executablePath: chromiumPath })
    for (const [name, link] of Object.entries(links))
      rows.push(await compare(`Every figure, on ${name}`, "< 3 s", (gateway) => millisToLoad(browser, gateway, link)))
  } else rows.push({ measure: "The first page", skipped: "It needs Chromium." })
  for (const [measure, path] of Object.entries(routes))
    rows.push(await compare(measure, "≤ 10", (gateway) => millisToRead(gateway, path)))
  const waits = { ours: await longestWait(large), theirs: await longestWait(usual) }
  return [
    ...rows,
    { measure: "Another caller's longest wait meanwhile", unit: "ms", ...waits, baseline: "a tenth of the size" }
  ]
}
