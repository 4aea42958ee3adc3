import { describe, expect, it } from "vitest"
import { CHAT, geminiAt, MESSAGES, RESPONSES, stopIn, withCalls } from "../support/calls.ts"
import { sendJson } from "../support/server.ts"
import { forever, gate } from "../support/shield.ts"

const chatUsage = (prompt_tokens, completion_tokens, more) => ({ usage: { prompt_tokens, completion_tokens, ...more } })
const usage = (input_tokens, output_tokens, more) => ({ usage: { input_tokens, output_tokens, ...more } })
const sonnet = { model: "claude-sonnet-4-6", max_tokens: 100 }
const grounded = {
  candidates: [{ groundingMetadata: { webSearchQueries: ["a", "b"] } }],
  usageMetadata: { promptTokenCount: 1000 }
}

describe("a reply is charged", () => {
  it.each([
    [
      "at the priority tier",
      CHAT,
      { model: "gpt-5.4" },
      { ...chatUsage(1000, 100), service_tier: "priority" },
      5000 + 3000
    ],
    ["at the flex tier", RESPONSES, { model: "gpt-5.4" }, { ...usage(1000, 100), service_tier: "flex" }, 1250 + 750],
    ["at the long-context rate", RESPONSES, { model: "gpt-5.4" }, usage(272_001, 100), 272_001 * 5 + 2250],
    ["for the model that answered", CHAT, { model: "gpt-4o-mini" }, { model: "gpt-4o", ...chatUsage(1000, 0) }, 2500],
    [
      "for the model asked for, if the other is unknown",
      CHAT,
      { model: "gpt-4o" },
      { model: "local-7", ...chatUsage(1000, 0) },
      2500
    ],
    [
      "at the user's price for the name asked for",
      CHAT,
      { model: "mine" },
      { model: "gpt-4o", ...chatUsage(1000, 10) },
      7000 + 80
    ],
    [
      "for reasoning that only the total shows",
      CHAT,
      { model: "gpt-4o" },
      chatUsage(0, 10, { total_tokens: 100 }),
      1000
    ],
    [
      "for audio",
      CHAT,
      { model: "gpt-audio" },
      chatUsage(100, 50, {
        prompt_tokens_details: { audio_tokens: 60 },
        completion_tokens_details: { audio_tokens: 40 }
      }),
      40 * 2.5 + 60 * 32 + 10 * 10 + 40 * 64
    ],
    [
      "for hosted searches",
      RESPONSES,
      { model: "gpt-4o" },
      {
        ...usage(1000, 0),
        output: [
          { type: "web_search_call" },
          { type: "web_search_call", action: { type: "open_page" } },
          { type: "file_search_call" }
        ]
      },
      2500 + 10_000 + 2500
    ],
    [
      "for cache writes by how long they last",
      MESSAGES,
      sonnet,
      usage(10, 0, {
        cache_read_input_tokens: 1000,
        cache_creation_input_tokens: 300,
        cache_creation: { ephemeral_5m_input_tokens: 200, ephemeral_1h_input_tokens: 100 }
      }),
      30 + 300 + 200 * 3.75 + 100 * 6
    ],
    [
      "for each iteration at its own model",
      MESSAGES,
      sonnet,
      usage(100, 10, { iterations: [usage(100, 10).usage, { ...usage(1000, 100).usage, model: "claude-opus-4-8" }] }),
      300 + 150 + 5000 + 2500
    ],
    ["a tenth more in the US", MESSAGES, sonnet, usage(1000, 0, { inference_geo: "us" }), 3300],
    [
      "for one grounded prompt on Gemini 2.5",
      geminiAt("gemini-2.5-pro"),
      {},
      { ...grounded, modelVersion: "gemini-2.5-pro" },
      1250 + 35_000
    ],
    ["for each query on Gemini 3", geminiAt("gemini-3-flash-preview"), {}, grounded, 500 + 28_000],
    ["for embeddings", "/v1/embeddings", { model: "text-embedding-3-small" }, { usage: { prompt_tokens: 1000 } }, 20]
  ])("%s", (_how, path, request, reply, microUsd) =>
    withCalls(
      {
        options: { limits: { usd: 10 } },
        shield: { prices: { mine: { inputPerMillion: 7, outputPerMillion: 8 } } },
        handle: reply
      },
      async ({ session, post }) => {
        expect(await (await post(path, request)).json()).toEqual(reply)
        expect(await session.summary()).toMatchObject({ spentUsd: microUsd / 1e6, unconfirmedUsd: 0, modelCalls: 1 })
      }
    )
  )

  it("its tokens and the allowance, as unconfirmed, when it hides a fee", () =>
    withCalls(
      {
        options: { limits: { usd: 1 }, allowanceUsd: 0.2 },
        handle: { ...usage(1000, 0), output: [{ type: "image_generation_call" }] }
      },
      async ({ session, post }) => {
        await post(RESPONSES, { model: "gpt-4o", tools: [{ type: "image_generation" }] })
        expect(await session.summary()).toMatchObject({ spentUsd: 0.2025, unconfirmedUsd: 0.2025 })
      }
    ))

  it("by the model that it names, when the request named none", () =>
    withCalls(
      { options: { limits: { usd: 1 }, allowanceUsd: 0.1 }, handle: { model: "gpt-4o", ...usage(200_000, 0) } },
      async ({ session, post }) => {
        await post(RESPONSES, { prompt: { id: "pmpt_1" } })
        expect(await session.summary()).toMatchObject({ spentUsd: 0.5, unconfirmedUsd: 0 })
      }
    ))

  it("in full when it overran, and is delivered, and the next call is blocked", () =>
    withCalls({ handle: chatUsage(1_000_000, 1) }, async ({ session, post }) => {
      expect((await post(CHAT, { model: "gpt-4o" })).status).toBe(200)
      expect((await stopIn(post(CHAT, { model: "gpt-4o" }))).reason._tag).toBe("BudgetExceeded")
      expect(await session.summary()).toMatchObject({ spentUsd: 2.50001, overruns: 1 })
    }))
})

