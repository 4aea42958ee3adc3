/** @module-tag process */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { gzipSync } from "node:zlib"
import { calcPrice, waitForUpdate } from "@pydantic/genai-prices"
import { Breakwater, Pricing } from "breakwater"
import { createShield } from "breakwater/promise"
import { Effect } from "effect"
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest"
import { gpt9, listed, newStateFolder, openAi, provider, serveCatalogues } from "../support/catalogues.ts"
import { command, run } from "../support/command.ts"

let folder
beforeEach(() => void (folder = newStateFolder()))

const saved = (name = "") => join(folder, "breakwater/breakwater-prices", name)

const write = (name, text) => (writeFileSync(join(folder, name), text), join(folder, name))

const lookUp = async (...args) => JSON.parse((await run(["prices", ...args, "--json"])).stdout)

/** As a program that starts now finds them. */
const pricesOf = (queries) =>
  Pricing.use((pricing) =>
    Effect.forEach(queries, (query) => pricing.priceOf({ atMillis: Date.now(), inputTokens: 0, ...query }))
  ).pipe(Effect.provide(Breakwater.layerMemory), Effect.runPromise)

const priceOf = async (model, query = {}) => (await pricesOf([{ model, ...query }]))[0]

const million = (model) => ({ model, maxInputTokens: 0, maxOutputTokens: 1_000_000 })

/** What a million tokens of output are charged under a cap, or why they are blocked. */
const charge = (shield, model) =>
  shield
    .session({ limits: { usd: 1000 } }, async (session) => {
      await session.step(async () => {}, million(model))
      return (await session.summary()).spentUsd
    })
    .catch((stop) => stop.reason._tag)

