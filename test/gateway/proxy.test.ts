import { readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import Anthropic from "@anthropic-ai/sdk"
import { GoogleGenAI } from "@google/genai"
import OpenAI from "openai"
import { describe, expect, it, onTestFinished } from "vitest"
import { run } from "../support/command.ts"
import { clientOf, emptyGateway, keyOn, startCommand } from "../support/gateway.ts"
import { rawRequest } from "../support/modelProxy.ts"
import { nickelOf, startProvider } from "../support/provider.ts"
import { sendJson, serve } from "../support/server.ts"
import { sqlite } from "../support/stores.ts"
import { until } from "../support/until.ts"
import { replyFor } from "../support/wire.ts"

const SECRET = "sk-of-the-provider"
const messages = [{ role: "user", content: "Hi" }]
const chat = { model: "gpt-4o", messages, max_tokens: nickelOf("gpt-4o") }

/** A gateway whose provider `up` is at `url`. */
const gatewayTo = async (url, { proxy, ...options } = {}) => {
  const providers = [{ name: "up", url: new URL(url), keyVariable: "UP_API_KEY", key: SECRET, hasVersion: false }]
  const gateway = await emptyGateway({ serving: { proxy: { providers, ...proxy } }, ...options })
  const base = `${gateway.store}/proxy/up`
  const admin = clientOf(gateway.store, gateway.apiKey)
  const agent = async (name, { usd, ...grant } = {}) => {
    if (usd !== undefined) await admin("/v1/agents/register", { agent: name, budget: { usd } })
    const apiKey = await gateway.keyFor("agent", { agent: name, ...grant })
    return { apiKey, openai: new OpenAI({ baseURL: `${base}/v1`, apiKey }), send: clientOf(base, apiKey) }
  }
  const spentBy = async (name) => (await admin(`/v1/agents/status?agent=${encodeURIComponent(name)}`)).body.spentUsd
  const receipts = async () => (await admin("/v1/receipts")).body
  return { ...gateway, base, admin, agent, spentBy, receipts }
}

/** A provider that keeps what it was sent, and answers every path. */
const recording = async () => {
  const seen = []
  const server = await serve((given, response) => {
    seen.push(given)
    const request = JSON.parse(given.body || "{}")
    if (!/(completions|responses|messages)$/.test(given.url)) return sendJson(response, { input_tokens: 10 })
    const call = { id: `resp_${seen.length}`, model: request.model, input: 10, output: 10, request }
    const { whole, events } = replyFor(given.url, call)
    if (!request.stream) return sendJson(response, whole)
    return response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""))
  })
  onTestFinished(() => server[Symbol.asyncDispose]())
  return { seen, url: server.url }
}

