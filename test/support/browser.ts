/** Pages in one Chromium, which starts when the first is opened. */
import { chromium } from "playwright-core"
import { expect, onTestFinished } from "vitest"
import { chromiumPath } from "./chromium.ts"

let browser

export const closeBrowser = async () => (await browser)?.close()

/** A tab that may load nothing from elsewhere, break no rule of its policy, and throw nothing. */
export const openTab = async (context, url) => {
  const [page, faults] = [await context.newPage(), []]
  page.setDefaultTimeout(15_000)
  page.on("pageerror", (error) => faults.push(error.message))
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()))
  page.on("request", (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()))
  onTestFinished(() => expect(faults).toEqual([]))
  await page.goto(url)
  return Object.assign(page, {
    sees: (text) => page.getByText(text).first().waitFor(),
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    follow: (name) => page.getByRole("link", { name }).first().click(),
    open: (route) => page.evaluate((hash) => (location.hash = hash), `#/${route}`)
  })
}

/** Opens a page as a person with a browser of their own would. `prepare` gets the context first. */
export const visit = async (url, { prepare, ...options } = {}) => {
  const context = await (await (browser ??= chromium.launch({ executablePath: chromiumPath }))).newContext(options)
  onTestFinished(() => context.close())
  await prepare?.(context)
  return openTab(context, url)
}

export const signedIn = async ({ store, apiKey }, route = "agents", options = {}) => {
  const page = await visit(`${store}/#key=${apiKey}`, options)
  await page.open(route)
  return page
}

/** Gives the path of the file that a button downloads. */
export const downloaded = async (page, button) =>
  (await Promise.all([page.waitForEvent("download"), page.press(button)]))[0].path()
