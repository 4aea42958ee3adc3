import { randomBytes } from "node:crypto"
import { createShield, currentSession } from "breakwater/promise"
import { Webhook } from "standardwebhooks"
import { expect, it } from "vitest"
import { run } from "../support/command.ts"
import { logging } from "../support/firewall.ts"
import { serve } from "../support/server.ts"
import { forever } from "../support/shield.ts"
import { begin, spend } from "../support/steps.ts"
import { emptySqlite } from "../support/stores.ts"

it("posts each alert and kill once for the fleet, tries again after a 5xx, and keeps names as text", async () => {
  const posted = []
  let requests = 0
  await using server = await serve(({ body }, response) => {
    if (++requests > 1) posted.push(JSON.parse(body))
    response.writeHead(requests === 1 ? 503 : 204).end()
  })
  const { open } = await emptySqlite()
  const shields = [open({ webhook: server.url }), open({ webhook: server.url })]
  const agent = "<!channel>"
  await shields[0].register(agent, { usd: 1 })
  for (const shield of [...shields, ...shields]) await spend(shield, agent, 0.45)
  const running = await begin(shields[0], agent, 0)
  await shields[1].kill(agent, "enough")
  await running.ended
  await running.finish()
  await Promise.all(shields.map((shield) => shield.close()))

  expect(posted.map(({ text }) => text).toSorted()).toEqual([
    '"&lt;!channel&gt;" has exhausted its budget.',
    '"&lt;!channel&gt;" has used $0.90 of $1.00, its budget.',
    '"&lt;!channel&gt;" was killed: "enough".'
  ])
  expect(posted).toContainEqual(expect.objectContaining({ type: "alert", agent, limit: "usd", threshold: 0.8 }))
})

it("signs each post as Standard Webhooks describes, with the store's secret or with yours", async () => {
  const posts = []
  await using server = await serve((request, response) =>
    response.writeHead(posts.push(request) === 1 ? 503 : 204).end()
  )
  const { open, store } = await emptySqlite()
  const given = [1, 2].map(() => `whsec_${randomBytes(24).toString("base64")}`)
  for (const [agent, webhookSecret] of [["ä"], ["b"], ["c", given.join(" ")]]) {
    await using shield = open({ webhook: server.url, webhookSecret })
    await shield.kill(agent)
  }
  const stored = (await run(["keys", "webhook", "--store", store])).stdout.trim()
  const verify = (secret, { body, headers }) => new Webhook(secret).verify(body, headers).agent
  expect(posts.slice(0, 3).map((post) => verify(stored, post))).toEqual(["ä", "ä", "b"])
  expect(given.map((secret) => verify(secret, posts[3]))).toEqual(["c", "c"])
  expect(() => verify(stored, posts[3])).toThrow("No matching signature")
  expect(new Set(posts.map(({ headers }) => headers["webhook-id"])).size).toBe(3)
  expect(() => open({ webhookSecret: "hunter2" })).toThrow(/^(?!.*hunter2).*whsec_/)
})

it("posts a kill-all once", async () => {
  const posted = []
  await using server = await serve(({ body }, response) => response.end(String(posted.push(JSON.parse(body)))))
  const shield = createShield({ store: "memory", webhook: server.url })
  for (const agent of ["a", "b", "c"]) await shield.register(agent)
  await shield.killAll("incident")
  await shield.close()
  expect(posted).toMatchObject([{ agent: "*", text: 'Every agent was killed: "incident".' }])
})

it("lets no callback or webhook fail a step, and says so without the webhook's address", async () => {
  await using server = await serve((_request, response) => response.writeHead(404).end())
  const [lines, sessions] = [[], []]
  const shield = createShield({
    store: "memory",
    webhook: `${server.url}/secret`,
    layer: logging(lines),
    onAlert: () => {
      sessions.push(currentSession())
      throw new Error("secret")
    },
    onKill: forever
  })
  await shield.register("a", { usd: 1 })
  expect([await spend(shield, "a", 0.9), await spend(shield, "a", 0.9)]).toEqual(["ok", "StepBlocked BudgetExceeded"])
  await shield.close()
  expect(sessions).toEqual([undefined])
  expect(lines.toSorted()).toEqual([
    'Breakwater: The onAlert callback threw. "a" has used $0.90 of $1.00, its budget.',
    'Breakwater: The webhook answered 404. "a" has exhausted its budget.',
    'Breakwater: The webhook answered 404. "a" has used $0.90 of $1.00, its budget.'
  ])
})
