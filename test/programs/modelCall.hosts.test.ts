import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { createShield } from "breakwater/promise"
import { describe, expect, it } from "vitest"
import { stopIn } from "../support/calls.ts"
import { answer, limitIn, withHost } from "../support/hosts.ts"
import { sendEvents } from "../support/provider.ts"
import { sendJson } from "../support/server.ts"
import { gate, testShield } from "../support/shield.ts"
import { temporaryFolder } from "../support/stores.ts"
import { data, replyFor } from "../support/wire.ts"

const OPENAI = "https://api.openai.com/v1/responses"
const ANTHROPIC = "https://api.anthropic.com/v1/messages"
const XAI = "https://api.x.ai/v1/chat/completions"
const ROUTER = "https://openrouter.ai/api/v1/chat/completions"
const GATEWAY_CHAT = "https://ai-gateway.vercel.sh/v1/chat/completions"
const OWN = "https://llm.example.com/v1/chat/completions"
const azureAt = (name) => `https://mine.openai.azure.com/openai/deployments/${name}/chat/completions?api-version=1`
const vertexAt = (model) =>
  `https://us-east5-aiplatform.googleapis.com/v1/projects/mine/locations/us-east5/publishers/${model}`

const plain = ({ path, json }) => answer(path, { model: json.model, output: 10 })
const count = (outcomes, outcome) => outcomes.filter((each) => each === outcome).length
const spentBy = async (session) => (await session.summary()).spentUsd

/** Answers as `model`, with up to `wanted` tokens, and bills them at these dollars a million. */
const billing =
  ({ model, wanted = 5000, rates: [inputRate, outputRate], feeUsd = 0, reports = () => ({}) }) =>
  ({ path, json, bill }) => {
    const output = Math.min(wanted, limitIn(json))
    const usd = bill((100 * inputRate + output * outputRate) / 1e6 + feeUsd)
    return answer(path, { model: model ?? json.model, output, cut: output < wanted, usage: reports(usd) })
  }

it("writes no output limit for ChatGPT, which refuses one, and blocks the call after an answer that passed the cap", () => {
  const handle = billing({ wanted: 120_000, rates: [2.5, 10] })
  return withHost({ handle }, async ({ burst, received }) => {
    const call = () => burst(1, "https://chatgpt.com/backend-api/codex/responses", { model: "gpt-5", input: "Hi" })
    expect([await call(), await call()].flat()).toEqual(["ok", "BudgetExceeded"])
    expect(received.map(({ json }) => limitIn(json))).toEqual([Infinity])
  })
})