describe("a call is blocked before it is sent, with the option that would let it through", () => {
  it.each([
    [CHAT, { model: "mystery" }, "UnpricedModel", 'prices: { "mystery":'],
    [RESPONSES, { model: "gpt-5.4", service_tier: "ultrafast" }, "UnpricedModel", 'prices: { "gpt-5.4:ultrafast":'],
    [MESSAGES, { ...sonnet, speed: "fast" }, "UnpricedModel", '"claude-sonnet-4-6:fast"'],
    [RESPONSES, { model: "gpt-4o", tools: [{ type: "code_interpreter" }] }, "UnboundedCost", "allowanceUsd"],
    [RESPONSES, { model: "gpt-5.4", previous_response_id: "resp_elsewhere" }, "UnboundedCost", "allowanceUsd"],
    ["/v1/images/generations", { model: "gpt-image-1" }, "UnboundedCost", "/images/generations"],
    ["/v1/conversations", { model: "mistral-large-latest", inputs: "hi" }, "UnboundedCost", "allowanceUsd"],
    [RESPONSES, { prompt: { id: "pmpt_1" } }, "UnboundedCost", "does not name"],
    [CHAT, "not an object", "UnboundedCost", "allowanceUsd"],
    [CHAT, { model: "gpt-5", n: 1000 }, "BudgetExceeded", "limits.usd"]
  ])("at %s for %j", (path, request, reason, advice) =>
    withCalls({ handle: {} }, async ({ post, received }) => {
      const stop = await stopIn(post(path, request))
      expect(stop).toMatchObject({
        _tag: "StepBlocked",
        reason: { _tag: reason },
        message: expect.stringContaining(advice)
      })
      expect(received.filter(({ url }) => !url.endsWith("/input_tokens"))).toEqual([])
    })
  )

  it("and goes through with that option", () =>
    withCalls(
      {
        options: { limits: { usd: 1 }, allowanceUsd: 0.3 },
        shield: { prices: { "gpt-5.4:ultrafast": { inputPerMillion: 20, outputPerMillion: 100 } } },
        handle: { ...usage(100, 10), service_tier: "ultrafast" }
      },
      async ({ session, post }) => {
        await post(RESPONSES, { model: "gpt-5.4", service_tier: "ultrafast" })
        await (await post("/v1/images/generations", {})).text()
        expect(await session.summary()).toMatchObject({ spentUsd: 0.303, unconfirmedUsd: 0.3, completed: 2 })
      }
    ))

  it("but not without a money cap, where the request goes as it came and is counted as unpriced", () =>
    withCalls({ options: {}, handle: chatUsage(5, 5) }, async ({ session, post, received }) => {
      await post(CHAT, { model: "mystery", web_search_options: {} })
      expect(received[0].body).toBe('{"model":"mystery","web_search_options":{}}')
      expect(await session.summary()).toMatchObject({ tokens: 10, unpriced: 1 })
    }))
})

