/** How much healthy work a cap serves, against a loopback provider that keeps its own bill. */
import { describe, expect, it } from "vitest"
import { costNanoUsd, mediaOf, startProvider } from "../test/support/provider.ts"
import { gate, outcome, testShield } from "../test/support/shield.ts"
import { costing } from "../test/support/steps.ts"
import { callers } from "./callers.ts"

const text = (tokens) => "abc ".repeat(tokens)
const media = (mediaType, tokens) => ({ mediaType, data: mediaOf(tokens), tokens })
const percent = (share) => `${(100 * share).toFixed(1)}%`

const CAPS = [0.1, 0.25, 0.5, 1, 2, 5]
const allModels = Object.keys(callers)
const chatModels = ["gpt-4o", "gpt-5.5"]
const [sixModels, otherModels] = [allModels.slice(0, 6), allModels.slice(6)]

const ordinary = {
  "a greeting": { turns: ["Hi"], output: 20 },
  "a chat turn": { turns: [text(700), text(800), text(100)], output: 400 },
  "30k tokens of context": { turns: [text(30_000)], output: 500 },
  "150k tokens of context": { turns: [text(150_000)], output: 500 },
  "a 12k-token essay": { turns: ["Write an essay."], output: 12_000 },
  "a 3-page PDF": { turns: ["Sum it up."], media: [media("application/pdf", 7000)], output: 400 }
}

const imagesAndReasoning = {
  "an image": { turns: ["What is this?"], media: [media("image/png", 1500)], output: 200 },
  "six images": { turns: ["Compare."], media: Array(6).fill(media("image/png", 1500)), output: 500 },
  "brief reasoning": { turns: [text(300)], thinks: true, output: 900 },
  "long reasoning": { turns: [text(300)], thinks: true, output: 8000 }
}

const usdOf = (model, { turns, media: files = [], output }, priority) => {
  const input = turns.join("").length / 4 + files.reduce((sum, file) => sum + file.tokens, 0)
  return model === "gpt-4o" && input > 128_000 ? Infinity : costNanoUsd({ model, input, output, priority }) / 1e9
}

/** Runs `body` under a cap on a new shield, so that nothing is known of earlier calls. The bill must be the books'. */
const underCap = async (usd, provider, body) => {
  const before = provider.billedUsd()
  const { spentUsd } = await testShield().shield.session({ limits: { usd } }, async (session) => {
    await body(session.fetch)
    return session.summary()
  })
  expect(spentUsd).toBeCloseTo(provider.billedUsd() - before, 8)
  expect(spentUsd).toBeLessThanOrEqual(usd)
  return spentUsd
}

describe("calls that cost under a quarter of the cap", () => {
  it.each([
    ["ordinary calls", sixModels, ordinary],
    ["ordinary calls, on Chat Completions and Gemini Flash", otherModels, ordinary],
    ["images and reasoning", allModels, imagesAndReasoning],
    ["ordinary calls, on an account set to the priority tier", ["gpt-5.4", "gpt-5"], ordinary, true]
  ])("are served: %s", async (name, models, calls, priority = false) => {
    let [output, made] = [0, 0]
    await using provider = await startProvider({ outputTokens: () => output, priority })
    const missed = []
    for (const model of models)
      for (const [what, call] of Object.entries(calls))
        for (const usd of CAPS.filter((cap) => usdOf(model, call, priority) < cap / 4)) {
          output = call.output
          made++
          await underCap(usd, provider, async (fetch) => {
            const ending = await outcome(callers[model](provider.url, fetch, call))
            if (ending === "ok") return
            missed.push(`${model}, ${what}, $${usd}: ${ending}`)
            // Chat Completions has no way to count a file or an image.
            expect(call.media && chatModels.includes(model), missed.at(-1)).toBe(true)
          })
        }
    console.log(`${name}: ${made - missed.length} of ${made} served, ${provider.counts.length} counted first`, missed)
  })
})

