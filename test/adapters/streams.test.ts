import { execFile } from "node:child_process"
import { once } from "node:events"
import { Readable, Writable } from "node:stream"
import { pipeline } from "node:stream/promises"
import { setImmediate as tick } from "node:timers/promises"
import { promisify } from "node:util"
import { createOpenAI } from "@ai-sdk/openai"
import { IterableReadableStream } from "@langchain/core/utils/stream"
import { stepCountIs, streamText, tool } from "ai"
import { guardTools } from "breakwater/ai"
import { currentSession } from "breakwater/promise"
import OpenAI from "openai"
import { describe, expect, it } from "vitest"
import { z } from "zod"
import { sendEvents, startProvider } from "../support/provider.ts"
import { sendJson, serve } from "../support/server.ts"
import { forever, gate, outcome, testShield } from "../support/shield.ts"
import { costing } from "../support/steps.ts"
import { data } from "../support/wire.ts"

/** A shield, and the summary with which its first session ends. */
const watchedShield = (options) => {
  const { promise: finished, resolve } = gate()
  const onEvent = (event) => event._tag === "SessionFinished" && resolve(event)
  return { ...testShield({ onEvent, ...options }), finished }
}

/** Each chunk is a paid step of whichever session the generator is read in. */
async function* chunks(count, work = tick, onEnd = () => {}) {
  try {
    for (let i = 0; i < count; i++) {
      await currentSession().step(work, costing(0.25))
      yield Buffer.from(String(i))
    }
  } finally {
    onEnd()
  }
}

const textOf = async (stream) => Buffer.concat(await Array.fromAsync(stream)).toString()

const kinds = {
  "a Response": { of: (source) => new Response(ReadableStream.from(source)), open: (response) => response.body },
  "a ReadableStream": { of: (source) => ReadableStream.from(source) },
  "a generator": { of: (source) => source },
  "an async iterable": { of: (source) => ({ [Symbol.asyncIterator]: () => source }) },
  "a Node stream": { of: (source) => Readable.from(source, { highWaterMark: 0 }) }
}

describe.each(Object.entries(kinds))("a body that returns %s", (kind, { of, open = (value) => value }) => {
  const begin = async (shield, options, source) => open(await shield.session(options, () => of(source)))

  it("keeps its session until that is read whole", async () => {
    const { shield, finished } = watchedShield()
    expect(await textOf(await begin(shield, {}, chunks(5)))).toBe("01234")
    expect(await finished).toMatchObject({ outcome: "completed", summary: { spentUsd: 1.25 } })
  })

  it("keeps its cap", async () => {
    const { shield, finished } = watchedShield()
    const stream = await begin(shield, { limits: { usd: 1 } }, chunks(9))
    expect(await outcome(textOf(stream))).toBe("StepBlocked BudgetExceeded")
    expect(await finished).toMatchObject({ outcome: "failed", summary: { spentUsd: 1 } })
  })

  it("ends when its reader leaves", async () => {
    const [{ shield, finished }, freed] = [watchedShield(), gate()]
    for await (const chunk of await begin(shield, {}, chunks(Infinity, tick, freed.resolve))) if (chunk) break
    await freed.promise
    expect((await finished).summary).toMatchObject({ spentUsd: expect.toSatisfy((usd) => usd <= 0.75), heldUsd: 0 })
  })

  it("ends when it is left idle, but not while its reader waits", async () => {
    const [{ shield, advance, finished }, started, slow, freed] = [watchedShield(), gate(), gate(), gate()]
    const source = chunks(Infinity, () => (started.resolve(), slow.promise), freed.resolve)
    const iterator = (await begin(shield, { idleTimeout: "10 seconds" }, source))[Symbol.asyncIterator]()
    const first = iterator.next()
    await started.promise
    await advance("1 hour")
    slow.resolve()
    expect(String((await first).value)).toBe("0")
    await advance("10 seconds")
    expect(await finished).toMatchObject({ outcome: "interrupted", reason: "SessionEnded" })
    await freed.promise
    await expect(iterator.next()).rejects.toThrow("raise idleTimeout")
  })

  it("fails at its deadline, even if the source would end as if it were complete", async () => {
    const [{ shield, advance }, started] = [testShield(), gate()]
    async function* swallowing() {
      yield* chunks(1)
      await outcome(currentSession().step(() => (started.resolve(), forever())))
    }
    const ended = outcome(textOf(await begin(shield, { limits: { duration: "1 minute" } }, swallowing())))
    await started.promise
    await advance("1 minute")
    expect(await ended).toBe("StepInterrupted DurationLimitExceeded")
  })

  it("fails when its agent is killed, and does not hold up the shield's closing", async () => {
    const { shield } = testShield()
    const [killed, unread] = [
      await begin(shield, { agent: kind.replaceAll(" ", "-") }, chunks(9)),
      await begin(shield, {}, chunks(9))
    ]
    await shield.kill(kind.replaceAll(" ", "-"))
    expect(await outcome(textOf(killed))).toMatch(/Killed$/)
    await shield.close()
    expect(await outcome(textOf(unread))).toMatch(/SessionEnded$/)
  })
})

