import OpenAI from "openai"
import { agentRunOf, chatOf } from "./requests.ts"

const CALLS = 3000

const request = { model: "gpt-4o", messages: [{ role: "user", content: "Say hello." }] }
const whole = (openai) => openai.chat.completions.create(request)
const streamed = async (openai) => Array.fromAsync(await openai.chat.completions.create({ ...request, stream: true }))

const asking = (fields) => (openai) => openai.chat.completions.create({ ...request, ...fields })

/** The least that any guard must do: read the reply, and hand on a copy. */
const copyingFetch = async (url, init) => {
  const response = await fetch(url, init)
  return new Response(await response.bytes(), response)
}

/** The two sides take turns, so that drift in the machine's speed falls on both. Every call counts, pauses included. */
const compare = async (baseURL, wrappedFetch, call, inFlight, calls = CALLS) => {
  const sides = [fetch, wrappedFetch].map((fetch) => ({
    openai: new OpenAI({ baseURL, apiKey: "unused", fetch }),
    millis: 0
  }))
  for (let made = (-calls * 2) / 3; made < calls; made += inFlight) {
    for (const side of (made / inFlight) % 2 === 0 ? sides : sides.toReversed()) {
      const began = performance.now()
      await Promise.all(Array.from({ length: inFlight }, () => call(side.openai)))
      if (made >= 0) side.millis += performance.now() - began
    }
  }
  const [theirs, ours] = sides.map(({ millis }) => (millis * 1000) / calls)
  return { unit: "µs", ours, theirs, baseline: "no guard" }
}

export const measureOverhead = (shield, baseURL) =>
  shield.session({ limits: { usd: 1000, duration: "1 hour" } }, async (session) => {
    const withPrompt = (fields, calls) => compare(baseURL, session.fetch, asking(fields), 1, calls)
    const target = "≤ 1.15"
    return [
      { measure: "An openai call", ...(await compare(baseURL, session.fetch, whole, 1)), target },
      { measure: "The same, streamed", ...(await compare(baseURL, session.fetch, streamed, 1)), target },
      { measure: "The same, with 50 in flight", ...(await compare(baseURL, session.fetch, whole, 50)), target },
      { measure: "The same, with a chat of 400 kB", ...(await withPrompt(chatOf(400_000), 300)) },
      { measure: "The same, with an agent's run of 1 MB", ...(await withPrompt(agentRunOf(1_000_000), 60)) },
      { measure: "The same, with one of 10 MB", ...(await withPrompt(agentRunOf(10_000_000), 6)) },
      { measure: "A fetch that only copies the reply", ...(await compare(baseURL, copyingFetch, whole, 1)) }
    ]
  })
