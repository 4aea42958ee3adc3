import { Effect } from "effect"
import { describe, expect, it, onTestFinished } from "vitest"
import { MAX_HELD_MIB } from "../../src/domain/wire/toolCalls/holdback.ts"
import { layerStore } from "../../src/layers/sets.ts"
import { Approvals } from "../../src/services/Approvals.ts"
import { Audit } from "../../src/services/Audit.ts"
import { startModelProxy } from "../support/modelProxy.ts"
import { anthropic, chat, gemini, officialClients, responses, toolClients } from "../support/toolClients.ts"
import { startToolProvider } from "../support/toolProvider.ts"
import { until } from "../support/until.ts"
import { data } from "../support/wire.ts"

const WHY = "Deploys are frozen."
const rule = (id, outcome, start, reason) => ({
  id,
  outcome,
  tool: "Bash",
  when: `args.command.startsWith("${start}")`,
  reason
})
const policy = { version: 1, rules: [rule("freeze", "deny", "deploy", WHY), rule("mail", "ask", "mail")] }

const run = (command) => ({ name: "Bash", args: { command } })
const ran = (...commands) => commands.map((command) => ["Bash", { command }])
const denied = { thinking: "First thought.", text: "Deploying.", calls: [run("deploy now")] }
const revised = { thinking: "Second thought.", text: "Testing instead.", calls: [run("npm test")] }

const start = async (turns, { session, settings, ...options } = {}) => {
  const provider = await startToolProvider(...turns)
  const layer = layerStore({ store: "memory", policy, ...settings })
  const proxy = await startModelProxy(provider.url, { layer, session: { agent: "coder", ...session }, ...options })
  onTestFinished(async () => {
    for (const each of [proxy, provider]) await each[Symbol.asyncDispose]()
  })
  const receipts = async () =>
    (await proxy.run(Audit.use((audit) => audit.list({ agent: "coder", limit: 100 })))).toReversed()
  const pending = () => proxy.run(Approvals.use((approvals) => approvals.pending))
  return {
    ...proxy,
    provider,
    receipts,
    pending,
    decisions: async () => (await receipts()).filter(({ type, tool }) => type === "decision" && tool),
    answer: async (answer) => {
      const { id } = await until(async () => (await pending())[0])
      await proxy.run(Approvals.use((approvals) => approvals.decide(id, answer)))
    }
  }
}

const post = (url, body, init) =>
  fetch(url, { method: "POST", body: JSON.stringify(body), headers: { "content-type": "application/json" }, ...init })

const messages = [{ role: "user", content: "Ship it." }]
const streams = {
  "/messages": { model: "claude-sonnet-4-6", max_tokens: 100, messages, stream: true },
  "/chat/completions": { model: "gpt-4o", messages, stream: true, stream_options: { include_usage: true } },
  "/responses": { model: "gpt-5.4", input: "Ship it.", stream: true },
  "/models/gemini-2.5-pro:streamGenerateContent?alt=sse": { contents: [{ parts: [{ text: "Ship it." }] }] }
}

/** `seen()` is what has come so far, and `ended` settles with the stream. */
const watch = async (url, body, init) => {
  let text = ""
  const sink = new WritableStream({ write: (chunk) => void (text += Buffer.from(chunk)) })
  const ended = (await post(url, body, init)).body.pipeTo(sink).catch(() => {})
  return { seen: () => text, ended: ended.then(() => text) }
}

const inBothModes = (clients) =>
  Object.entries(clients).flatMap(([name, client]) => [
    [`${name}, whole`, (url) => client(url, false), false],
    [`${name}, streamed`, (url) => client(url, true), true]
  ])

describe.each(inBothModes(toolClients))("%s", (_name, ask, isStreamed) => {
  it("gets only the revised call, after the model has been told why", async () => {
    const proxy = await start([denied, { calls: [run("deploy again")] }, revised], { session: { limits: { usd: 10 } } })
    const { text, calls } = await ask(proxy.url)

    expect(calls).toEqual(ran("npm test"))
    expect(text).toMatch(isStreamed ? /^Deploying\.\s*Testing instead\.$/ : /^Testing instead\.$/)
    expect(proxy.provider.requests.map((request) => JSON.stringify(request).split(WHY).length - 1)).toEqual([0, 1, 2])
    expect(await proxy.summary()).toMatchObject({ spentUsd: proxy.provider.billedUsd(), heldUsd: 0, blocked: 2 })
  })

  it.each([[denied], [{ calls: denied.calls }]])(
    "gets a turn that says why, once the retries have run out",
    async (turn) => {
      const proxy = await start([turn])
      const { text, calls } = await ask(proxy.url)
      expect([calls, proxy.provider.requests.length]).toEqual([[], 4])
      expect(text).toMatch(/Breakwater stopped a call of "Bash"\..*Deploys are frozen/)
    }
  )
})