describe("prices MODEL", () => {
  it("shows each rate, by length of input, and where it is from", async () => {
    const { stdout } = await run(["prices", "gemini-2.5-pro"])
    expect(stdout).toMatch(/ABOVE 200,000 OF INPUT\n +Input +\$1.25 +\$2.50\n +Output +\$10.00 +\$15.00/)
    expect(stdout).toMatch(/Longest answer +65,536 tokens\n +From +Google's list price, as installed/)
    expect(await lookUp("gemini-2.5-pro")).toMatchObject({
      source: "installed",
      price: { inputPerMillion: 1.25, maxOutputTokens: 65_536 },
      longContext: [{ aboveTokens: 200_000, price: { outputPerMillion: 15 } }]
    })
  })

  it("takes a tier and a host", async () => {
    expect((await lookUp("gpt-5.4:priority")).price.inputPerMillion).toBe(5)
    expect(await lookUp("openai/gpt-oss-120b", "--url", "https://api.groq.com/openai/v1")).toMatchObject({
      provider: "Groq",
      price: { inputPerMillion: 0.15 }
    })
  })

  it.each([
    ["openai/gpt-4o", "https://ai-gateway.vercel.sh/v1", 2.5],
    ["claude-sonnet-4-6", "https://us-east5-aiplatform.googleapis.com", 3.3]
  ])("gives the price that the guard books for %s at %s", async (model, url, inputPerMillion) => {
    expect((await lookUp(model, "--url", url)).price.inputPerMillion).toBeCloseTo(inputPerMillion, 9)
  })

  it("follows the descriptions of hosts, as the guard does", async () => {
    const hosts = {
      "llm.example.com": { prices: { "gpt-4o": { inputPerMillion: 7, outputPerMillion: 9 } } },
      "groq.example.com": { like: "groq" },
      localhost: { free: true }
    }
    const env = { BREAKWATER_HOSTS: write("hosts.json", JSON.stringify(hosts)) }
    const at = async (url, model) => JSON.parse((await run(["prices", model, "--url", url, "--json"], env)).stdout)
    expect(await at("https://llm.example.com", "gpt-4o")).toMatchObject({
      source: "host",
      price: { inputPerMillion: 7 }
    })
    expect(await at("https://groq.example.com", "openai/gpt-oss-120b")).toMatchObject({ provider: "Groq" })
    expect(await at("http://localhost:8000", "gpt-4o")).toMatchObject({ source: "host", price: { inputPerMillion: 0 } })
  })

  it("gives the nearest names and the remedies for an unknown model", async () => {
    const { code, stdout, stderr } = await run(["prices", "claude-sonet-4-6", "--json"])
    expect([code, stdout]).toEqual([3, ""])
    expect(stderr).toContain("have one: claude-sonnet-4-6,")
    expect(stderr).toMatch(/prices update\n.*\n {2}breakwater prices set claude-sonet-4-6 --input N --output N/)
  })
})

describe("prices update", () => {
  it(
    "prices a new model for a program that is already running, and nothing else fetches",
    { tags: "smoke" },
    async () => {
      await using catalogues = await serveCatalogues()
      await using shield = createShield({ store: "memory" })
      expect(await charge(shield, "gpt-9")).toBe("UnpricedModel")

      const { code, stdout } = await run(catalogues.update)
      expect([code, stdout]).toEqual([0, expect.stringMatching(/prices of 1 model, .*\n.*output limits of 3 models/)])
      expect(await charge(shield, "gpt-9")).toBe(12)
      expect(await lookUp("gpt-9")).toMatchObject({
        source: "downloaded",
        longContext: [{ price: { inputPerMillion: 6 } }]
      })
      expect(await priceOf("gpt-9", { tier: "priority" })).toMatchObject({ outputPerMillion: 24 })
      expect(await priceOf("gpt-9", { atMillis: 0 })).toMatchObject({ outputPerMillion: 90 })
      // A model that the download lacks keeps its price, and the package's other users keep its table.
      expect(await charge(shield, "gpt-4o")).toBe(10)
      expect(calcPrice({}, "gpt-9")).toBeNull()
      expect(catalogues.requests.toSorted()).toEqual(["/limits", "/prices"])
      expect(readdirSync(saved()).toSorted()).toEqual(["list-prices.json", "output-limits.json"])
    }
  )

  it("gives the same prices from a download of the whole installed table", async () => {
    const table = await waitForUpdate()
    const urls = [
      "https://x.openai.azure.com/v1",
      "https://openrouter.ai/api/v1",
      "https://aiplatform.googleapis.com/v1"
    ]
    const ids = new Set(table.flatMap(({ models }) => models.map(({ id }) => id)))
    const queries = [...ids].flatMap((model) => [
      { model, tier: "priority" },
      { model },
      ...urls.map((url) => ({ model, url }))
    ])
    const atMillis = Date.now()
    const dated = queries.map((query) => ({ ...query, atMillis }))
    const before = await pricesOf(dated)

    // The published file leaves out the `type` of a condition.
    const published = JSON.stringify(table).replace(/,"type":"(start_date|time_of_date)"/g, "")
    await using catalogues = await serveCatalogues({ prices: JSON.parse(published), limits: {} })
    expect((await run(catalogues.update)).stdout).toMatch(/prices of 1,\d{3} models/)
    expect(await pricesOf(dated)).toEqual(before)
    expect((await lookUp("gpt-4o")).source).toBe("downloaded")
  })

  it("takes a changed price, but not one that the installed table knows to be older", async () => {
    const prices = { input_mtok: 1, output_mtok: 2 }
    await using catalogues = await serveCatalogues({
      prices: [openAi(listed("gpt-4o", prices), listed("gpt-5.6-sol", prices))]
    })
    await run(catalogues.update)
    expect((await priceOf("gpt-4o")).outputPerMillion).toBe(2)
    expect((await priceOf("gpt-5.6-sol")).outputPerMillion).toBe(20)
  })

  it("makes nothing free, and passes over the entries that it cannot use", async () => {
    const models = [
      listed("gpt-4o", { input_mtok: 0, output_mtok: 0 }),
      listed("gpt-4o-mini", { input_mtok: 0.15 }),
      listed("gpt-empty", {}),
      listed("gpt-by-the-hour", { input_mtok: 1, output_mtok: 1, thinking_hours: 5 }),
      listed("gpt-by-the-moon", [{ constraint: { phase: "full" }, prices: { input_mtok: 1, output_mtok: 1 } }])
    ]
    await using catalogues = await serveCatalogues({ prices: [openAi(...models, gpt9)] })
    expect(await run(catalogues.update)).toMatchObject({ code: 0, stderr: "" })
    const found = await pricesOf([...models, gpt9].map(({ id }) => ({ model: id })))
    expect(found.map((price) => price?.outputPerMillion)).toEqual([10, 0.6, undefined, undefined, undefined, 12])
  })

  it("gives each host its own output limit, also for a price of one's own", async () => {
    await using catalogues = await serveCatalogues()
    await run(catalogues.update)
    await run(["prices", "set", "acme/large", "--input", "1", "--output", "1"])
    const urls = ["https://api.groq.com/openai/v1", "https://api.acme.test/v1/chat", "http://127.0.0.1:8000/v1"]
    const found = await pricesOf([
      ...urls.map((url) => ({ model: "Acme/Large", url })),
      { model: "gpt-9", url: urls[2] }
    ])
    expect(found.map((price) => price.listedOutputTokens)).toEqual([32_768, 50_000, undefined, 200_000])
  })

  const zeros = gzipSync(Buffer.alloc(33 * 2 ** 20, " "))

  it.each([
    ["an error", (response) => response.writeHead(503).end(), "the server answered 503"],
    ["a page", (response) => response.end("<html>Sign in</html>"), "it is not JSON"],
    ["half a file", (response) => response.end('[{"id":"open'), "it is not JSON"],
    ["a lost connection", (response) => response.destroy(), "the connection failed"],
    ["a stall", (response) => response.write("["), "it took over 2 s"],
    ["a huge file", (response) => response.writeHead(200, { "content-encoding": "gzip" }).end(zeros), "over 32 MiB"],
    ["a loop", (response) => response.writeHead(302, { location: "/prices" }).end(), "redirects over 5 times"],
    ["a redirect out of HTTP", (response) => response.writeHead(302, { location: "data:,[]" }).end(), "not https://"],
    ["another format", { data: [] }, "not in the format of genai-prices"],
    ["no models", [], "it lists no model"],
    ["a negative price", [openAi(listed("gpt-9", { input_mtok: -1 }))], "input_mtok"],
    ["a price as text", [openAi(listed("gpt-9", { input_mtok: "1" }))], "input_mtok"],
    ["a broken pattern", [provider("acme", [gpt9], { api_pattern: "(" })], "api_pattern"]
  ])("keeps the old prices after %s", async (_kind, reply, cause) => {
    await using catalogues = await serveCatalogues()
    await run(catalogues.update)
    const before = readFileSync(saved("list-prices.json"), "utf8")

    catalogues.replies.prices = reply
    const { code, stdout, stderr } = await run([
      ...catalogues.update,
      "--timeout",
      cause.includes("took over") ? "2" : "60"
    ])
    expect([code, stdout]).toEqual([6, expect.stringContaining("Updated the output limits")])
    expect(stderr).toContain("The prices stay as they were.")
    expect(stderr).toContain(cause)
    expect(readFileSync(saved("list-prices.json"), "utf8")).toBe(before)
    expect(readdirSync(saved())).toHaveLength(2)
  })

  it.each([
    ["a changed digit", (text) => text.replace('"output_mtok":12', '"output_mtok":0')],
    ["a lost end", (text) => text.slice(0, 200)],
    ["nothing", () => ""],
    ["null", () => "null"],
    ["other bytes", () => Buffer.from([0xff, 0, 0xfe])]
  ])("ignores a saved file with %s, and says so", async (_kind, damage) => {
    await using catalogues = await serveCatalogues()
    await run(catalogues.update)
    writeFileSync(saved("list-prices.json"), damage(readFileSync(saved("list-prices.json"), "utf8")))

    await using shield = createShield({ store: "memory" })
    expect([await charge(shield, "gpt-9"), await charge(shield, "gpt-4o")]).toEqual(["UnpricedModel", 10])
    expect(await run(["prices", "gpt-4o"])).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/list-prices.json is ignored: .* Run `breakwater prices update`/)
    })
    await run(catalogues.update)
    expect(await charge(shield, "gpt-9")).toBe(12)
  })
})