describe("under a cap of one dollar, there is room for", () => {
  const photo = `data:image/jpeg;base64,${"A".repeat(4_000_000)}`

  it.each([
    ["a dear model with no output limit", RESPONSES, { model: "gpt-5-pro" }],
    [
      "a large photo",
      RESPONSES,
      { model: "gpt-5.5", input: [{ role: "user", content: [{ type: "input_image", image_url: photo }] }] }
    ],
    [
      "a file, where the context window is affordable",
      CHAT,
      { model: "gpt-4o", messages: [{ content: [{ type: "file" }] }] }
    ],
    ["an answer that only fits at the standard tier", RESPONSES, { model: "gpt-5.4", max_output_tokens: 60_000 }]
  ])("%s", (_what, path, request) =>
    withCalls({ handle: {} }, async ({ post }) => expect((await post(path, request)).status).toBe(200))
  )

  it("going on from a stored response or its items, in a later session too, with their tokens in the hold", () =>
    withCalls(
      { options: {}, handle: { id: "resp_1", output: [{ id: "msg_1" }], ...usage(30_000, 2000) } },
      async ({ post, shield }) => {
        const request = { model: "gpt-5.4", max_output_tokens: 100, service_tier: "default" }
        const next = (tokens, more) =>
          shield.session(
            { limits: { usd: 1, tokens } },
            async () => (await post(RESPONSES, { ...request, ...more })).status
          )
        await post(RESPONSES, request)
        const [previous, item] = [
          { previous_response_id: "resp_1" },
          { input: [{ type: "item_reference", id: "msg_1" }] }
        ]
        expect([
          await next(33_000, previous),
          await next(34_000, previous),
          await next(3000, item),
          await next(4000, item)
        ]).toEqual([402, 200, 402, 200])
      }
    ))
})