describe("a host that bills reasoning outside the output limit", () => {
  const grok = { model: "grok-4.3", max_tokens: 100 }
  const handle = ({ path, bill }) => {
    const usd = bill((100 * 1.25 + 390_100 * 2.5) / 1e6)
    const usage = { total_tokens: 390_200, cost_in_usd_ticks: Math.round(usd * 1e10) }
    return answer(path, { model: "grok-4.3", output: 100, usage })
  }

  it.each([
    [XAI, grok],
    [OWN, grok],
    [ROUTER, { ...grok, model: "x-ai/grok-4.3" }],
    [GATEWAY_CHAT, { ...grok, model: "xai.grok-4.3" }]
  ])("is refused under a cap that the context window does not fit in, at %s", (url, request) =>
    withHost({ options: { limits: { usd: 0.1 } }, handle }, async ({ post, received }) => {
      expect((await stopIn(post(url, request))).message).toMatch(/reasoning, beyond the request's limit.*allowanceUsd/)
      expect(received).toEqual([])
    })
  )

  it("reserves the context window, so a burst keeps the cap", () =>
    withHost({ options: { limits: { usd: 5 } }, handle }, async ({ burst, billedUsd, session }) => {
      expect(count(await burst(20, XAI, grok), "ok")).toBe(3)
      expect(await spentBy(session)).toBeCloseTo(billedUsd(), 9)
    }))

  it("is known by the reply, behind a deployment's name", () => {
    const shield = { prices: { "grok-4.3": { inputPerMillion: 1.25, outputPerMillion: 2.5, contextWindow: 1e6 } } }
    return withHost({ shield, options: { limits: { usd: 5 } }, handle }, async ({ burst, billedUsd }) => {
      await burst(20, azureAt("chat"), { max_tokens: 100 })
      expect(billedUsd()).toSatisfy((usd) => usd > 2 && usd <= 5)
    })
  })

  it("keeps to the limit of a model that does not reason", () =>
    withHost({ options: { limits: { usd: 0.01 } }, handle: plain }, async ({ post }) => {
      expect((await post(XAI, { ...grok, model: "grok-4-1-fast-non-reasoning" })).status).toBe(200)
    }))
})

describe("what is not known to be free", () => {
  const gpt = { model: "gpt-5.4", max_output_tokens: 100 }
  const claude = { model: "claude-sonnet-4-6", max_tokens: 100 }
  const routed = { model: "openai/gpt-4o-mini", max_tokens: 100 }
  const update = { type: "configuration_update", tools: { add: [{ definition: { type: "code_interpreter" } }] } }
  const addition = { type: "tool_addition", tool: { definition: { type: "web_search_20250305" } } }
  const gateway = (options) => ({ prompt: [], providerOptions: { gateway: options } })
  const GATEWAY = "https://ai-gateway.vercel.sh/v4/ai/language-model"
  const headers = { "ai-language-model-id": "openai/gpt-4o" }

  describe.each([
    [{ usd: 1 }, "allowanceUsd"],
    [{ tokens: 100_000 }, "allowanceTokens"]
  ])("is refused by name under %j", (limits, option) => {
    it.each([
      ["multi_agent", OPENAI, { ...gpt, multi_agent: { enabled: true } }],
      ["code_interpreter", OPENAI, { ...gpt, input: [update] }],
      ["mcp", OPENAI, { ...gpt, input: [{ type: "tool_search_output", tools: [{ type: "mcp" }] }] }],
      ["swarm", OPENAI, { ...gpt, input: [{ type: "swarm" }] }],
      ["web_search_20250305", ANTHROPIC, { ...claude, messages: [{ role: "user", content: [addition] }] }],
      ["models", ROUTER, { ...routed, models: ["openai/o1-pro"] }],
      ["plugins", ROUTER, { ...routed, plugins: [{ id: "web" }] }],
      ["preset", ROUTER, { ...routed, preset: "mine" }],
      ["provider", OWN, { model: "gpt-4o", provider: { order: ["dear"] } }],
      ["models", GATEWAY, gateway({ models: ["openai/o1-pro"] })],
      ["models", GATEWAY_CHAT, { ...routed, providerOptions: { gateway: { models: ["openai/o1-pro"] } } }],
      ["boost", GATEWAY, gateway({ boost: true })],
      ["runs tools by itself", "https://api.groq.com/openai/v1/chat/completions", { model: "groq/compound" }],
      ["/v1/interactions", "https://llm.example.com/v1/interactions", gpt]
    ])("%s at %s", (name, url, request) => {
      const shield = { prices: { "groq/compound": { inputPerMillion: 1, outputPerMillion: 1 } } }
      return withHost({ options: { limits }, shield, handle: plain }, async ({ post, received }) => {
        const { reason } = await stopIn(post(url, request, headers))
        expect(reason).toMatchObject({
          _tag: "UnboundedCost",
          detail: expect.stringContaining(name.replace("/v1", ""))
        })
        expect(reason.detail).toContain(option)
        expect(received).toEqual([])
      })
    })
  })

  it("does not include the AI Gateway's choice of provider, in Chat Completions", () =>
    withHost({ handle: plain }, async ({ post }) => {
      const request = { ...routed, providerOptions: { gateway: { order: ["azure"] } } }
      expect([(await post(GATEWAY_CHAT, request)).status, (await post(OWN, request)).status]).toEqual([200, 402])
    }))

  it("passes once the option in its refusal declares it harmless, on that host alone", async () => {
    const request = { model: "gpt-4o", team: "search" }
    const { message } = await withHost({ handle: plain }, ({ post }) => stopIn(post(OWN, request)))
    expect(message).toContain('hosts: { "llm.example.com": { harmless: ["team"] } }')
    const shield = { hosts: { "llm.example.com": { harmless: ["team"] } } }
    await withHost({ shield, handle: plain }, async ({ post }) => {
      expect((await post(OWN, request)).status).toBe(200)
      expect((await post(ROUTER, request)).status).toBe(402)
    })
  })

  it("is charged the allowance in tokens, at an endpoint that is not known", () =>
    withHost({ options: { limits: { tokens: 100_000 }, allowanceTokens: 30_000 }, handle: plain }, async (host) => {
      expect(count(await host.burst(11, "https://llm.example.com/v1/interactions", {}), "ok")).toBe(3)
      expect((await host.session.summary()).tokens).toBe(90_000)
    }))

  it("is refused under a stored token limit that this process has not read yet", async () => {
    const store = join(temporaryFolder(), "state.db")
    await testShield({ store }).shield.register("bot", { tokens: 1000 })
    await withHost({ shield: { store }, options: { agent: "bot" }, handle: plain }, async ({ post }) => {
      expect((await stopIn(post("https://llm.example.com/v1/interactions", {})))?.reason.limit).toBe("tokens")
    })
  })
})

describe("a deployment", () => {
  const asGpt4o = billing({ model: "gpt-4o-2024-11-20", rates: [2.5, 10] })

  it.each(["gpt-4o-mini", "production"])("named %s that answers as gpt-4o keeps the cap in a burst", (name) =>
    withHost({ handle: asGpt4o }, async ({ burst, billedUsd, session }) => {
      expect(count(await burst(100, azureAt(name), { max_tokens: 5000 }), "ok")).toBe(19)
      expect(billedUsd()).toBeLessThanOrEqual(1)
      expect(await spentBy(session)).toBeCloseTo(billedUsd(), 9)
    })
  )

  it.each([
    ["web search", {}, { type: "web_search" }],
    ["a tool that needs an allowance", { allowanceUsd: 0.01 }, { type: "file_search" }]
  ])("keeps the cap in a burst of calls with %s", (_name, allowance, tool) => {
    const handle = billing({ model: "gpt-5.4", wanted: 30_000, rates: [2.5, 15] })
    return withHost({ options: { limits: { usd: 2 }, ...allowance }, handle }, async ({ burst, billedUsd }) => {
      const request = { model: "gpt-5-nano", max_output_tokens: 30_000, tools: [tool] }
      await burst(30, "https://mine.openai.azure.com/openai/v1/responses", request)
      expect(billedUsd()).toSatisfy((usd) => usd > 1 && usd <= 2)
    })
  })

  it.each([
    ["gpt-4o-mini", {}],
    // LangChain names this model in the body, whatever the deployment runs.
    ["production", { model: "gpt-3.5-turbo" }]
  ])("named %s keeps the cap from its first call, once it has a price", (name, request) => {
    const shield = { prices: { [name]: { like: "gpt-5" } } }
    const handle = billing({ model: "gpt-5", wanted: 100_000, rates: [1.25, 10] })
    return withHost({ shield, options: { limits: { usd: 0.5 } }, handle }, async ({ burst, billedUsd }) => {
      await burst(1, azureAt(name), request)
      expect(billedUsd()).toSatisfy((usd) => usd > 0.1 && usd <= 0.5)
    })
  })

  it("gets the older field for the output limit if it refuses the newer one", () => {
    const message = "Unrecognized request argument supplied: max_completion_tokens"
    const handle = (call, response) =>
      call.json.max_completion_tokens ? sendJson(response, { error: { message } }, 400) : asGpt4o(call)
    return withHost({ options: { limits: { usd: 0.15 } }, handle }, async ({ post, received }) => {
      for (const _ of [1, 2]) expect((await post(azureAt("gpt-4o"), {})).status).toBe(200)
      expect(received.flatMap(({ json }) => Object.keys(json))).toEqual([
        "max_completion_tokens",
        "max_tokens",
        "max_tokens"
      ])
    })
  })

  it("does not keep others waiting for a background response, which has already named its model", () =>
    withHost({ handle: () => ({ id: crypto.randomUUID(), status: "queued", model: "gpt-4o" }) }, async ({ burst }) => {
      const request = { model: "chat", background: true, max_output_tokens: 100 }
      expect(await burst(3, "https://mine.openai.azure.com/openai/v1/responses", request)).toEqual(["ok", "ok", "ok"])
    }))

  it("gets one call alone, even from several sessions, and then all the others at once", () => {
    const [events, allCame] = [[], gate()]
    const handle = async (call) => {
      const number = events.push("sent")
      if (number === 6) allCame.resolve()
      if (number === 1) await new Promise((resolve) => setTimeout(resolve, 50)).then(() => events.push("answered"))
      else await allCame.promise
      return asGpt4o(call)
    }
    return withHost({ handle }, async ({ shield }) => {
      const body = JSON.stringify({ max_tokens: 5000 })
      const call = () => shield.session({}, (inner) => inner.fetch(azureAt("chat"), { method: "POST", body }))
      await Promise.all(Array.from({ length: 5 }, call))
      expect(events).toEqual(["sent", "answered", "sent", "sent", "sent", "sent"])
    })
  })

  it("gives the turn to the next call when the first one fails", () => {
    let calls = 0
    const handle = (call, response) => (calls++ === 0 ? sendJson(response, {}, 429) : asGpt4o(call))
    return withHost({ handle }, async ({ burst, billedUsd }) => {
      await burst(100, azureAt("gpt-4o-mini"), { max_tokens: 5000 })
      expect(billedUsd()).toSatisfy((usd) => usd > 0.9 && usd <= 1)
    })
  })

  it("lets a waiting call give up, and lets another go when the first takes too long", () => {
    const [arrived, never] = [gate(), gate()]
    let calls = 0
    const handle = (call) => (calls++ === 0 ? (arrived.resolve(), never.promise) : asGpt4o(call))
    return withHost({ handle }, async ({ session, advance, received }) => {
      const call = (signal) => session.fetch(azureAt("chat"), { method: "POST", body: '{"max_tokens":5000}', signal })
      const [first, second] = [new AbortController(), new AbortController()]
      const [stuck, impatient, patient] = [call(first.signal), call(second.signal), call()]
      await arrived.promise
      second.abort(new Error("Gone."))
      await expect(impatient).rejects.toThrow("Gone.")
      await advance("2 minutes")
      expect([(await patient).status, received.length]).toEqual([200, 2])
      first.abort()
      await expect(stuck).rejects.toThrow("aborted")
    })
  })

  it.each(["chat", "gpt-4o-mini"])("named %s is refused once it has answered as a model with no price", (name) =>
    withHost({ handle: billing({ model: "mystery", wanted: 10, rates: [1, 1] }) }, async ({ burst, post }) => {
      expect(count(await burst(3, azureAt(name), { max_tokens: 100 }), "ok")).toBe(1)
      expect((await stopIn(post(azureAt(name), {}))).reason).toMatchObject({
        _tag: "UnpricedModel",
        model: "mystery"
      })
    })
  )

  it.each([
    [400, (usd) => usd > 0.0025 && usd < 0.01],
    [408, (usd) => usd > 0.05],
    [429, (usd) => usd === 0]
  ])("is charged for a %i as Azure bills it", (status, isRight) =>
    withHost({ handle: (_call, response) => sendJson(response, {}, status) }, async ({ post, session }) => {
      expect((await post(azureAt("gpt-4o"), { max_tokens: 5000 })).status).toBe(status)
      expect(await session.summary()).toSatisfy(
        (each) => isRight(each.spentUsd) && each.unconfirmedUsd === each.spentUsd
      )
    })
  )
})

describe("a reported cost", () => {
  const request = { model: "openai/gpt-4o-mini", max_tokens: 5000 }
  const reports = (cost) => ({ cost })

  it.each([
    ["a dearer provider", request, { rates: [0.375, 1.5] }],
    ["a fee on each call", request, { rates: [0.15, 0.6], feeUsd: 0.05 }],
    ["a router's own choice", { ...request, model: "openrouter/auto" }, { model: "openai/gpt-4o", rates: [2.5, 10] }],
    ["a model in no list", { ...request, model: "new/model" }, { rates: [2, 8] }]
  ])("is booked, and reserved from then on: %s", (_name, json, host) =>
    withHost({ options: { limits: { usd: 0.5 } }, handle: billing({ ...host, reports }) }, async (calls) => {
      await calls.burst(100, ROUTER, json)
      expect(calls.billedUsd()).toSatisfy((usd) => usd > 0.35 && usd <= 0.5)
      expect(await calls.session.summary()).toMatchObject({
        spentUsd: expect.closeTo(calls.billedUsd(), 8),
        unconfirmedUsd: 0
      })
    })
  )

  it("is waited for again if the first reply breaks off before it", () => {
    let calls = 0
    const dearer = billing({ rates: [1.5, 6], reports })
    const handle = (call, response) =>
      calls++ === 0 ? sendEvents(response).end(data({ model: request.model, choices: [] })) : dearer(call)
    return withHost({ options: { limits: { usd: 0.5 } }, handle }, async ({ burst, billedUsd }) => {
      await burst(100, ROUTER, request)
      expect(billedUsd()).toSatisfy((usd) => usd > 0.35 && usd <= 0.5)
    })
  })

  it("is found in a stream wherever the host's description says", () => {
    const usage = { prompt_tokens: 100, completion_tokens: 10 }
    const events = [{ choices: [], usage, billing: { usd: 0.25 } }, { choices: [] }, "[DONE]"].map((each) => data(each))
    const handle = (_call, response) => sendEvents(response).end(events.join(""))
    return withHost({ shield: { hosts: { "llm.example.com": { costAt: "billing.usd" } } }, handle }, async (host) => {
      await (await host.post(OWN, { model: "gpt-4o", stream: true })).text()
      expect(await spentBy(host.session)).toBe(0.25)
    })
  })

  it("from a host that is not known is only a floor, unless its description says where the cost is", async () => {
    const spentWith = (cost, hosts) =>
      withHost(
        { shield: { hosts }, handle: ({ path }) => answer(path, { model: "gpt-4o", output: 1000, usage: { cost } }) },
        async (host) => {
          await host.post(OWN, { model: "gpt-4o" })
          return spentBy(host.session)
        }
      )
    expect(await spentWith(0.5)).toBe(0.5)
    expect(await spentWith(0)).toBe(0.01025)
    expect(await spentWith(0.001, { "*.example.com": { costAt: "usage.cost" } })).toBe(0.001)
    expect(await spentWith("much", { "llm.example.com/v1": { like: "openrouter" } })).toBe(0.01025)
  })
})

describe("a host's prices", () => {
  const TOGETHER = "https://api.together.xyz/v1/chat/completions"

  it("are not a router's", () =>
    withHost({ handle: plain }, async ({ post }) => {
      expect((await stopIn(post(TOGETHER, { model: "openai/gpt-oss-120b" }))).reason._tag).toBe("UnpricedModel")
    }))

  it("are the maker's for a model that only its maker sells", () =>
    withHost({ handle: plain }, async ({ post, session }) => {
      await post(OWN, { model: "openai/gpt-4o" })
      expect(await spentBy(session)).toBe(0.00035)
    }))

  it("can be given for that host alone", () => {
    const shield = {
      hosts: { "api.together.xyz": { prices: { "gpt-4o": { inputPerMillion: 1, outputPerMillion: 10 } } } }
    }
    return withHost({ shield, handle: plain }, async ({ post, session }) => {
      await post(TOGETHER, { model: "gpt-4o" })
      expect(await spentBy(session)).toBe(0.0002)
      await post(OWN, { model: "gpt-4o" })
      expect(await spentBy(session)).toBe(0.00055)
    })
  })

  it("keep a region's markup when another model is given a price", () => {
    const prices = { "claude-opus-4-7": { inputPerMillion: 1, outputPerMillion: 10 } }
    const handle = ({ path }) => answer("/messages", { model: /models\/(.+):/.exec(path)[1], output: 10 })
    return withHost({ shield: { hosts: { "*.googleapis.com": { prices } } }, handle }, async ({ post, session }) => {
      await post(vertexAt("anthropic/models/claude-opus-4-7:rawPredict"), { max_tokens: 10 })
      expect(await spentBy(session)).toBe(0.0002)
      await post(vertexAt("anthropic/models/claude-sonnet-4-6:rawPredict"), { max_tokens: 10 })
      expect(await spentBy(session)).toBeCloseTo(0.0002 + 0.00045 * 1.1, 9)
    })
  })

  it("are those of the tier that a header asks Vertex AI for", () => {
    const prices = {
      gemini: { inputPerMillion: 1, outputPerMillion: 10 },
      "gemini:priority": { inputPerMillion: 2, outputPerMillion: 20 }
    }
    const handle = ({ bill }) => {
      bill(0.0802)
      return { usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 4000, trafficType: "ON_DEMAND_PRIORITY" } }
    }
    return withHost({ shield: { prices }, handle }, async ({ post, billedUsd }) => {
      const request = { generationConfig: { maxOutputTokens: 4000 } }
      const headers = { "X-Vertex-AI-LLM-Shared-Request-Type": "priority" }
      const call = () => post(vertexAt("google/models/gemini:generateContent"), request, headers)
      await Promise.all(Array.from({ length: 30 }, call))
      expect(billedUsd()).toSatisfy((usd) => usd > 0.9 && usd <= 1)
    })
  })

  it("are nothing on a host that is declared free, whose tokens still count", () => {
    const shield = { hosts: { "localhost:11434": { free: true } } }
    return withHost(
      { shield, options: { limits: { usd: 0.01 } }, handle: plain },
      async ({ post, session, received }) => {
        const request = { model: "qwen3", anything: 1 }
        await post("http://localhost:11434/v1/chat/completions", request)
        await (await post("http://localhost:11434/api/chat", request)).text()
        expect(received.map(({ json }) => json)).toEqual([request, request])
        expect(await session.summary()).toMatchObject({ spentUsd: 0, tokens: 110, unpriced: 0, completed: 2 })
        expect((await post("http://localhost:4000/v1/chat/completions", request)).status).toBe(402)
      }
    )
  })

  it("can be described in a file, which the firewall guards, and whose mistakes are given by line", async () => {
    const hosts = join(temporaryFolder(), "mine.yaml")
    writeFileSync(hosts, "\uFEFFLLM.example.com:\r\n  free: true\r\n")
    await withHost({ shield: { hosts }, handle: plain }, async ({ post, shield }) => {
      expect((await post(OWN, { model: "qwen3" })).status).toBe(200)
      expect(await shield.check("Write", { file_path: hosts, content: "" })).toMatchObject({ outcome: "deny" })
    })
    writeFileSync(hosts, "localhost:\n  free: sure\n")
    expect(() => createShield({ hosts })).toThrow(`${hosts}:2: localhost.free must be true or false`)
  })

  it.each([
    [{ "llm example": {} }, "must be an address"],
    [{ localhost: { fre: true } }, "hosts.localhost.fre is not an option"],
    [{ localhost: { like: "opnai" } }, "one of openai, anthropic"],
    [{ localhost: { prices: { a: { inputPerMillion: 1 } } } }, "outputPerMillion"]
  ])("%j is refused when the shield is made", (hosts, message) => {
    expect(() => createShield({ hosts })).toThrow(message)
  })
})