describe.each(Object.entries(kinds))(
  "%s that needs nothing of its session",
  (_kind, { of, open = (value) => value }) => {
    const rows = async function* () {
      for (const row of "abc") yield (await tick(), Buffer.from(row))
    }
    const begin = async (shield, options) => open(await shield.session(options, () => of(rows())))

    it("can be read after it was left idle, and its session counts as completed", async () => {
      const { shield, advance, finished } = watchedShield()
      const iterator = (await begin(shield, {}))[Symbol.asyncIterator]()
      await iterator.next()
      await advance("1 hour")
      expect(await finished).toMatchObject({ outcome: "completed" })
      expect(await textOf({ [Symbol.asyncIterator]: () => iterator })).toBe("bc")
    })

    it("can be read while the shield closes", async () => {
      const { shield } = testShield()
      const stream = await begin(shield, {})
      const [text] = await Promise.all([textOf(stream), shield.close()])
      expect(text).toBe("abc")
    })

    it("can be read after the session around its own has ended, or after its deadline", async () => {
      const { shield, advance } = testShield()
      const { inner } = await shield.session({}, async () => ({ inner: await begin(shield, {}) }))
      const late = await begin(shield, { limits: { duration: "1 second" } })
      await advance("2 seconds")
      expect([await textOf(inner), await textOf(late)]).toEqual(["abc", "abc"])
    })

    it("fails all the same if it then tries a step, or if the session's signal has cut it short", async () => {
      const { shield, advance } = testShield()
      async function* swallowing() {
        await tick().then(tick)
        yield Buffer.from(await outcome(currentSession().step(() => {})))
      }
      async function* aborting(aborted) {
        yield Buffer.from((await aborted).length.toString())
      }
      const stepping = open(await shield.session({}, () => of(swallowing())))
      const listening = open(await shield.session({}, ({ signal }) => of(aborting(once(signal, "abort")))))
      await advance("1 hour")
      await expect(textOf(stepping)).rejects.toThrow("raise idleTimeout")
      await expect(textOf(listening)).rejects.toThrow("raise idleTimeout")
    })
  }
)