describe("an agent's key as an SDK's API key", () => {
  it("holds the agent's budget across three SDKs, with books equal to the bill", async () => {
    await using provider = await startProvider()
    const gateway = await gatewayTo(provider.url)
    const { apiKey, openai } = await gateway.agent("bot", { usd: 0.5 })
    const anthropic = new Anthropic({ baseURL: gateway.base, apiKey })
    const google = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: gateway.base } })
    const calls = [
      () => openai.chat.completions.stream(chat).finalContent(),
      () => anthropic.messages.stream({ model: "claude-sonnet-4-6", messages, max_tokens: 3333 }).finalText(),
      async () =>
        (
          await google.models.generateContent({
            model: "gemini-2.5-pro",
            contents: "Hi",
            config: { maxOutputTokens: 5000 }
          })
        ).text
    ]
    const endings = await Promise.all(
      Array.from({ length: 30 }, (_, n) => calls[n % 3]().catch((error) => error.message))
    )

    for (const ending of endings) expect(ending).toMatch(/^Hello there.$|Breakwater (blocked|stopped) this call/)
    expect(provider.billedUsd()).toBeGreaterThan(0.4)
    expect(provider.billedUsd()).toBeLessThanOrEqual(0.5)
    expect(await gateway.spentBy("bot")).toBe(provider.billedUsd())
    await expect(calls[0]()).rejects.toThrow(/Breakwater blocked this call.*breakwater budget set bot/)
  })

  it("is replaced by the provider's, and chooses nothing of the account", async () => {
    const provider = await recording()
    const gateway = await gatewayTo(provider.url)
    const { apiKey, send } = await gateway.agent("bot")
    const headers = { "openai-project": "p", "x-api-key": apiKey, "breakwater-session": "s", "x-new": "kept" }
    await send("/v1/chat/completions", chat, { ...headers, "idempotency-key": "1", "x-http-method-override": "DELETE" })
    await clientOf(gateway.base)(`/v1beta/models?key=${apiKey}&pageSize=5`)

    expect(JSON.stringify(provider.seen)).not.toMatch(/bw_|openai-project|breakwater-|idempotency|override/)
    expect(provider.seen).toMatchObject([
      { headers: { authorization: `Bearer ${SECRET}`, "x-new": "kept" } },
      { url: "/v1beta/models?pageSize=5", headers: { "x-goog-api-key": SECRET } }
    ])
  })

  it("is needed, and must be one that may spend", async () => {
    const provider = await recording()
    const gateway = await gatewayTo(provider.url)
    const statusWith = async (key, headers?) =>
      (await clientOf(gateway.base, key)("/v1/chat/completions", chat, headers)).status
    const keys = [undefined, SECRET, await gateway.keyFor("approver"), gateway.apiKey]
    expect(await Promise.all(keys.map((key) => statusWith(key)))).toEqual([401, 401, 403, 400])
    expect(provider.seen).toEqual([])
    expect(await statusWith(gateway.apiKey, { "breakwater-agent": "bot" })).toBe(200)
    expect(await gateway.spentBy("bot")).toBeGreaterThan(0)
  })

  it("counts each call against its quota", async () => {
    const gateway = await gatewayTo((await recording()).url)
    const { openai } = await gateway.agent("bot", { quota: { decisions: 1, per: "life" } })
    await openai.chat.completions.create(chat)
    await expect(openai.chat.completions.create(chat)).rejects.toMatchObject({ status: 402, code: "QuotaExceeded" })
  })

  it("never shows the provider's words on the gateway's key", async () => {
    await using provider = await serve((_, response) =>
      sendJson(response, { error: { message: `Bad ${SECRET}` } }, 401)
    )
    const { send } = await (await gatewayTo(provider.url)).agent("bot")
    for (const { status, body } of [await send("/v1/chat/completions", chat), await send("/v1/models")]) {
      expect([status, body.message]).toEqual([401, expect.stringContaining("UP_API_KEY")])
      expect(JSON.stringify(body)).not.toContain(SECRET)
    }
  })

  it("reaches no provider unless the proxy was asked for", async () => {
    const { store, apiKey } = await emptyGateway()
    expect(await clientOf(store, apiKey)("/proxy/openai/v1/models")).toMatchObject({
      status: 404,
      body: { message: expect.stringContaining("--proxy") }
    })
  })
})

describe("headers", () => {
  it("charge a customer's account too, within what the key allows", async () => {
    await using provider = await startProvider()
    const gateway = await gatewayTo(provider.url)
    const { send } = await gateway.agent("bot", { accounts: ["customer:*"] })
    await gateway.admin("/v1/agents/register", { agent: "customer:Zoë", budget: { usd: 0.09 } })
    const statusFor = async (account, header = "breakwater-account") =>
      (await send("/v1/chat/completions", chat, { [header]: account })).status

    expect(await statusFor("customer:Zoë")).toBe(200)
    expect(await statusFor(Buffer.from("customer:Zoë").toString("latin1"))).toBe(402)
    expect(await statusFor("customer:b, customer:c")).toBe(200)
    expect(await statusFor("customer:b, other")).toBe(403)
    expect(await statusFor("other", "breakwater-agent")).toBe(403)
    expect(await statusFor("customer:b", "breakwater-accounts")).toBe(400)
    expect(await statusFor("customer:b", "x-breakwater-account")).toBe(400)
    expect(await gateway.spentBy("bot")).toBe(provider.billedUsd())
    expect(await gateway.spentBy("customer:c")).toBe(provider.billedUsd() / 2)
  })

  it("name the session on receipts, which hold no content", async () => {
    const gateway = await gatewayTo((await recording()).url)
    const { send } = await gateway.agent("bot")
    await send("/v1/chat/completions", { ...chat, user: "private" }, { "breakwater-session": "ticket-7" })
    const receipts = JSON.stringify(await gateway.receipts()).replaceAll("\\", "")
    for (const part of ['"name":"ticket-7"', '"outcome":"allow"', '"outcome":"completed"'])
      expect(receipts).toContain(part)
    expect(receipts).not.toMatch(/private|sk-of/)
  })
})

