/** Made-up models in the formats of the two public catalogues, and a loopback server for them. */
import { mkdtempSync } from "node:fs"
import { join } from "node:path"
import { vi } from "vitest"
import { sendJson, serve } from "./server.ts"

/** So that what one test saves does not reach the next. The folder is removed with the one around it. */
export const newStateFolder = () => {
  const folder = mkdtempSync(join(process.env.XDG_STATE_HOME, "state-"))
  vi.stubEnv("XDG_STATE_HOME", folder)
  return folder
}

export const listed = (id, prices, rest = {}) => ({ id, name: id, match: { equals: id }, prices, ...rest })

export const provider = (id, models, rest = {}) => ({
  id,
  name: id,
  api_pattern: `https://api\\.${id}\\.com`,
  pricing_urls: [],
  models,
  ...rest
})

export const openAi = (...models) => provider("openai", models, { model_match: { starts_with: "gpt-" } })

export const gpt9 = listed(
  "gpt-9",
  [
    { prices: { input_mtok: 9, output_mtok: 90 } },
    {
      constraint: { start_date: "2020-01-01" },
      prices: { input_mtok: { base: 3, tiers: [{ start: 272_000, price: 6 }] }, cache_read_mtok: 0.3, output_mtok: 12 }
    }
  ],
  {
    context_window: 400_000,
    price_variants: [{ when: { service_tier: "priority" }, prices: { input_mtok: 7, output_mtok: 24 } }]
  }
)

const host = (id, limits, rest = {}) => ({
  id,
  name: id,
  env: ["KEY"],
  npm: "@ai-sdk/openai-compatible",
  doc: "",
  models: Object.fromEntries(
    Object.entries(limits).map(([model, [context, output]]) => [model, { id: model, limit: { context, output } }])
  ),
  ...rest
})

const modelsDev = {
  openai: host("openai", { "gpt-9": [400_000, 200_000], "an-embedding": [8000, 1] }),
  groq: host("groq", { "Acme/Large": [131_072, 32_768] }),
  acme: host("acme", { "Acme/Large": [100_000, 100_000] }, { api: "https://api.acme.test/v1" })
}

/** Each of `replies` is a body to send as JSON, or a function that writes the response. */
export const serveCatalogues = async (replies = {}) => {
  const current = { prices: [openAi(gpt9)], limits: modelsDev, ...replies }
  const requests = []
  const server = await serve(({ url }, response) => {
    requests.push(url)
    const reply = current[url.slice(1)]
    return typeof reply === "function" ? reply(response) : sendJson(response, reply)
  })
  const update = ["prices", "update", "--prices-url", `${server.url}/prices`, "--limits-url", `${server.url}/limits`]
  return { ...server, replies: current, requests, update }
}