describe("a model whose maximum is not known", () => {
  const setup = {
    shield: { prices: { new: { inputPerMillion: 5, outputPerMillion: 25 } } },
    options: { limits: { usd: 5 } }
  }
  const refusing = (most, wanted, message) => (call, response) =>
    limitIn(call.json) > most
      ? sendJson(response, { error: { message: message(limitIn(call.json)) } }, 400)
      : billing({ wanted, rates: [5, 25] })(call)

  it.each([
    [OWN, "new"],
    [ROUTER, "z-ai/glm-4.6"],
    [ROUTER, "vendor/unlisted"]
  ])("gives a long answer whole, at %s as %s", (url, model) =>
    withHost({ ...setup, handle: billing({ wanted: 40_000, rates: [5, 25] }) }, async ({ post }) => {
      expect((await (await post(url, { model })).json()).usage.completion_tokens).toBe(40_000)
    })
  )

  it.each([
    [(limit) => `max_tokens is too large: ${limit}. This model supports at most 32,768 completion tokens.`, 32_768],
    [(limit) => `max_tokens: ${limit} > 32768, which is the maximum allowed for new-2024-10-22`, 32_768],
    [() => "Invalid max_tokens value, the valid range of max_tokens is [1, 32768]", 32_768],
    [() => "`max_tokens` must be less than or equal to `32768`, which is less than the `context_window`", 32_768],
    [() => "Bad request.", 32_000]
  ])("is sent a limit that the host takes, which is then remembered: %#", (message, accepted) =>
    withHost({ ...setup, handle: refusing(32_768, 8000, message) }, async ({ post, received, session, billedUsd }) => {
      for (const _ of [1, 2]) expect((await post(OWN, { model: "new" })).status).toBe(200)
      expect(received.map(({ json }) => limitIn(json))).toEqual([128_000, accepted, accepted])
      expect(await session.summary()).toMatchObject({ spentUsd: billedUsd(), modelCalls: 2 })
    })
  )

  it.each([
    (limit) => `This model's maximum context length is 32768 tokens. However, you requested ${limit + 2000}.`,
    (limit) => `inputs tokens + max_new_tokens must be <= 32768. Given: 2000 inputs tokens and ${limit} max_new_tokens`,
    (limit) => `max_tokens=${limit} cannot be greater than max_model_len=max_total_tokens=32768.`
  ])("leaves half of a context window that the host names to the prompt: %#", (message) => {
    return withHost({ ...setup, handle: refusing(30_768, 10_000, message) }, async ({ post, received }) => {
      expect((await post(OWN, { model: "new" })).status).toBe(200)
      expect(received.map(({ json }) => limitIn(json))).toEqual([128_000, 16_384])
    })
  })

  it("ends at the maximum that the host stated as it would without the guard, and at a guess with a stop", async () => {
    const statusFor = (message) =>
      withHost(
        { ...setup, handle: refusing(16_000, 50_000, () => message) },
        async ({ post }) => (await post(OWN, { model: "new" })).status
      )
    expect([await statusFor("max_tokens must be at most 16000"), await statusFor("No.")]).toEqual([200, 402])
  })

  it("passes on an error that a lower limit does not cure, and never resends the caller's own limit", () =>
    withHost({ ...setup, handle: refusing(0, 0, () => "No such tool.") }, async ({ post, received }) => {
      expect(await (await post(OWN, { model: "new" })).text()).toContain("No such tool.")
      expect((await post(OWN, { model: "new", max_tokens: 50_000 })).status).toBe(400)
      expect(received.map(({ json }) => limitIn(json))).toEqual([128_000, 32_000, 8192, 50_000])
    }))
})

