import { describe, expect, it } from "vitest"
import { stopIn } from "../test/support/calls.ts"
import { seeded, splitAtRandom } from "../test/support/random.ts"
import { testShield } from "../test/support/shield.ts"
import { listData, readData, readLines } from "./data.ts"

const cases = readLines("hosts/cases.jsonl")
const SPLITS = 10

/** Azure passes on xAI's field for the cost, with a zero in it, and then bills the call itself. */
const billedUsd = ({ url, expected }) =>
  url.includes(".azure.com") ? expected.list_usd : (expected.reported_usd ?? expected.list_usd)

/** Plays a recording back, in chunks of random sizes, and gives what the caller read and was charged. */
const replay = ({ url, request, status, content_type, reply }, seed, options) => {
  const chunks = splitAtRandom(readData(`hosts/${reply}`), seeded(seed))
  const { shield, setDate } = testShield({
    fetch: async () => new Response(ReadableStream.from(chunks), { status, headers: { "content-type": content_type } })
  })
  setDate("2026-08-22T12:00:00Z")
  return shield.session(options, async (session) => {
    const response = await session.fetch(url, { method: "POST", body: JSON.stringify(request) })
    return { bytes: Buffer.from(await response.arrayBuffer()), ...(await session.summary()) }
  })
}

/** These use a hosted tool, fallback models or a file, or a model that searches by itself. */
const unbounded = /openrouter-(models|advisor|search|file)|xai-responses-search|groq-compound/

describe(`${cases.length} recorded calls to other hosts, each split at random bytes in ${SPLITS} ways`, () => {
  it.each(cases)("$name", async (recorded) => {
    const { name, expected, status, reply } = recorded
    const usd = expected && billedUsd(recorded)
    // A cap would refuse a model that has no price.
    const limits = usd === undefined || status !== 200 ? {} : { usd: 100 }
    const options = { limits, ...(unbounded.test(name) && { allowanceUsd: 0.1 }) }

    for (let seed = 0; seed < SPLITS; seed++) {
      const { bytes, spentUsd, unconfirmedUsd, tokens, unpriced } = await replay(recorded, seed, options)
      expect(bytes.equals(readData(`hosts/${reply}`)), bytes.toString("latin1", 0, 300).replace(/[^ -~]/g, "")).toBe(
        true
      )
      if (expected) expect(tokens).toBe(expected.input_tokens + expected.output_tokens)

      if (status !== 200) expect(spentUsd).toBe(0)
      else if (!expected) expect(unconfirmedUsd).toSatisfy((charged) => charged > 0 && charged === spentUsd)
      else if (usd === undefined) expect(unpriced).toBe(1)
      else expect([Math.abs(spentUsd - Number(usd)) < 1.1e-9 ? usd : spentUsd, unconfirmedUsd]).toEqual([usd, 0])
    }
  })
})

const agentRequests = listData("agents").flatMap((file) =>
  JSON.parse(readData(`agents/${file}`)).requests.map((request) => ({ file, ...request }))
)

/** No catalogue has these two, so their requests are refused until they have a price. All others pass with no option. */
const prices = { "claude-opus-5-6": { like: "claude-opus-5-5" }, "gpt-6.3-astra": { like: "gpt-6-astra" } }

describe(`${agentRequests.length} requests of coding agents and Python clients`, () => {
  it.each(agentRequests)(
    "need no allowance, and nothing declared harmless: $file, $kind",
    async ({ path, headers, body }) => {
      const stopWith = (options) =>
        testShield({ ...options, fetch: async () => Response.json({}) }).shield.session(
          { limits: { usd: 5, tokens: 1_000_000 } },
          ({ fetch }) =>
            stopIn(fetch(`http://127.0.0.1${path}`, { method: "POST", headers, body: JSON.stringify(body) }))
        )
      const isUnpriced = body.model in prices
      if (isUnpriced) expect((await stopWith({})).message).toContain(`breakwater prices set ${body.model}`)
      expect(await stopWith(isUnpriced ? { prices } : {})).toBeUndefined()
    }
  )
})