describe.each(inBothModes(officialClients))("%s", (_name, ask) => {
  it("judges only the denied one of parallel calls, and tells the model of each", async () => {
    const proxy = await start([
      { calls: [run("ls"), run("mail boss"), run("deploy")] },
      { calls: [run("ls"), run("pwd")] }
    ])
    expect((await ask(proxy.url)).calls).toEqual(ran("ls", "pwd"))
    expect(JSON.stringify(proxy.provider.requests[1]).match(/only because another|Deploys are frozen/g)).toEqual([
      "only because another",
      "only because another",
      "Deploys are frozen"
    ])
    expect((await proxy.decisions()).map(({ outcome }) => outcome)).toEqual(["deny", "allow", "allow"])
  })

  it("is stopped when the retry does not fit the budget", async () => {
    const proxy = await start([denied], { session: { limits: { modelCalls: 2 } }, explain: () => "No more." })
    await expect(ask(proxy.url)).rejects.toThrow(/No more|terminated/)
    expect(proxy.provider.requests).toHaveLength(2)
  })

  it("gets an error if the provider fails the retry, and the reason if it cannot take one", async () => {
    await expect(ask((await start([denied, { status: 529 }])).url)).rejects.toThrow(/529|Not now|terminated/)
    expect(await ask((await start([denied, { status: 400 }])).url)).toMatchObject({
      calls: [],
      text: expect.stringContaining(WHY)
    })
  })
})

describe.each(Object.entries(streams))("a stream on %s", (path, body) => {
  it.each([[revised], [{ text: 'It says "tool_use", "call_id", "functionCall" and "tool_calls": [].' }]])(
    "is passed byte for byte if nothing is stopped",
    async (turn) => {
      const proxy = await start([turn])
      expect(await (await post(proxy.url + path, body)).text()).toBe(proxy.provider.sent[0])
    }
  )

  it("lets text flow, and holds a call until the reply has ended", async () => {
    const rest = Promise.withResolvers()
    const send = async (events, response) => {
      for (const byte of Buffer.from(events.slice(0, -1).join(""))) response.write(Buffer.of(byte))
      response.end(await rest.promise.then(() => events.at(-1)))
    }
    const proxy = await start([{ ...revised, send }])
    const stream = await watch(proxy.url + path, body)
    await until(() => stream.seen().includes("instead."))
    await Effect.runPromise(Effect.sleep(20))
    expect(stream.seen()).not.toContain("Bash")
    rest.resolve()
    expect(await stream.ended).toBe(proxy.provider.sent[0])
  })

  it("never shows a denied call, even if the connection is then lost", async () => {
    const cut = (events, response) => response.write(events.slice(0, -1).join(""), () => response.destroy())
    for (const turns of [[denied, revised], [denied], [{ ...denied, send: cut }]]) {
      const proxy = await start(turns)
      const text = await (await watch(proxy.url + path, body)).ended
      expect(text).toContain("ying.")
      expect(text).not.toMatch(/call_1_0|deploy now/)
    }
  })

  it("is kept alive while a person is asked, and goes on once they approve", async () => {
    const proxy = await start([{ text: "Mailing.", calls: [run("mail boss")] }], { pingMillis: 5 })
    const stream = await watch(proxy.url + path, body)
    await until(async () => (await proxy.pending()).length > 0)
    const before = stream.seen().length
    await until(() => /ping|data: \{\}/.test(stream.seen().slice(before)))
    expect(stream.seen()).not.toContain("Bash")
    await proxy.answer({ approved: true })
    expect(await stream.ended).toContain("Bash")
  })
})