describe("stops", () => {
  const streaming = async () => {
    const provider = await startProvider({ stall: true })
    onTestFinished(() => provider[Symbol.asyncDispose]())
    const gateway = await gatewayTo(provider.url)
    const agent = await gateway.agent("bot")
    const start = async () => {
      const chunks = (await agent.openai.chat.completions.create({ ...chat, stream: true }))[Symbol.asyncIterator]()
      await chunks.next()
      return { ended: chunks.next().catch((error) => error.message), leave: () => chunks.return() }
    }
    return { provider, gateway, agent, start }
  }

  it("a kill cuts a stream and blocks the next call, until the agent is revived", async () => {
    const { provider, gateway, start } = await streaming()
    const { ended } = await start()
    await gateway.admin("/v1/agents/kill", { agent: "bot", reason: "Enough" })
    expect(await ended).toMatch(/cut this call off.*Enough/)
    await provider.allHungUp()
    await expect(start()).rejects.toMatchObject({ status: 402, code: "Killed" })
    await gateway.admin("/v1/agents/revive", { agent: "bot" })
    await start()
    expect(provider.requests).toHaveLength(2)
    await gateway.admin("/v1/agents/kill", { agent: "bot" })
  })

  it("revoking the key cuts its stream", async () => {
    const { gateway, agent, start } = await streaming()
    const { ended } = await start()
    await run(["keys", "revoke", agent.apiKey.split("_")[1], "--store", gateway.behind])
    expect(await ended).toContain("no longer accepts this key")
    await expect(start()).rejects.toMatchObject({ status: 401 })
  })

  it("a hosted tool needs an allowance, and the message names the flag", async () => {
    const provider = await recording()
    const body = { model: "gpt-5", input: "Hi", tools: [{ type: "code_interpreter", container: { type: "auto" } }] }
    const sendTo = async (proxy) =>
      (await (await gatewayTo(provider.url, { proxy })).agent("bot", { usd: 5 })).send("/v1/responses", body)
    expect((await sendTo({})).body.message).toMatch(/start the gateway with .* --allowance-usd 0\.\d+\.$/)
    expect((await sendTo({ allowanceUsd: 0.25 })).status).toBe(200)
  })

  it("a tool call that the gateway's policy stops never reaches the agent, and the model is told why", async () => {
    const seen = []
    await using provider = await serve(({ url, body }, response) => {
      const request = JSON.parse(body)
      const { whole } = replyFor(url, { id: "id", model: request.model, input: 10, output: 10, request })
      const call = { id: "c", type: "function", function: { name: "refund", arguments: "{}" } }
      if (seen.push(request) === 1) whole.choices[0].message.tool_calls = [call]
      sendJson(response, whole)
    })
    const policy = {
      version: 1,
      rules: [{ id: "no-refunds", tool: "refund", outcome: "deny", reason: "Ask a person." }]
    }
    const { openai } = await (await gatewayTo(provider.url, { policy })).agent("bot")
    const { message } = (await openai.chat.completions.create(chat)).choices[0]
    expect([message.tool_calls, seen[1].messages.at(-1).content]).toEqual([
      undefined,
      expect.stringContaining("Ask a person.")
    ])
  })

  it("a loop stops its own conversation, or its named session, and nobody else", async () => {
    const gateway = await gatewayTo((await recording()).url)
    const [looping, other] = [await gateway.agent("looping"), await gateway.agent("other")]
    const turn = (n) => [
      { role: "assistant", tool_calls: [{ id: `c${n}`, type: "function", function: { name: "ls", arguments: "{}" } }] },
      { role: "tool", tool_call_id: `c${n}`, content: "nothing" }
    ]
    const loop = async (headers) => {
      const body = { ...chat, messages: [...messages] }
      for (let n = 0; n < 30; n++) {
        body.messages.push(...turn(n))
        if ((await looping.send("/v1/chat/completions", body, headers)).status === 402) return body
      }
      throw new Error("The loop was not stopped.")
    }
    const statusOf = async ({ send }, body, headers?) => (await send("/v1/chat/completions", body, headers)).status

    const stopped = await loop({})
    expect([await statusOf(looping, stopped), await statusOf(looping, chat), await statusOf(other, stopped)]).toEqual([
      402, 200, 200
    ])
    const named = { "breakwater-session": "a" }
    await loop(named)
    expect([await statusOf(looping, chat, named), await statusOf(other, chat, named)]).toEqual([402, 200])
  })
})