describe("the hold", () => {
  it("covers the priority tier until a reply shows that the account does not use it", async () => {
    const heldAfter = (service_tier) => {
      const holds = []
      const onEvent = (event) => event._tag === "StepStarted" && holds.push(event.maxUsd)
      return withCalls({ shield: { onEvent }, handle: { ...usage(1, 1), service_tier } }, async ({ post, shield }) => {
        for (let call = 0; call < 2; call++) await post(RESPONSES, { model: "gpt-5.4", max_output_tokens: 1000 })
        return shield
      }).then((shield) => shield.close().then(() => holds[1] / holds[0]))
    }
    expect([await heldAfter("default"), await heldAfter("priority")]).toEqual([0.5, 1])
  })

  it("must fit at the priority tier once a reply has shown that the account uses it", () =>
    withCalls(
      { options: { limits: { usd: 1 }, keepOutputLimit: true }, handle: { ...usage(1, 1), service_tier: "priority" } },
      async ({ post }) => {
        await post(RESPONSES, { model: "gpt-5.4" })
        expect((await post(RESPONSES, { model: "gpt-5.4", max_output_tokens: 60_000 })).status).toBe(402)
      }
    ))

  it.each([
    ["a long prompt", 1.2, { model: "gpt-5.4", input: "x".repeat(200_000) }],
    ["a file", 1.01, { model: "gpt-5", input: [{ type: "input_file" }] }]
  ])("leaves a useful answer beside %s", (_what, usd, request) =>
    withCalls({ options: { limits: { usd }, allowanceUsd: 0.05 }, handle: {} }, async ({ post, received }) => {
      await post(RESPONSES, request)
      expect(JSON.parse(received.at(-1).body).max_output_tokens).toBeGreaterThanOrEqual(4096)
    })
  )

  it("of a call with no limit leaves a quarter of the budget for the next call", () => {
    const arrived = gate()
    return withCalls({ handle: () => arrived.resolve() }, async ({ session, post }) => {
      void post(RESPONSES, { model: "gpt-5" }).catch(forever)
      await arrived.promise
      expect((await session.summary()).heldUsd).toBeCloseTo(0.75, 2)
    })
  })

  it.each([
    [{ tokens: 3000 }, {}, 1900, 2000],
    [{ usd: 0.1 }, { n: 2 }, 4096, 5000]
  ])("keeps the limit %j by the output limit that it writes", (limits, more, min, max) =>
    withCalls({ options: { limits }, handle: {} }, async ({ post, received }) => {
      await post(CHAT, { model: "gpt-4o", service_tier: "default", ...more })
      expect(JSON.parse(received[0].body).max_completion_tokens).toSatisfy((limit) => limit >= min && limit <= max)
    })
  )

  it("of the step around a call sizes its output limit, when nothing else is free, and the cost counts once", () =>
    withCalls({ options: { limits: { usd: 0.1 } }, handle: chatUsage(10, 10) }, async ({ session, post, received }) => {
      const step = () =>
        session.step(() => post(CHAT, { model: "gpt-4o" }), { maxUsd: 0.05, usage: () => ({ usd: 0.000125 }) })
      const other = gate()
      void session.step(() => other.promise, { maxUsd: 0.05, usage: () => ({ usd: 0 }) })
      expect((await step()).status).toBe(200)
      expect(JSON.parse(received[0].body).max_completion_tokens).toBeLessThan(5000)
      expect(await session.summary()).toMatchObject({ spentUsd: 0.000125, modelCalls: 1, steps: 2 })
    }))
})

describe("a background response", () => {
  const background = (last) => {
    const statuses = ["queued", "in_progress"].values()
    return (_request, response) => {
      const status = statuses.next().value
      sendJson(response, { id: "resp_1", status, ...(!status && { ...usage(1000, 100), ...last }) })
    }
  }

  it("keeps its hold until a poll brings its usage, and is charged once", () =>
    withCalls({ handle: background({ status: "completed" }) }, async ({ session, post, url }) => {
      const poll = async () => (await (await session.fetch(`${url}${RESPONSES}/resp_1`)).json()).status
      await post(RESPONSES, { model: "gpt-4o", background: true })
      expect(await poll()).toBe("in_progress")
      expect((await session.summary()).heldUsd).toBeGreaterThan(0.1)
      expect([await poll(), await poll()]).toEqual(["completed", "completed"])
      expect(await session.summary()).toMatchObject({ spentUsd: 0.0035, heldUsd: 0, modelCalls: 1 })
    }))

  it("gives every poll a stop if the guard's limit cut it", () =>
    withCalls(
      { handle: background({ incomplete_details: { reason: "max_output_tokens" } }) },
      async ({ session, post, url }) => {
        await post(RESPONSES, { model: "gpt-5", background: true })
        await session.fetch(`${url}${RESPONSES}/resp_1`)
        for (let poll = 0; poll < 2; poll++)
          expect((await stopIn(session.fetch(`${url}${RESPONSES}/resp_1`)))._tag).toBe("StepOverran")
      }
    ))

  it("is charged its hold if nobody polls", async () => {
    const session = await withCalls({ handle: background() }, ({ session, post }) =>
      post(RESPONSES, { model: "gpt-4o" }).then(() => session)
    )
    expect(await session.summary()).toMatchObject({
      interrupted: 1,
      heldUsd: 0,
      unconfirmedUsd: expect.toSatisfy((usd) => usd > 0.1)
    })
  })
})