describe("receipts", () => {
  it("tie a retry and its call to the block, and do not say that the call ran", async () => {
    const proxy = await start([denied, revised])
    await anthropic(proxy.url, true)
    const receipts = (await proxy.receipts()).filter(({ type }) => type !== "budget")
    const block = receipts.find(({ outcome }) => outcome === "deny")
    expect(receipts.map(({ outcome, tool, follows }) => [outcome, tool, follows?.includes(block.id) ?? false])).toEqual(
      [
        ["allow", undefined, false],
        ["completed", undefined, false],
        ["deny", "Bash", false],
        ["allow", undefined, true],
        ["completed", undefined, false],
        ["allow", "Bash", true],
        ["delegated", undefined, false]
      ]
    )
  })

  it.each([[{ settings: { policy: { ...policy, mode: "shadow" } } }], [{ session: { mode: "shadow" } }]])(
    "say what shadow mode would have stopped, and it stops nothing",
    async (options) => {
      const proxy = await start([{ calls: [run("deploy"), run("mail")] }], options)
      expect((await chat(proxy.url, true)).calls).toEqual(ran("deploy", "mail"))
      expect((await proxy.decisions()).map(({ shadow }) => shadow)).toEqual(["deny freeze", "ask mail"])
    }
  )

  it("are left to the hook of a client that has one", async () => {
    const proxy = await start([denied], { hasHook: () => true })
    expect((await anthropic(proxy.url, true)).calls).toEqual(ran("deploy now"))
    expect(await proxy.decisions()).toEqual([])
  })
})

it("does not take a call that is repeated, with results that it cannot see, for a loop", async () => {
  const proxy = await start([revised])
  for (let turn = 0; turn < 15; turn++) expect((await chat(proxy.url, false)).calls).toEqual(ran("npm test"))
})

describe("approval", () => {
  it("tells the model of a rejection, and does not ask twice about the call beside it", async () => {
    const proxy = await start([{ calls: [run("mail a"), run("mail b")] }, { calls: [run("mail a")] }])
    const asked = anthropic(proxy.url, true)
    await proxy.answer({ approved: true })
    await proxy.answer({ approved: false, reason: "Not to b." })
    expect((await asked).calls).toEqual(ran("mail a"))
    expect(proxy.provider.requests[1].messages[2].content[1].content).toContain("Not to b.")
  })

  it.each([true, false])("is withdrawn when the client leaves, streamed: %s", async (stream) => {
    const proxy = await start([{ text: "Mailing.", calls: [run("mail boss")] }])
    const leaving = new AbortController()
    watch(`${proxy.url}/messages`, { ...streams["/messages"], stream }, { signal: leaving.signal }).catch(() => {})
    await until(async () => (await proxy.pending()).length > 0)
    leaving.abort()
    await until(async () => (await proxy.pending()).length === 0)
    expect(proxy.provider.requests).toHaveLength(1)
  })
})

it("judges nothing more once the client has left a retry, and still books it", async () => {
  const rest = Promise.withResolvers()
  const send = async (events, response) => {
    response.write(events.slice(0, 9).join(""))
    response.end(await rest.promise.then(() => events.slice(9).join("")))
  }
  const proxy = await start([denied, { ...denied, text: "Once more.", send }])
  const leaving = new AbortController()
  const stream = await watch(`${proxy.url}/messages`, streams["/messages"], { signal: leaving.signal })
  await until(() => stream.seen().includes("more."))
  leaving.abort()
  await Effect.runPromise(Effect.sleep(50))
  rest.resolve()
  await until(async () => (await proxy.summary()).spentUsd === proxy.provider.billedUsd())
  expect([proxy.provider.requests.length, (await proxy.decisions()).length]).toEqual([2, 1])
})