describe("what a key reaches", () => {
  it("is only metered and harmless routes", async () => {
    const provider = await recording()
    const gateway = await gatewayTo(provider.url)
    const headers = { authorization: `Bearer ${(await gateway.agent("bot")).apiKey}` }
    const statusOf = async (route) => {
      const [method, path] = route.split(" ")
      const body = method === "POST" ? JSON.stringify(chat) : undefined
      return (await rawRequest(gateway.store, `/proxy/up${path}`, { method, headers, body })).status
    }
    const refused = `GET /v1/files, GET /v1/files/f/content, POST /v1/files, POST /v1/batches, GET /v1/chat/completions,
      GET /v1/organization/admin_api_keys, DELETE /v1/models/ft, POST /v1/fine_tuning/jobs/j/cancel, POST /v1/conversations,
      POST /v1/images/generations, POST /v1/messages/batches, POST /v1/sessions/s/messages, GET /v1/models/m/operations,
      GET /v1/models/m%2Foperations, GET /v1/models/m?$httpMethod=DELETE, POST /v1/files;/chat/completions`.split(
      /,\s+/
    )
    for (const route of refused) expect([route, await statusOf(route)]).toEqual([route, 403])
    expect(provider.seen).toEqual([])
    for (const route of ["GET /v1/models", "GET /v1/models/gpt-4o", "POST /v1/messages/count_tokens?beta=true"])
      expect([route, await statusOf(route)]).toEqual([route, 200])
  })

  it("is nothing of the account through a body", async () => {
    const provider = await recording()
    const { send } = await (await gatewayTo(provider.url)).agent("bot")
    const said = (part) => [{ role: "user", content: [part] }]
    const gemini = "/v1beta/models/gemini-2.5-pro:generateContent"
    const refused = [
      ["/v1/responses", { input: said({ type: "input_file", file_id: "file-1" }) }],
      ["/v1/responses/input_tokens", { input: said({ type: "input_image", file_id: "file-1" }) }],
      ["/v1/responses", { tools: [{ type: "file_search", vector_store_ids: ["vs_1"] }] }],
      ["/v1/responses", { tools: [{ type: "code_interpreter", container: { type: "auto", file_ids: ["file-1"] } }] }],
      ["/v1/responses", { conversation: "conv_1" }],
      ["/v1/responses", { prompt: { id: "pmpt_1" } }],
      ["/v1/responses", { previous_response_id: ["resp_1"] }],
      ["/v1/chat/completions", { messages: said({ type: "file", file: { file_id: "file-1" } }) }],
      ["/v1/messages", { messages: said({ type: "document", source: { type: "file", file_id: "file_1" } }) }],
      [gemini, { cached_content: "cachedContents/1" }],
      [gemini, { contents: [{ parts: [{ file_data: { file_uri: "gs://bucket/a" } }] }] }],
      [gemini, { contents: [{ parts: [{ fileData: { fileUri: "files/a" } }] }] }]
    ]
    for (const [path, body] of refused)
      expect([body, (await send(path, { model: "gpt-5", ...body })).status]).toEqual([body, 403])
    expect((await send("/v1/responses", "[1]")).status).toBe(400)
    expect(provider.seen).toEqual([])

    const ownData = {
      tools: [{ name: "open", input_schema: { properties: { file_id: { type: "string" } } } }],
      messages: said({ type: "tool_use", id: "t", name: "open", input: { file_id: "mine", container: "web" } })
    }
    expect((await send("/v1/messages", { ...chat, ...ownData })).status).toBe(200)
  })

  it.each([false, true])("is the agent's own stored responses, on any gateway (streamed: %s)", async (stream) => {
    const provider = await recording()
    const gateway = await gatewayTo(provider.url)
    const [owner, other] = [await gateway.agent("owner"), await gateway.agent("other")]
    const first = { model: "gpt-5", input: "Hi" }
    const { responses } = owner.openai
    const { id, output } = await (stream ? responses.stream(first).finalResponse() : responses.create(first))
    const uses = (client) => [
      () => client.responses.create({ ...first, previous_response_id: id }),
      () => client.responses.create({ ...first, input: [{ type: "item_reference", id: output[0].id }] }),
      () => client.responses.create({ ...first, input: [{ id: output[0].id }] }),
      () => client.responses.inputTokens.count({ ...first, previous_response_id: id }),
      () => client.responses.retrieve(id),
      () => client.responses.cancel(id),
      () => client.responses.delete(id)
    ]
    for (const use of uses(other.openai)) await expect(use()).rejects.toMatchObject({ status: 404 })
    expect(provider.seen).toHaveLength(1)

    const second = await gatewayTo(provider.url, { store: gateway.behind })
    for (const use of uses((await second.agent("owner")).openai)) await use()
    expect(provider.seen).toHaveLength(8)
  })

  it("is no size that another agent's call has shown", async () => {
    await using provider = await startProvider({ outputTokens: () => 1 })
    const gateway = await gatewayTo(provider.url)
    const long = { ...chat, max_tokens: 1, messages: [{ role: "user", content: "word ".repeat(8000) }] }
    for (const name of ["a", "a", "b"]) await (await gateway.agent(name, { usd: 5 })).send("/v1/chat/completions", long)
    const holds = [...JSON.stringify(await gateway.receipts()).matchAll(/holdUsd\\?":([\d.]+)/g)].map(([, usd]) =>
      Number(usd)
    )
    expect(holds).toEqual([holds[0], expect.any(Number), holds[0]])
    expect(holds[1]).toBeLessThan(holds[0] / 2)
  })
})

describe("serve --proxy", { tags: "process" }, () => {
  it("takes keys and URLs from the usual variables, and stores no key", async () => {
    const provider = await recording()
    const { store } = await sqlite()
    const env = {
      OPENAI_API_KEY: `${SECRET}-1\r`,
      OPENAI_BASE_URL: `${provider.url}/a`,
      ANTHROPIC_API_KEY: `${SECRET}-2`,
      ANTHROPIC_BASE_URL: `${provider.url}/b/`,
      MY_HOST_API_KEY: `${SECRET}-3`
    }
    const flags = ["openai", "anthropic", `my-host=${provider.url}/c/v1`].flatMap((name) => ["--proxy", name])
    const { url } = await startCommand(["serve", "--port", "0", "--store", store, ...flags], env)
    const apiKey = await keyOn(store, "agent", "--agent", "bot")
    for (const path of ["openai/v1", "my-host/v1", "my-host"])
      await new OpenAI({ baseURL: `${url}/proxy/${path}`, apiKey }).chat.completions.create(chat)
    await new Anthropic({ baseURL: `${url}/proxy/anthropic`, apiKey: null, authToken: apiKey }).messages.create(chat)

    expect(provider.seen.map(({ url, headers }) => [url, headers.authorization ?? headers["x-api-key"]])).toEqual([
      ["/a/chat/completions", `Bearer ${SECRET}-1`],
      ["/c/v1/chat/completions", `Bearer ${SECRET}-3`],
      ["/c/v1/chat/completions", `Bearer ${SECRET}-3`],
      ["/b/v1/messages", `${SECRET}-2`]
    ])
    for (const file of readdirSync(dirname(store)).filter((name) => name.includes(".db")))
      expect(readFileSync(join(dirname(store), file), "latin1")).not.toContain(SECRET)
  })

  it("keeps a reply waiting while its tool call is in the approvals inbox", async () => {
    const call = { id: "c", type: "function", function: { name: "bash", arguments: '{"command":"git reset --hard"}' } }
    await using provider = await serve(({ url, body }, response) => {
      const { whole } = replyFor(url, { id: "id", model: "gpt-4o", input: 10, output: 10, request: JSON.parse(body) })
      whole.choices[0].message.tool_calls = [call]
      sendJson(response, whole)
    })
    const { store } = await sqlite()
    const { url } = await startCommand(["serve", "--port", "0", "--store", store, "--proxy", `up=${provider.url}`])
    const apiKey = await keyOn(store, "agent", "--agent", "bot")
    const reply = new OpenAI({ baseURL: `${url}/proxy/up`, apiKey }).chat.completions.create(chat)

    const admin = clientOf(url, await keyOn(store, "approver"))
    const { id } = await until(async () => (await admin("/v1/approvals")).body[0])
    await run(["approve", id, "--store", store])
    expect((await reply).choices[0].message.tool_calls).toEqual([call])
  })

  it.each([
    [["groq"], {}, "NAME=URL"],
    [["openai=http://127.0.0.1:1"], {}, "OPENAI_API_KEY"],
    [["a=http://127.0.0.1:1"], { A_API_KEY: "bw_1" }, "holds a Breakwater key"],
    [["a=127.0.0.1:1"], {}, "must begin with https://"],
    [["a=http://127.0.0.1:1", "A=http://127.0.0.1:2"], {}, "twice"]
  ])("refuses to start with %s", async (names, env, message) => {
    const { stderr } = await run(["serve", "--port", "0", ...names.flatMap((name) => ["--proxy", name])], env)
    expect(stderr).toContain(message)
  })
})