describe("what a session returns", () => {
  it("can be an SDK's page, which is read more than once and fetches the next", async () => {
    await using api = await serve(({ url }, response) =>
      sendJson(response, { data: [{ id: url.includes("after") ? "b" : "a" }], has_more: !url.includes("after") })
    )
    const { shield } = testShield()
    const openai = new OpenAI({ baseURL: `${api.url}/v1`, apiKey: "test", fetch: shield.fetch })
    const page = await shield.session({ limits: { usd: 1 } }, () => openai.files.list())
    const ids = () => Array.fromAsync(page, ({ id }) => id)
    expect([...(await ids()), ...(await ids())].join("")).toBe("abab")
  })

  it("keeps its class, its members and its way of reading bytes, if it is a web stream", async () => {
    const { shield } = testShield()
    class Reply extends Response {
      cookies = "a=1"
    }
    const reply = await shield.session({}, () => new Reply(ReadableStream.from(chunks(3))))
    expect([reply instanceof Reply, reply.cookies, await reply.text()]).toEqual([true, "a=1", "012"])
    const graph = await shield.session({}, () => IterableReadableStream.fromAsyncGenerator(chunks(2)))
    expect([String((await graph.next()).value), await textOf(graph)]).toEqual(["0", "1"])
    const bytes = (await shield.session({}, () => new Blob(["abc"]).stream())).getReader({ mode: "byob" })
    const read = () => bytes.read(new Uint8Array(8))
    expect([await read(), await read()]).toMatchObject([{ value: { length: 3 } }, { done: true }])
  })

  it("belongs to the latest session, if it is one iterable that several return", async () => {
    const [{ shield }, feed] = [testShield(), { [Symbol.asyncIterator]: () => chunks(2) }]
    const read = async () => textOf(await shield.session({}, () => feed))
    expect([await read(), await read()]).toEqual(["01", "01"])
  })

  it("is left as it is if it cannot be changed", async () => {
    const fixed = Object.defineProperty({}, Symbol.asyncIterator, { value: chunks })
    expect(await testShield().shield.session({}, () => fixed)).toBe(fixed)
  })

  it("can be a cursor or a page whose `next` is not an iterator's", async () => {
    const { shield } = testShield()
    const rowsWith = (next) => ({
      next,
      async *[Symbol.asyncIterator]() {
        yield "row"
      }
    })
    const cursor = await shield.session({}, () => rowsWith(async () => null))
    const page = await shield.session({}, () => rowsWith("/rows?page=2"))
    expect([await cursor.next(), page.next]).toEqual([null, "/rows?page=2"])
    expect([await Array.fromAsync(cursor), await Array.fromAsync(page)]).toEqual([["row"], ["row"]])
  })

  it("is the very Response if its body is all there, and the session has ended", async () => {
    const response = Response.json({ ok: true })
    let signal
    expect(await testShield().shield.session({}, (session) => ((signal = session.signal), response))).toBe(response)
    expect([signal.aborted, await response.json()]).toEqual([true, { ok: true }])
  })

  it("keeps a streamed Response's status and headers", async () => {
    const headers = [
      ["set-cookie", "a=1"],
      ["set-cookie", "b=2"]
    ]
    const body = () => new Response(ReadableStream.from(chunks(3)), { status: 201, headers })
    const response = await testShield().shield.session({}, body)
    expect([response.status, [...response.headers], await response.text()]).toEqual([201, headers, "012"])
  })

  it("can be piped, if it is a Node stream, and is idle while its destination takes nothing", async () => {
    const [{ shield, advance }, written] = [testShield(), gate()]
    const stream = await shield.session({}, () => Readable.from(chunks(Infinity), { highWaterMark: 1 }))
    const piped = outcome(pipeline(stream, new Writable({ highWaterMark: 1, write: written.resolve })))
    await written.promise
    await advance("1 minute")
    expect(await piped).toMatch(/SessionEnded$/)
  })

  it("keeps the other members of an SDK's stream", async () => {
    await using provider = await startProvider()
    const { shield, finished } = watchedShield()
    const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "test", fetch: shield.fetch })
    const stream = await shield.session({ limits: { usd: 1 } }, () =>
      openai.chat.completions.create({ model: "gpt-4o", messages: [], stream: true })
    )
    expect(await new Response(stream.toReadableStream()).text()).toContain("there.")
    expect((await finished).summary.spentUsd).toBe(provider.billedUsd())
  })

  it("works from a wrapped function, sync or an async generator", async () => {
    const { shield } = testShield()
    const handler = shield.wrap({}, (count) => new Response(ReadableStream.from(chunks(count))))
    expect(await handler(3).text()).toBe("012")
    expect((await Array.fromAsync(shield.wrap({}, chunks)(2))).join("")).toBe("01")
  })

  it(
    "lets the process exit if it is never read, and keeps it for the deadline of a read that hangs",
    { tags: "process" },
    async () => {
      const program = `
      import { createShield } from ${JSON.stringify(new URL("../../src/promise.ts", import.meta.url).href)}
      const [shield, limits] = [createShield({ onEvent: () => {} }), { duration: "1 hour" }]
      await shield.session({ idleTimeout: "1 hour", limits }, () => new ReadableStream())
      const hanging = await shield.session({ limits: { duration: "200 millis" } }, () => new ReadableStream())
      console.log(await hanging.getReader().read().catch((stop) => stop.reason._tag))`
      const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], {
        timeout: 20_000
      })
      expect(stdout).toBe("DurationLimitExceeded\n")
    }
  )
})