describe.each([true, false])("streamed: %s", (isStreamed) => {
  it("Anthropic gets its thinking back, and the client only that which fits its own conversation", async () => {
    const proxy = await start([denied, revised])
    const { reply } = await anthropic(proxy.url, isStreamed)
    const thinking = { type: "thinking", thinking: "First thought.", signature: "sig_1" }
    expect(proxy.provider.requests[1].messages.slice(1)).toEqual([
      {
        role: "assistant",
        content: [
          thinking,
          { type: "text", text: "Deploying." },
          { type: "tool_use", id: "call_1_0", name: "Bash", input: { command: "deploy now" } }
        ]
      },
      {
        role: "user",
        content: [
          { type: "tool_result", tool_use_id: "call_1_0", is_error: true, content: expect.stringContaining(WHY) }
        ]
      }
    ])
    expect(reply.content.filter(({ type }) => type === "thinking")).toEqual([thinking])
    expect(reply).toMatchObject({ stop_reason: "tool_use", usage: { input_tokens: 20, output_tokens: 2 } })
    expect([reply.content[0].type, reply.content.at(-1).id]).toEqual(["thinking", "call_2_0"])
  })

  it("Chat gets its own call back, and the client the retry's usage", async () => {
    const proxy = await start([denied, revised])
    const { reply } = await chat(proxy.url, isStreamed, isStreamed && { stream_options: { include_usage: true } })
    const call = { id: "call_1_0", type: "function", function: { name: "Bash", arguments: '{"command":"deploy now"}' } }
    expect(proxy.provider.requests[1].messages.slice(1)).toEqual([
      { role: "assistant", content: "Deploying.", tool_calls: [call] },
      { role: "tool", tool_call_id: "call_1_0", content: expect.stringContaining(WHY) }
    ])
    expect(reply).toMatchObject({ usage: { prompt_tokens: 20 }, choices: [{ finish_reason: "tool_calls" }] })
  })

  it("Gemini gets its signature back, and the client that of the revised call", async () => {
    const proxy = await start([denied, revised])
    const { parts } = await gemini(proxy.url, isStreamed)
    const call = { id: "call_1_0", name: "Bash" }
    expect(proxy.provider.requests[1].contents.slice(1)).toEqual([
      {
        role: "model",
        parts: [
          { text: "First thought.", thought: true },
          { text: "Deploying." },
          { functionCall: { ...call, args: { command: "deploy now" } }, thoughtSignature: "sig_1" }
        ]
      },
      { role: "user", parts: [{ functionResponse: { ...call, response: { error: expect.stringContaining(WHY) } } }] }
    ])
    expect(parts.flatMap((part) => part.thoughtSignature ?? [])).toEqual(["sig_2"])
  })

  it("Responses gives the client no stored reasoning without its item, and the id to go on from", async () => {
    const proxy = await start([{ ...denied, text: undefined }, revised])
    const { reply } = await responses(proxy.url, isStreamed, { previous_response_id: "resp_0" })
    const { previous_response_id, input } = proxy.provider.requests[1]
    expect([previous_response_id, input.map((item) => item.type ?? item.role)]).toEqual([
      "resp_0",
      ["user", "reasoning", "function_call", "function_call_output"]
    ])
    expect([reply.id, reply.output.map(({ id }) => id)]).toEqual(["resp_2", ["rs_2", "msg_2", "fc_call_2_0"]])
  })

  it("a stored conversation gets only the results, and its last retry can call nothing", async () => {
    const proxy = await start([denied])
    await responses(proxy.url, isStreamed, { conversation: "conv_1" })
    expect(
      proxy.provider.requests.slice(1).map(({ input, tool_choice }) => [input.map((item) => item.call_id), tool_choice])
    ).toEqual([
      [["call_1_0"], undefined],
      [["call_2_0"], undefined],
      [["call_3_0"], "none"]
    ])
  })

  it.each([chat, responses])("a custom tool's call is judged by its input", async (ask) => {
    const exec = (cmd) => ({ name: "exec", custom: `text(await tools.exec_command({ cmd: "${cmd}" }))` })
    const proxy = await start([{ calls: [exec("deploy")] }, { calls: [exec("ls")] }])
    expect((await ask(proxy.url, isStreamed)).calls).toEqual([["exec", exec("ls").custom]])
    expect(JSON.stringify(proxy.provider.requests[1])).toContain(WHY)
  })

  it("OpenAI's built-in shell is judged, and answered in its own form", async () => {
    const shell = (...commands) => ({ item: { type: "shell_call", action: { commands } } })
    const proxy = await start([{ calls: [shell("ls", "deploy")] }, { calls: [shell("ls")] }])
    expect((await responses(proxy.url, isStreamed)).calls).toEqual([[undefined, { commands: ["ls"] }]])
    expect(proxy.provider.requests[1].input.at(-1)).toMatchObject({
      type: "shell_call_output",
      output: [{ stderr: expect.stringContaining(WHY) }]
    })
  })
})

it("numbers a Responses stream in order, with one beginning", async () => {
  const proxy = await start([denied, denied, revised])
  const { events, reply } = await responses(proxy.url, true, { store: false })
  expect(events.map((event) => event.sequence_number)).toEqual([...events.keys()])
  expect(events.filter(({ type }) => type === "response.created")).toHaveLength(1)
  const done = events.filter(({ type }) => type === "response.output_item.done")
  expect(done.map(({ output_index, item }) => [output_index, item.id])).toEqual(
    reply.output.map(({ id }, index) => [index, id])
  )
})