describe("a stream's usage", () => {
  const usage = { prompt_tokens: 100, completion_tokens: 10 }
  const events = replyFor("/chat/completions", { model: "gpt-4o", request: {} }).events.toSpliced(
    -1,
    0,
    data({ choices: [], usage })
  )
  const request = { model: "gpt-4o", max_tokens: 100, stream: true }
  const unasked = ({ json }, response) =>
    json.stream_options
      ? sendJson(
          response,
          { detail: [{ loc: ["body", "stream_options"], msg: "Extra inputs are not permitted" }] },
          422
        )
      : sendEvents(response).end(events.join(""))

  it.each([
    ["https://api.mistral.ai/v1/chat/completions", 2],
    [ROUTER, 2],
    [OWN, 3]
  ])("is not asked for again where that is refused, and reaches the caller if it comes unasked: %s", (url, requests) =>
    withHost({ handle: unasked }, async ({ post, received, session }) => {
      for (const _ of [1, 2]) expect(await (await post(url, request)).text()).toBe(events.join(""))
      expect(received).toHaveLength(requests)
      expect(await session.summary()).toMatchObject({ tokens: 220, unconfirmedUsd: 0 })
    })
  )
})

describe("a body that is signed with SigV4", () => {
  const MANTLE = "https://bedrock-mantle.us-east-1.api.aws/v1/chat/completions"
  const signed = { authorization: "AWS4-HMAC-SHA256 Credential=dummy" }

  it("is sent as it is, or refused with what to change", () =>
    withHost({ options: { limits: { usd: 0.1 } }, handle: plain }, async ({ post, received }) => {
      const request = { model: "gpt-4o", stream: true }
      expect((await stopIn(post(MANTLE, request, signed))).message).toMatch(/is signed.*set an output limit/)
      await (await post(MANTLE, { ...request, max_tokens: 100 }, signed)).text()
      expect(received.map(({ json }) => json)).toEqual([{ ...request, max_tokens: 100 }])
    }))
})

