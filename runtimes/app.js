// A web service, as each runtime serves one. Its query says what to do, and with which store.
import { createShield, isBlock, stopOf } from "breakwater/promise"

const policy = { version: 1, rules: [{ id: "small", tool: "refund", when: "args.usd > 100", outcome: "deny" }] }
// One is made as the module loads, when workerd allows neither I/O nor random numbers.
const shields = new Map([["memory", createShield({ store: "memory", policy })]])

const work = {
  async steps(session) {
    const step = () => session.step(() => new Promise((done) => setTimeout(done, 5)), { maxUsd: 0.3 })
    const ended = await Promise.allSettled([step(), step(), step(), step()])
    return ended.map(({ reason }) => stopOf(reason)?.reason._tag ?? "ok")
  },

  async tools(_session, shield) {
    const bash = shield.tool("bash", () => "ran", { onBlock: "return" })
    const refund = shield.tool("refund", () => "ran", { onBlock: "return" })
    const results = [await bash({ command: "ls" }), await bash({ command: "rm -rf /" }), await refund({ usd: 250 })]
    return results.map((result) => (isBlock(result) ? result.outcome : result))
  },

  async model(session, _shield, { provider }) {
    const body = JSON.stringify({ model: "gpt-4o", messages: [], stream: true })
    await (await session.fetch(`${provider}/v1/chat/completions`, { method: "POST", body })).text()
    return (await session.summary()).spentUsd
  },

  status: async (_session, shield, { agent }) => (await shield.statusOf(agent)).state,

  nested: (_session, shield) => shield.session({ accounts: ["team"] }, (inner) => inner.step(() => "ran")),

  hang: (session) => session.step((signal) => new Promise((done) => signal.addEventListener("abort", done)))
}

export default {
  async fetch(request) {
    const query = Object.fromEntries(new URL(request.url).searchParams)
    const { does, store, apiKey, agent, duration, lifetime, policyFile } = query
    if (!does) return new Response("up")
    const make = () => createShield({ store, apiKey, policy: policyFile ?? policy })
    const shield = lifetime === "request" ? make() : (shields.get(store) ?? shields.set(store, make()).get(store))
    const options = { agent, limits: { usd: 1, duration } }
    const result = await shield
      .session(options, (session) => work[does](session, shield, query))
      .catch((error) => stopOf(error)?.reason._tag ?? String(error.stack))
    if (lifetime === "request") await shield.close()
    return Response.json(result)
  }
}
