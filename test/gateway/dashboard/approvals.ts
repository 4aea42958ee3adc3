import { expect, it } from "vitest"
import { signedIn } from "../../support/browser.ts"
import { RESET } from "../../support/firewall.ts"
import { clientOf, emptyGateway } from "../../support/gateway.ts"

/** A gateway with one pending request for each of these arguments, each a second younger than the one before. */
const withRequests = async (allArgs, agentOf = () => "coder") => {
  const gateway = await emptyGateway()
  const [client, ids, start] = [clientOf(gateway.store, gateway.apiKey), [], Date.now()]
  for (const [n, args] of allArgs.entries()) {
    await gateway.setTime(new Date(start + n * 1000).toISOString())
    ids.push((await client("/v1/check", { agent: agentOf(n), tool: "bash", args })).body.approvalId)
  }
  const pending = async () => (await client("/v1/approvals")).body.map(({ id }) => id)
  return { ...gateway, client, ids, pending }
}

const resets = (count) => Array.from({ length: count }, (_, n) => ({ command: `${RESET} commit-${n}` }))

it("approves one request for a double click or a repeated Enter, and keeps the focus in the list", async () => {
  const gateway = await withRequests(resets(3))
  const page = await signedIn(gateway, "approvals")
  const [first, second] = [0, 1].map((n) => page.getByRole("article").nth(n))
  const approve = first.getByRole("button", { name: "Approve" })
  await approve.click({ trial: true })
  const { x, y } = await approve.boundingBox()
  await page.mouse.dblclick(x + 5, y + 5)
  await first.getByText("Approved by").waitFor()
  await second.getByRole("button", { name: "Approve" }).click({ trial: true })
  await page.mouse.click(x + 5, y + 5)

  await second.getByRole("button", { name: "Approve" }).press("Enter")
  await second.getByText("Approved by").waitFor()
  await page.keyboard.press("Enter")
  expect(await second.evaluate((card) => card === document.activeElement)).toBe(true)
  expect(await gateway.pending()).toEqual([gateway.ids[2]])
})

it("shows the loser of a race what happened and who did it, and says when a request has ended otherwise", async () => {
  const gateway = await withRequests(resets(3), (n) => (n === 2 ? "doomed" : "coder"))
  const page = await signedIn(gateway, "approvals")
  const [first, second] = [0, 1].map((n) => page.getByRole("article").nth(n))
  await first.getByRole("button", { name: "Reject" }).click()
  await clientOf(gateway.store, await gateway.keyFor("approver", { name: "kim" }))("/v1/approvals/approve", {
    id: gateway.ids[0]
  })
  await page.press("Reject call")
  await first.getByText(/came too late.*Approved by kim/).waitFor()
  expect(await page.getByText("Rejected").count()).toBe(0)
  expect((await gateway.client("/v1/approvals/reject", { id: gateway.ids[0] })).body.message).toContain("by kim")

  await gateway.client("/v1/agents/kill", { agent: "doomed" })
  await page.sees("its agent was killed, and the call did not run")
  await gateway.setTime(new Date(Date.now() + 2 * 3_600_000).toISOString())
  await second.getByText("It expired, and the call did not run.").waitFor()
  expect(await second.getByRole("button").count()).toBe(0)
  await page.press("Clear those that ended")
  await expect.poll(() => page.getByRole("article").count()).toBe(0)
})

it("reaches every request: by paging, by search, by agent and by a link to its id", async () => {
  const gateway = await withRequests(resets(30), (n) => (n === 28 ? "rare" : "coder"))
  const page = await signedIn(gateway, "approvals")
  const cards = () => page.getByRole("article").allTextContents()
  await expect.poll(cards).toHaveLength(25)
  await page.press("Show more")
  await expect.poll(cards).toHaveLength(30)
  await page.getByLabel("Search by id or text").fill("COMMIT-29")
  await expect.poll(cards).toEqual([expect.stringContaining(gateway.ids[29])])
  await page.getByLabel("Search by id or text").fill(gateway.ids[27])
  await expect.poll(cards).toEqual([expect.stringContaining("commit-27")])
  await page.getByLabel("Search by id or text").fill("")
  await page.getByLabel("Agent's name").fill("rare")
  await expect.poll(cards).toEqual([expect.stringContaining("commit-28")])

  await page.follow(gateway.ids[28])
  await page.reload()
  await page.press("Approve")
  await page.sees("Approved by")
  await page.reload()
  await page.sees("Approved by")
  await page.open("approval?id=abc")
  await page.sees('There is no request "abc"')
})

it("masks secrets, folds long arguments, and draws right-to-left text without moving the command", async () => {
  const gateway = await withRequests([
    {
      command: `${RESET}; mv אבג דהו 12 > out; echo "שלום עולם"`,
      env: "ENCRYPTION_KEY=hunter2 DB=postgres://ann:hunter2&hunter2@db",
      script: `${"true\n".repeat(50)}the end`
    }
  ])
  const page = await signedIn(gateway, "approvals")
  await page.sees("ENCRYPTION_KEY=[masked] DB=postgres://ann:[masked]@db")
  const fromTheLeft = await page
    .locator("dd")
    .first()
    .evaluate((element) => {
      const [walker, drawn] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), []]
      while (walker.nextNode()) {
        for (const [index, character] of [...walker.currentNode.data].entries()) {
          const range = new Range()
          range.setStart(walker.currentNode, index)
          range.setEnd(walker.currentNode, index + 1)
          drawn.push({ character, left: range.getBoundingClientRect().left })
        }
      }
      return drawn.toSorted((a, b) => a.left - b.left).map(({ character }) => character)
    })
  const mirrored = (text) => [...text].toReversed().join("")
  expect(fromTheLeft.join("")).toBe(
    `${RESET}; mv ${mirrored("אבג")} ${mirrored("דהו")} 12 > out; echo "${mirrored("שלום עולם")}"`
  )

  expect(await page.getByText("the end").count()).toBe(0)
  await page.getByRole("button", { name: /more characters/ }).click()
  await page.sees("the end")
})