describe("prices set", () => {
  it("lets the model that a refusal names through, by the command that it gives", async () => {
    await using shield = createShield({ store: "memory" })
    const { message } = await shield
      .session({ limits: { usd: 100 } }, (session) => session.step(async () => {}, million("Acme-Large")))
      .catch((stop) => stop)
    const figures = ["2", "8"]
    const words = /`breakwater (prices set .*?)`/.exec(message)[1].split(" ")
    await run(words.map((word) => (word === "N" ? figures.shift() : word)))

    expect(await charge(shield, "Acme-Large")).toBe(8)
    expect(await priceOf("acme-large")).toMatchObject({ cacheWritePerMillion: 2.5, cacheWriteHourPerMillion: 4 })
    expect((await run(["prices", "unset", "ACME-large"])).stdout).toBe('"ACME-large" now has no price.\n')
    await expect.poll(() => charge(shield, "Acme-Large")).toBe("UnpricedModel")
  })

  it("prices a model like another, in each tier and at each length", async () => {
    await run(["prices", "set", "gpt-9", "--like", "gpt-5.4"])
    for (const query of [{}, { tier: "priority" }, { inputTokens: 300_000 }])
      expect(await priceOf("gpt-9-2027-01-01", query)).toEqual(await priceOf("gpt-5.4", query))

    await using catalogues = await serveCatalogues()
    expect((await run(catalogues.update)).stdout).toContain("The price that you set for gpt-9 still comes before")
  })

  it("shows for a tier what a call in it is charged", async () => {
    await run(["prices", "set", "gpt-9:priority", "--like", "gpt-5.4"])
    expect(await lookUp("gpt-9:priority")).toMatchObject({ source: "set", price: { inputPerMillion: 5 } })
    expect(await priceOf("gpt-9", { tier: "priority" })).toMatchObject({ inputPerMillion: 5 })
    expect(await run(["prices", "set", "gpt-9:ultrafast", "--like", "gpt-4o"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("in the ultrafast tier")
    })
  })

  it.each([
    [["--input", "1"], "Give --input and --output"],
    [["--input", "1,5", "--output", "2"], "dollars per million tokens"],
    [["--input=-1", "--output", "2"], "dollars per million tokens"],
    [["--like", "gpt-4o", "--input", "1"], "not both"],
    [["--like", "gpt-nothing"], '"gpt-nothing" is not one'],
    [["--like", "gpt-4.1"], '"gpt-4.1" is not one']
  ])("refuses %j", async (flags, message) => {
    const { code, stderr } = await run(["prices", "set", "gpt-4.1", ...flags])
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)])
    expect((await lookUp()).set).toEqual({})
  })
})