describe("hosted web search", () => {
  const claude = (tool) => ({
    model: "claude-sonnet-4-6",
    max_tokens: 1000,
    tools: [{ type: "web_search_20250305", ...tool }]
  })
  const gpt = { model: "gpt-5", max_output_tokens: 1000, tools: [{ type: "web_search" }] }
  const searchesIn = (json) => json.max_tool_calls ?? json.tools[0].max_uses

  /** Searches as often as it may. Each search brings 30,000 tokens, and the model then reads everything again. */
  const handle = ({ path, json, bill }) => {
    const searches = searchesIn(json) ?? 30
    const input = (searches + 1) * (100 + 15_000 * searches)
    const [inputRate, outputRate] = path.endsWith("messages") ? [3, 15] : [1.25, 10]
    bill((input * inputRate + 1000 * outputRate) / 1e6 + searches * 0.01)
    const usage = { server_tool_use: { web_search_requests: searches } }
    const reply = answer(path, { model: json.model, input, output: 1000, usage })
    return { ...reply, tool_usage: { web_search: { num_requests: searches } } }
  }

  it.each([
    [ANTHROPIC, claude({ max_uses: 3 })],
    [ANTHROPIC, claude({})],
    [OPENAI, gpt]
  ])("needs no allowance, and keeps the cap in a burst at %s", (url, request) =>
    withHost({ options: { limits: { usd: 5 } }, handle }, async ({ burst, billedUsd, session }) => {
      expect(count(await burst(50, url, request), "ok")).toBeGreaterThan(5)
      expect(billedUsd()).toBeLessThanOrEqual(5)
      expect(await spentBy(session)).toBeCloseTo(billedUsd(), 8)
    })
  )

  it.each([
    ["keeps a limit that is affordable", { limits: { usd: 5 } }, { max_uses: 3 }, 3],
    ["lowers one that is not", { limits: { usd: 1 } }, { max_uses: 8 }, 1],
    ["writes one that is missing", { limits: { usd: 100 } }, {}, 10],
    ["is left alone with an allowance", { limits: { usd: 100 }, allowanceUsd: 1 }, {}, undefined],
    ["is left alone with no limit", {}, {}, undefined]
  ])("%s", (_name, options, tool, searches) =>
    withHost({ options, handle }, async ({ post, received }) => {
      await post(ANTHROPIC, claude(tool))
      expect(searchesIn(received[0].json)).toBe(searches)
    })
  )

  it("that cannot be limited is refused with a figure that suits the model", () =>
    withHost({ handle }, async ({ post }) => {
      const refusalFor = async (model) => {
        const url = `https://generativelanguage.googleapis.com/v1beta/models/${model}:generateContent`
        return (await stopIn(post(url, { tools: [{ googleSearch: {} }] }))).message
      }
      expect(await refusalFor("gemini-2.5-flash")).toMatch(/"googleSearch".*allowanceUsd: 0\.1\./)
      expect(await refusalFor("gemini-2.5-pro")).toContain("allowanceUsd: 0.25")
    }))
})