it("a burst of 20 chat turns is served whole, and side by side", async () => {
  const call = ordinary["a chat turn"]
  const rows = []
  for (const model of allModels)
    for (const usd of [1, 5]) {
      const pause = () => new Promise((resolve) => setTimeout(resolve, 30))
      await using provider = await startProvider({ outputTokens: () => call.output, pause })
      await underCap(usd, provider, (fetch) =>
        Promise.all(Array.from({ length: 20 }, () => callers[model](provider.url, fetch, call)))
      )
      rows.push({ model, usd, atOnce: provider.mostInFlight() })
    }
  console.table(rows)
  for (const { usd, atOnce } of rows) expect(atOnce).toBeGreaterThanOrEqual(usd === 1 ? 2 : 6)
})

describe("an agent whose context grows by 1,500 tokens a turn, until it is stopped,", () => {
  /** Each differs, since one prompt and one reply over and over would be a loop. */
  const nextPrompt = (turns) => `${String(turns.length).padStart(3, "0")} ${text(1349)}`

  const work = async (model, usd, { losesCacheAt = Infinity, limit } = {}) => {
    const cachedTokens = () =>
      provider.requests.length === losesCacheAt ? 0 : (provider.requests.at(-1)?.inputTokens ?? 0)
    await using provider = await startProvider({ outputTokens: () => 150, cachedTokens })
    let ending = "ok"
    const spentUsd = await underCap(usd, provider, async (fetch) => {
      for (const turns = [text(10_000)]; ending === "ok"; turns.push(text(150), nextPrompt(turns))) {
        ending = await outcome(callers[model](provider.url, fetch, { turns, cached: true, limit }))
      }
    })
    expect(ending).toBe("StepBlocked BudgetExceeded")
    return { spentUsd, calls: provider.requests.length }
  }

  it("uses at least $3.90 of $5 on Opus, and stays under $5 if its cache is lost on the last call", async () => {
    const cached = await work("claude-opus-4-8", 5, { limit: 64_000 })
    const lost = await work("claude-opus-4-8", 5, { limit: 64_000, losesCacheAt: cached.calls - 1 })
    console.log(`Opus under $5: $${cached.spentUsd} in ${cached.calls} calls, or $${lost.spentUsd} with the cache lost`)
    expect(cached.spentUsd).toBeGreaterThanOrEqual(3.9)
    expect(lost.spentUsd).toBeGreaterThan(cached.spentUsd + 0.5)
  })

  it("uses most of $1 on every model", async () => {
    const shares = {}
    for (const model of allModels) shares[model] = (await work(model, 1)).spentUsd
    console.table(Object.entries(shares).map(([model, share]) => ({ model, used: percent(share) })))
    expect(Math.min(...Object.values(shares))).toBeGreaterThan(0.7)
  })
})

it.each(allModels)("a route's streaming Response is read whole, with three calls to %s in it", async (model) => {
  await using provider = await startProvider({ outputTokens: () => 100 })
  const { shield } = testShield()
  let summary
  const response = await shield.session({ limits: { usd: 1 } }, (session) => {
    summary = session.summary
    async function* answers() {
      for (let turn = 0; turn < 3; turn++)
        yield Buffer.from(await outcome(callers[model](provider.url, shield.fetch, { turns: [`Turn ${turn}`] })))
    }
    return new Response(ReadableStream.from(answers()))
  })
  expect(await response.text()).toBe("okokok")
  expect((await summary()).spentUsd).toBeCloseTo(provider.billedUsd(), 8)
})

it("a $0.01 step runs at once behind a waiting $0.60 step, which runs when there is room", async () => {
  await testShield().shield.session({ limits: { usd: 1 } }, async ({ step }) => {
    const [work, order] = [gate(), []]
    const first = step(() => work.promise, costing(0.5, 0.1))
    const large = step(() => order.push("large"), costing(0.6))
    await step(() => order.push("small"), costing(0.01))
    work.resolve()
    await Promise.all([first, large])
    expect(order).toEqual(["small", "large"])
  })
})
