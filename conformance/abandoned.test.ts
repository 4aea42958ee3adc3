/** What is booked when the user presses Stop one second into a streamed answer, against what the provider bills. */
import { setTimeout as sleep } from "node:timers/promises"
import { createShield } from "breakwater/promise"
import { it } from "vitest"
import { clients } from "../test/support/clients.ts"
import { costNanoUsd, sendEvents, tokensIn } from "../test/support/provider.ts"
import { serve } from "../test/support/server.ts"
import { replyFor } from "../test/support/wire.ts"

/** An answer of 1.5 seconds: 30 pieces of two tokens, each with three more of reasoning that is not sent. */
const [PIECES, TOKENS_A_PIECE, PIECE_MILLIS] = [30, 5, 50]

const startSlowProvider = async (model, stopsOnHangUp) => {
  const billed = Promise.withResolvers()
  const server = await serve(async ({ url, body }, response) => {
    const call = { id: "1", model, input: tokensIn(body), output: PIECES * TOKENS_A_PIECE, request: JSON.parse(body) }
    const { events } = replyFor(url.split("?")[0], call)
    const piece = events[model.startsWith("gemini") ? 0 : 1]
    sendEvents(response).write(events[0])
    const hasStopped = () => stopsOnHangUp && response.closed
    let pieces = 0
    for (; pieces < PIECES && !hasStopped(); pieces++) response.write(await sleep(PIECE_MILLIS, piece))
    response.end(events.slice(1).join(""))
    billed.resolve(costNanoUsd({ ...call, output: pieces * TOKENS_A_PIECE }) / 1e9)
  })
  return { ...server, billedUsd: billed.promise }
}

it.concurrent.for([
  ["@anthropic-ai/sdk", "claude-opus-4-8", "goes on", 128_000],
  ["@google/genai", "gemini-2.5-pro", "goes on"],
  ["openai chat", "gpt-4o", "goes on"],
  ["ai", "gpt-5.4", "goes on"],
  ["openai chat", "gpt-4o", "stops"],
  ["openai responses", "gpt-5.4", "stops"],
  ["ai", "gpt-5", "stops"]
])(
  "%s with %s, on a host that %s, books no less than the bill and within $0.05 of it",
  async ([name, model, host, limit], { expect }) => {
    await using provider = await startSlowProvider(model, host === "stops")
    // The guard goes by the address, so it is shown OpenAI's. Every request goes to loopback.
    const baseUrl = host === "stops" ? "https://api.openai.com" : provider.url
    const toLoopback = (url, init) => fetch(String(url).replace(baseUrl, provider.url), init)
    await using shield = createShield({ store: "memory", fetch: toLoopback })

    const session = await shield.session({ limits: { usd: 5 }, grace: 0 }, async (session) => {
      const { stream } = clients.find((client) => client.name === name).connect(baseUrl, session.fetch, model)
      let began
      for await (const _ of stream(limit)) if (performance.now() - (began ??= performance.now()) > 1000) break
      return session
    })
    const billedUsd = await provider.billedUsd
    await expect.poll(async () => (await session.summary()).heldUsd).toBe(0)
    const { spentUsd } = await session.summary()
    console.log(`${name}, ${model}, ${host}: $${billedUsd} billed, and $${spentUsd} booked`)
    expect(spentUsd).toBeGreaterThanOrEqual(billedUsd)
    expect(spentUsd - billedUsd).toBeLessThan(0.05)
  }
)