/** A model that calls a tool twice and then answers. Each reply costs $0.0035, and pauses after its first words. */
const startToolModel = async (pause) => {
  let calls = 0
  const server = await serve(async (_request, response) => {
    const turn = ++calls
    const chunk = (fields) => data({ id: `c${turn}`, created: 1, model: "gpt-4o", ...fields })
    const choice = (delta, finish_reason = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] })
    const call = {
      index: 0,
      id: `t${turn}`,
      type: "function",
      function: { name: "weather", arguments: `{"day":${turn}}` }
    }
    sendEvents(response).write(choice({ role: "assistant", content: `Turn ${turn}.` }))
    await pause(turn)
    response.write(turn < 3 ? choice({ tool_calls: [call] }, "tool_calls") : choice({}, "stop"))
    response.end(chunk({ choices: [], usage: { prompt_tokens: 1000, completion_tokens: 100 } }) + data("[DONE]"))
  })
  return { ...server, calls: () => calls }
}

describe("a chat route with the AI SDK's streamText and tools", () => {
  const startRoute = async (pause = tick) => {
    const { shield, finished } = watchedShield()
    const [model, toolSessions, disconnected] = [await startToolModel(pause), [], gate()]
    const openai = createOpenAI({ baseURL: `${model.url}/v1`, apiKey: "test", fetch: shield.fetch })
    const execute = async () => (toolSessions.push(currentSession().id), "sunny")
    const guarded = guardTools(shield, { weather: tool({ inputSchema: z.object({ day: z.number() }), execute }) })
    const handler = () =>
      shield.session({ limits: { usd: 1 } }, () =>
        streamText({
          model: openai.chat("gpt-4o"),
          prompt: "Weather?",
          ...guarded,
          stopWhen: stepCountIs(5),
          onError: () => {}
        }).toUIMessageStreamResponse()
      )
    const route = await serve(async (_request, out) => {
      const response = await handler()
      await pipeline(Readable.fromWeb(response.body), out).catch(disconnected.resolve)
    })
    const close = () => Promise.all([route, model].map((server) => server[Symbol.asyncDispose]()))
    return { url: route.url, model, toolSessions, finished, disconnected, [Symbol.asyncDispose]: close }
  }

  it("is read whole, with its later model calls and tools in the session", async () => {
    await using route = await startRoute()
    expect(await (await fetch(route.url)).text()).toMatch(/Turn 1.*sunny.*Turn 2.*sunny.*Turn 3.*\[DONE\]/s)
    const { sessionId, outcome: how, summary } = await route.finished
    expect([how, route.toolSessions]).toEqual(["completed", [sessionId, sessionId]])
    expect(summary).toMatchObject({ modelCalls: 3, spentUsd: 0.0105, unconfirmedUsd: 0, blocked: 0 })
  })

  it("starts nothing more once the client has disconnected, and books the call in flight at its cost", async () => {
    const rest = gate()
    await using route = await startRoute((turn) => (turn === 2 ? rest.promise : tick()))
    const { body } = await fetch(route.url)
    for await (const text of body.pipeThrough(new TextDecoderStream())) if (text.includes("Turn 2")) break
    await route.disconnected.promise
    rest.resolve()
    expect((await route.finished).summary).toMatchObject({ spentUsd: 0.007, heldUsd: 0, unconfirmedUsd: 0 })
    expect([route.model.calls(), route.toolSessions.length]).toEqual([2, 1])
  })
})