it("goes on from the revised response, though the client knows it by its first id", async () => {
  const proxy = await start([denied, revised])
  const { reply } = await responses(proxy.url, true)
  await responses(proxy.url, false, { previous_response_id: reply.id })
  expect([reply.id, proxy.provider.requests[2].previous_response_id]).toEqual(["resp_1", "resp_2"])
})

it("judges Gemini's stream as a JSON array", async () => {
  const proxy = await start([denied, revised])
  const [path, body] = Object.entries(streams).at(-1)
  const chunks = await (await post(proxy.url + path.split("?")[0], body)).json()
  expect(chunks.flatMap((chunk) => chunk.candidates[0].content.parts[0].functionCall?.args ?? [])).toEqual([
    { command: "npm test" }
  ])
})

it.each([
  [
    "with no index",
    (command, id) => ({ tool_calls: [{ id, function: { name: "Bash", arguments: JSON.stringify({ command }) } }] })
  ],
  [
    "with one index",
    (command, id) => ({
      tool_calls: [{ index: 0, id, function: { name: "Bash", arguments: JSON.stringify({ command }) } }]
    })
  ]
])("tells apart the calls of a server that sends them %s", async (_name, deltaOf) => {
  const send = (_events, response) =>
    response.end(["ls", "deploy"].map((command) => data({ choices: [{ delta: deltaOf(command, command) }] })).join(""))
  const proxy = await start([{ send }, revised])
  expect((await chat(proxy.url, true)).calls).toEqual(ran("npm test"))
  expect((await proxy.decisions())[0].rule).toBe("freeze")
})

it("still recovers after a long answer", async () => {
  const text = Array.from({ length: 250_000 }, (_, n) => `w${n}`).join(" ")
  const proxy = await start([{ ...denied, text }, revised])
  expect((await anthropic(proxy.url, true)).calls).toEqual(ran("npm test"))
  expect(proxy.provider.requests[1].messages[1].content[1].text === text).toBe(true)
})

it("gives the model back a router's reasoning, which came as a list in many events", async () => {
  const details = Array.from({ length: 5000 }, (_, n) => ({ type: "reasoning.text", text: `思考 ${n}` }))
  const thoughts = details.map((each) => data({ choices: [{ index: 0, delta: { reasoning_details: [each] } }] }))
  const send = (events, response) => response.end([events[0], ...thoughts, ...events.slice(1)].join(""))
  const proxy = await start([{ ...denied, send }, revised])
  expect((await chat(proxy.url, true)).calls).toEqual(ran("npm test"))
  expect(proxy.provider.requests[1].messages[1].reasoning_details).toEqual(details)
})

describe("a call that cannot be read", () => {
  it.each([anthropic, chat, responses])("is denied, and not left for the client to repair", async (ask) => {
    const proxy = await start([{ calls: [{ name: "Bash", json: '{"command":"deploy","descr' }] }, revised])
    expect((await ask(proxy.url, true)).calls).toEqual(ran("npm test"))
    expect((await proxy.decisions())[0].rule).toBe("call.unreadable")
  })

  it.each([
    ["is not JSON", (events) => events.map((event) => event.replace('"input":{}', '"input":NaN'))],
    ["is too large to hold", (events) => events.toSpliced(2, 0, `: ${"a".repeat(2 ** 20)}\n\n`.repeat(MAX_HELD_MIB))]
  ])("ends the stream if it %s", async (_name, change) => {
    const proxy = await start([
      { calls: [run("ls")], send: (events, response) => response.end(change(events).join("")) }
    ])
    await expect(anthropic(proxy.url, true)).rejects.toThrow("cannot be judged")
  })

  it.each([
    ["/responses", { model: "gpt-5.4", input: "Hi", background: true }],
    ["/interactions", { model: "gemini-2.5-pro", input: "Hi" }]
  ])("is not asked for on %s, unless the policy lets it pass", async (path, body) => {
    const withTools = { ...body, tools: [{ type: "function", name: "Bash" }] }
    const proxy = await start([revised])
    const response = await post(proxy.url + path, withTools)
    expect([response.status, proxy.provider.requests.length]).toEqual([400, 0])
    expect((await response.json()).message).toContain("call.unreadable")
    expect((await post(proxy.url + path, body)).status).toBe(200)

    const exceptions = [{ rule: "call.unreadable", tool: "unknown" }]
    const lenient = await start([revised], { settings: { policy: { ...policy, exceptions } } })
    expect((await post(lenient.url + path, withTools)).status).toBe(200)
  })
})