describe("a prices file", () => {
  const yaml = (output) => `gpt-4o:\n  inputPerMillion: 1\n  outputPerMillion: ${output}\nmine: { like: gpt-4o }\n`

  it("comes before a price that was set, by a flag or by the environment, as YAML or JSON", async () => {
    await run(["prices", "set", "GPT-4o", "--input", "5", "--output", "5"])
    expect(await lookUp("mine", "--prices", write("p.yaml", yaml(3)))).toMatchObject({
      source: "file",
      like: "gpt-4o",
      price: { outputPerMillion: 3 }
    })
    const BREAKWATER_PRICES = write("p.json", '{"GPT-4O": {"inputPerMillion": 1, "outputPerMillion": 4}}')
    expect((await run(["prices", "gpt-4o"], { BREAKWATER_PRICES })).stdout).toMatch(/Output +\$4.00/)

    vi.stubEnv("BREAKWATER_PRICES", BREAKWATER_PRICES)
    expect((await priceOf("gpt-4o")).outputPerMillion).toBe(4)
  })

  it("is followed as it changes, and its last good prices outlast a mistake or its loss", async () => {
    const prices = write("p.yaml", yaml(3))
    await using shield = createShield({ store: "memory", prices })
    write("p.yaml", yaml(30))
    await expect.poll(() => charge(shield, "mine")).toBe(30)
    for (const spoil of [() => write("p.yaml", yaml("lots")), () => write("p.yaml", ""), () => rmSync(prices)]) {
      spoil()
      // A model with no price makes the guard look at its files at once.
      expect([await charge(shield, "unknown"), await charge(shield, "mine")]).toEqual(["UnpricedModel", 30])
    }
    expect((await shield.check("bash", { command: `rm ${prices}` })).rule).toBe("breakwater.own-files")
  })

  it.each([
    [yaml("2,5"), ':3: gpt-4o.outputPerMillion must be a number of dollars, zero or more, not "2,5".'],
    [yaml(""), ":3: gpt-4o.outputPerMillion must be a number of dollars"],
    ["a:\n  inputPerMillion: 1\n", ":2: a.outputPerMillion is missing."],
    [
      "a:\n  input: 1\n  output: 2\n",
      ":2: a.input is not an option. The options are inputPerMillion, outputPerMillion"
    ],
    ["a: 5\n", ":1: a must be an object"],
    ["- a\n", ":1: the value must be an object with a price for each model's name."],
    [`${yaml(1)}GPT-4o: { like: o3 }\n`, ":5: GPT-4o is priced twice"],
    [`${yaml(1)}mine: { like: o3 }\n`, ":5: Map keys must be unique"],
    ["a: { like: o3, outputPerMillion: 1 }\n", ":1: a.outputPerMillion is not an option"],
    ['{\n  // Ours\n  "gpt-4o": { "like": "o3" }\n}\n', ":2: A comment must start with #"],
    ['// Ours\n{\n  "gpt-4o": { "like": "o3" }\n}\n', ":1: A comment must start with #"],
    [`\`\`\`yaml\n${yaml(1)}\`\`\`\n`, ":1: Take out the lines of ```"],
    ["# Nothing yet\n", ": The file is empty"]
  ])("is refused with the line of a mistake: %j", (text, message) => {
    const prices = write("p.yaml", text)
    expect(() => createShield({ prices })).toThrow(prices + message)
  })

  it("prices what a gateway is told, and so does an update while the gateway runs", async () => {
    const { key } = JSON.parse((await run(["keys", "create", "--role", "agent", "--agent", "writer", "--json"])).stdout)
    const gateway = spawn(process.execPath, [command, "serve", "--port", "0", "--prices", write("p.yaml", yaml(3))])
    onTestFinished(() => void gateway.kill())
    const [url] = /http:\/\/[\d.:]+/.exec((await once(gateway.stdout, "data"))[0])
    const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" }
    const post = async (path, body) =>
      (await fetch(`${url}/v1/${path}`, { method: "POST", headers, body: JSON.stringify(body) })).json()
    const costOf = async (model) => {
      const { id } = await post("holds", { maxUsd: 50, model })
      return (await post("holds/settle", { id, usage: { inputTokens: 0, outputTokens: 1_000_000 } })).costUsd
    }
    await post("agents/register", { agent: "writer", budget: { usd: 1000 } })
    expect([await costOf("mine"), await costOf("gpt-9")]).toEqual([3, 50])

    await using catalogues = await serveCatalogues()
    await run(catalogues.update)
    expect(await costOf("gpt-9")).toBe(12)
  })

  it("stops a gateway from starting if it is broken, but never a kill", async () => {
    const BREAKWATER_PRICES = join(folder, "missing.yaml")
    expect(await run(["serve", "--port", "0"], { BREAKWATER_PRICES })).toMatchObject({
      code: 2,
      stderr: `${BREAKWATER_PRICES}: The prices cannot be read: there is no such file.\n`
    })
    await run(["budget", "set", "writer", "--usd", "1"])
    expect((await run(["kill", "writer"], { BREAKWATER_PRICES })).code).toBe(0)
  })
})
