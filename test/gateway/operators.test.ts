/** What operators rely on beyond one browser on one gateway. */
import { randomBytes } from "node:crypto"
import { createInterface } from "node:readline"
import { Readable } from "node:stream"
import { createShield } from "breakwater/promise"
import { Webhook } from "standardwebhooks"
import { expect, it, onTestFinished } from "vitest"
import { run } from "../support/command.ts"
import { recorder, RESET } from "../support/firewall.ts"
import { clientOf, emptyGateway, startCommand } from "../support/gateway.ts"
import { newPem } from "../support/log.ts"
import { serve } from "../support/server.ts"
import { gate } from "../support/shield.ts"
import { emptyPostgres } from "../support/stores.ts"

/** Follows a gateway's live feed. The result waits for an update that passes a test. */
const follow = async (url, key) => {
  const { body } = await fetch(`${url}/v1/live?agents=false`, { headers: { authorization: `Bearer ${key}` } })
  const stream = Readable.fromWeb(body)
  onTestFinished(() => void stream.destroy())
  const lines = createInterface(stream)[Symbol.asyncIterator]()
  return async (test) => {
    for (;;) {
      const { value: line } = await lines.next()
      const update = line.startsWith("data:") && JSON.parse(line.slice("data:".length))
      if (update && test(update)) return update
    }
  }
}

it(
  "two gateways on one PostgreSQL show the same fleet, and take one of two answers",
  { tags: "postgres" },
  async () => {
    const [{ store }, env] = [await emptyPostgres(), { BREAKWATER_SIGNING_KEY: newPem() }]
    const gateways = await Promise.all([1, 2].map(() => startCommand(["serve", "--store", store, "--port", "0"], env)))
    const keyOf = async (name) =>
      (await run(["keys", "create", "--store", store, "--role", "admin", "--name", name], env)).stdout.trim()
    const keys = await Promise.all(["ann", "bob"].map(keyOf))
    const [ann, bob] = gateways.map(({ url }, n) => clientOf(url, keys[n]))
    const bobSees = await follow(gateways[1].url, keys[1])

    await ann("/v1/check", { agent: "a", tool: "bash", args: RESET })
    const [id] = (await bobSees(({ approvals }) => approvals.length > 0)).approvals
    const answers = await Promise.all([ann("/v1/approvals/approve", { id }), bob("/v1/approvals/reject", { id })])
    expect(answers.map(({ status }) => status).toSorted()).toEqual([200, 409])
    const [state, name] = answers[0].status === 200 ? ["approved", "ann"] : ["rejected", "bob"]
    for (const person of [ann, bob])
      expect((await person(`/v1/approvals/status?id=${id}`)).body).toMatchObject({
        state,
        by: expect.stringContaining(name)
      })

    const { budgetVersion: ifVersion } = (await ann("/v1/agents/status?agent=a")).body
    const edits = await Promise.all(
      [ann, bob].map((person, n) => person("/v1/budgets/set", { agent: "a", budget: { usd: 5 + n }, ifVersion }))
    )
    expect(edits.map(({ status }) => status).toSorted()).toEqual([200, 409])

    await ann("/v1/usage", { entries: [{ agent: "a", accounts: ["team"], usage: { usd: 1 } }] })
    await expect
      .poll(async () => (await bob("/v1/spend/rates", {})).body.map(({ perHour }) => perHour.usd))
      .toEqual([60, 60])
    expect((await bob("/v1/report/summary?by=account")).body).toMatchObject({
      total: { spentUsd: 1 },
      rows: [
        { account: "a", spentUsd: 1 },
        { account: "team", spentUsd: 1 }
      ]
    })

    await ann("/v1/agents/kill-all", { reason: "drill" })
    await bobSees(({ killAll }) => killAll?.reason === "drill")
    await bob("/v1/agents/revive-all", {})
    expect((await ann("/v1/agents/page")).body.killAll).toBe(null)

    const { keysCommand } = (await ann("/v1/me")).body
    expect(keysCommand).not.toContain("postgres")
  }
)

it("posts a request to the webhook once, signed and without its arguments, and its receiver can approve it", async () => {
  const [webhookSecret, posts, posted] = [`whsec_${randomBytes(24).toString("base64")}`, [], gate()]
  await using receiver = await serve((request, response) => {
    posted.resolve(posts.push(request))
    response.writeHead(204).end()
  })
  const { store, keyFor } = await emptyGateway({ webhook: receiver.url, webhookSecret })
  await using shield = createShield({
    store,
    apiKey: await keyFor("agent", { agent: "a" }),
    agent: "a",
    approvals: { wait: true }
  })
  const ran = recorder()
  const call = shield.tool("bash", ran)({ command: `${RESET} private-branch` })

  await posted.promise
  const notice = new Webhook(webhookSecret).verify(posts[0].body, posts[0].headers)
  expect(notice).toMatchObject({ type: "approval", agent: "a", tool: "bash", rule: "git.reset-hard" })
  expect([posts[0].body.includes("private-branch"), ran.calls]).toEqual([false, []])

  const bot = clientOf(store, await keyFor("approver", { name: "chat bot" }))
  await bot("/v1/approvals/approve", { id: notice.id, by: "kim" })
  expect([await call, posts.length]).toEqual(["done", 1])
  expect((await bot(`/v1/approvals/status?id=${notice.id}`)).body).toMatchObject({
    state: "used",
    by: expect.stringMatching(/^kim, with chat bot/),
    request: { args: null }
  })
})
