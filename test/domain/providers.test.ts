import { describe, expect, it } from "vitest"
import { outputLimitFor } from "../../src/domain/wire/bounds/outputLimit.ts"
import { wasNeverSent } from "../../src/domain/wire/delivery.ts"
import { describeEndpoint, endpointOf } from "../../src/domain/wire/endpoints.ts"
import { Meter } from "../../src/domain/wire/meter.ts"
import { seeded, splitAtRandom } from "../support/random.ts"
import { data, replyFor } from "../support/wire.ts"

const urlOf = (path) => new URL(path, "http://127.0.0.1")
const formatAt = (path) => endpointOf("POST", urlOf(path)).format
const [CHAT, RESPONSES, MESSAGES, GEMINI] = [
  "/v1/chat/completions",
  "/v1/responses",
  "/v1/messages",
  "/v1beta/models/gemini-2.5-pro:generateContent"
]

const boundOf = (path, request, recall = () => undefined) => {
  const [format, url] = [formatAt(path), urlOf(path)]
  const bytes = JSON.stringify(request).length
  const bound = format.bound(request, {
    url,
    model: format.modelIn?.(url) ?? request.model ?? "gpt-4o",
    bytes,
    recall,
    header: () => undefined
  })
  return { ...bound, ...bound.input, beyondBytes: bound.input.tokens - bytes - 1000 }
}

const user = (...content) => [{ role: "user", content }]
const base64 = "A".repeat(1_600_000)

describe("endpoints", () => {
  it.each([
    ["POST /openai/deployments/mine/chat/completions?api-version=1", "Metered"],
    ["POST /v1/messages?beta=true", "Metered"],
    ["POST /v1/embeddings/", "Metered"],
    [
      "POST /v1/projects/p/locations/l/publishers/google/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
      "Metered"
    ],
    ["GET /v1/models", "Free"],
    ["GET /v1/chat/completions", "Free"],
    ["DELETE /v1/files/file_1", "Free"],
    ["POST /v1/files", "Free"],
    ["POST /v1/moderations", "Free"],
    ["POST /v1/messages/count_tokens", "Free"],
    ["POST /v1/responses/input_tokens", "Free"],
    ["POST /v1/responses/resp_1/cancel", "Free"],
    ["POST /v1beta/models/gemini-2.5-pro:countTokens", "Free"],
    ["POST /v1/responses/compact", "Unknown"],
    ["POST /v1/messages/batches", "Unknown"],
    ["POST /v1/threads/thread_1/messages", "Unknown"],
    ["POST /v1/images/generations", "Unknown"],
    ["POST /v1beta/interactions", "Unknown"],
    ["PUT /v1/anything", "Unknown"]
  ])("%s is %s", (line, tag) => {
    const [method, path] = line.split(" ")
    expect(endpointOf(method, urlOf(path))._tag).toBe(tag)
  })

  it("are described without the ids and keys in their address", () => {
    expect(describeEndpoint("POST", urlOf("/bot123:SECRET/v1/images/generations?key=SECRET"))).toBe(
      "POST 127.0.0.1/…/images/generations"
    )
    expect(describeEndpoint("POST", urlOf("/hooks/T0SECRET"))).toBe("POST 127.0.0.1/…")
  })
})

describe("the bound of a request", () => {
  it.each([
    [CHAT, { max_tokens: 9, max_completion_tokens: 7, n: 3 }, { outputLimit: 9, answers: 3 }],
    [RESPONSES, { model: "gpt-6-sol", input: user({ type: "input_image", detail: "low" }) }, { beyondBytes: 4000 }],
    [CHAT, { max_tokens: -1 }, { outputLimit: undefined }],
    [CHAT, { max_tokens: null, service_tier: "priority" }, { outputLimit: undefined, tier: "priority" }],
    [CHAT, { prediction: { content: "abc" } }, { extraOutputTokens: 17, accountTier: "priority" }],
    [
      CHAT,
      { messages: user({ type: "text", text: "hi" }), tools: [{ type: "function" }] },
      { beyondBytes: 0, opaque: undefined, unbounded: undefined }
    ],
    [
      CHAT,
      { messages: user({ type: "image_url", image_url: { url: base64 } }) },
      { beyondBytes: 4000 - base64.length }
    ],
    [
      CHAT,
      { model: "gpt-4o-mini", messages: user({ type: "image_url", image_url: { url: "u" } }) },
      { beyondBytes: 48_168 }
    ],
    [
      CHAT,
      { messages: user({ type: "input_audio", input_audio: { data: base64, format: "mp3" } }) },
      { beyondBytes: 100_000 - base64.length }
    ],
    [
      RESPONSES,
      { model: "gpt-6-sol", input: [{ type: "function_call_output", output: [{ type: "input_image" }] }] },
      { beyondBytes: 36_000 }
    ],
    [
      RESPONSES,
      { tools: [{ type: "shell", environment: { type: "local" } }] },
      { beyondBytes: 2000, unbounded: undefined }
    ],
    [RESPONSES, { input: [{ type: "reasoning", id: "rs_1", encrypted_content: "abc" }] }, { opaque: undefined }],
    [
      MESSAGES,
      {
        model: "claude-opus-5",
        messages: user({ type: "tool_result", content: [{ type: "image", source: { type: "url" } }] })
      },
      { beyondBytes: 8000 }
    ],
    [MESSAGES, { max_tokens: 5 }, { outputLimit: 5, kinds: ["cacheRead"], accountTier: "us" }],
    [MESSAGES, { system: [{ cache_control: { ttl: "1h" } }] }, { kinds: expect.arrayContaining(["cacheWriteHour"]) }],
    [MESSAGES, { speed: "fast", inference_geo: "us" }, { tier: "fast:us" }],
    [
      MESSAGES,
      {
        tools: [{ name: "mine" }, { type: "bash_20250124" }],
        context_management: { edits: [{ type: "clear_thinking_20251015" }] }
      },
      { unbounded: undefined }
    ],
    [GEMINI, { generation_config: { max_output_tokens: 5, candidate_count: 2 } }, { outputLimit: 5, answers: 2 }],
    [
      GEMINI,
      { contents: [{ parts: [{ inline_data: { mime_type: "image/png", data: base64 } }] }] },
      { beyondBytes: 8000 - base64.length }
    ],
    [GEMINI, { tools: [{ function_declarations: [] }] }, { unbounded: undefined }]
  ])("%# at %s", (path, request, expected) => expect(boundOf(path, request)).toMatchObject(expected))

  it.each([
    [CHAT, { messages: user({ type: "file", file: { file_id: "file_1" } }) }],
    [CHAT, { messages: user({ type: "video_url", video_url: {} }) }],
    [CHAT, { messages: [{ role: "assistant", audio: { id: "audio_1" } }] }],
    [RESPONSES, { previous_response_id: "resp_1" }],
    [RESPONSES, { conversation: "conv_1" }],
    [RESPONSES, { input: [{ id: "msg_1" }] }],
    [RESPONSES, { input: user({ type: "input_file", file_url: "u" }) }],
    [MESSAGES, { messages: user({ type: "document", source: { type: "url" } }) }],
    [MESSAGES, { thread: { type: "continue" } }],
    [GEMINI, { cachedContent: "cachedContents/1" }],
    [GEMINI, { contents: [{ parts: [{ fileData: { fileUri: "u" } }] }] }]
  ])("does not show the size at %s of %j", (path, request) => expect(boundOf(path, request).opaque).toBeDefined())

  it.each([
    [CHAT, { web_search_options: {} }],
    [CHAT, { model: "gpt-4o-search-preview" }],
    [RESPONSES, { tools: [{ type: "web_search" }] }],
    [RESPONSES, { tools: [{ type: "invented_next_year" }] }],
    [RESPONSES, { tools: [{ type: "shell", environment: { type: "container_auto" } }] }],
    [RESPONSES, { input: [{ type: "additional_tools", tools: [{ type: "mcp" }] }] }],
    [RESPONSES, { prompt: { id: "pmpt_1" } }],
    [RESPONSES, { reasoning: { mode: "pro" } }],
    [RESPONSES, { prompt_cache_options: { ttl: "12h" } }],
    [MESSAGES, { tools: [{ type: "web_search_20250305" }] }],
    [MESSAGES, { tools: [{ type: "advisor_20260301" }] }],
    [MESSAGES, { fallbacks: "default" }],
    [MESSAGES, { context_management: { edits: [{ type: "compact_20260112" }] } }],
    [GEMINI, { tools: [{ googleSearch: {} }] }],
    [GEMINI, { tools: [{ url_context: {} }] }]
  ])("has no end at %s for %j", (path, request) => expect(boundOf(path, request).unbounded).toBeDefined())

  it("counts once the items that came from one stored response", () => {
    const stored = { tokens: 500, source: "resp_1" }
    const input = [
      { type: "item_reference", id: "rs_1" },
      { type: "item_reference", id: "msg_1" }
    ]
    expect(boundOf(RESPONSES, { input }, () => ({ ...stored }))).toMatchObject({ beyondBytes: 500, opaque: undefined })
  })

  it("finds an image under any depth of nesting", () => {
    let content = [{ type: "image" }]
    for (let depth = 0; depth < 50_000; depth++) content = [{ content }]
    const bound = formatAt(MESSAGES).bound({ messages: content }, { model: "claude-opus-5", bytes: 0 })
    expect(bound.input.tokens).toBe(9000)
  })

  it("and the reading of a reply take any JSON at all", { tags: "stress" }, () => {
    const random = seeded(7)
    const keys =
      "messages input contents content parts tools type role id source usage usageMetadata choices candidates output iterations response message generationConfig inlineData system".split(
        " "
      )
    const junk = (depth) =>
      random.pick([
        () =>
          random.pick([
            null,
            true,
            -1,
            1.5,
            "",
            "image",
            "image_url",
            "message_delta",
            "response.completed",
            "__proto__"
          ]),
        () => Array.from({ length: depth > 3 ? 0 : random.int(0, 3) }, () => junk(depth + 1)),
        () => object(depth + 1)
      ])()
    const object = (depth) =>
      Object.fromEntries(Array.from({ length: depth > 3 ? 0 : 6 }, () => [random.pick(keys), junk(depth)]))
    for (let round = 0; round < 2000; round++) {
      const path = random.pick([CHAT, RESPONSES, MESSAGES, GEMINI])
      expect(boundOf(path, object(0)).tokens).toBeGreaterThanOrEqual(1000)
      const meter = new Meter(formatAt(path), true)
      meter.readChunk(Buffer.from(data(object(0)) + data(object(0))))
      expect(meter.reading.usages.length).toBeGreaterThan(0)
    }
  })
})

describe("the output limit", () => {
  const [big, alone] = [{ modelMax: 128_000 }, { alone: true }]

  it.each([
    ["is not written when the longest answer is affordable", [100_000], { modelMax: 16_384 }, [16_384, false]],
    ["is a quarter of what is free among other calls", [100_000, 200_000], big, [25_000, true]],
    ["is three quarters for a call that is alone", [100_000], { ...big, ...alone }, [75_000, true]],
    ["stays at the floor while holds are open", [100, 100_000], big, [16_384, true]],
    ["has a floor of a quarter of a small budget", [100, 20_000], big, [5000, true]],
    ["has a higher floor after long answers", [100, 100_000], { ...big, answersSeen: [20_000, 9] }, [40_000, true]],
    ["takes all that is left of a large budget", [10_000, 10_000, 100_000], big, [10_000, true]],
    ["takes all of a tiny one", [300.7], big, [300, true]],
    ["does not go below a short answer before any was seen", [-5], big, [256, true]],
    ["does not go below most answers seen", [900, 900, 9000], { ...big, answersSeen: [90, 1000, 1200] }, [1000, true]],
    ["does for one long answer among short ones", [900, 900, 9000], { ...big, answersSeen: [9, 5000, 9] }, [900, true]],
    ["gives a renewed budget a try after long answers", [4000], { ...big, answersSeen: [50_000] }, [4000, true]],
    ["leaves room for a thinking budget", [900], { callerLimit: 32_000, lowestValid: 1280 }, [1280, true]],
    [
      "leaves the input its part of the window",
      [7000, 7000, 99_000],
      { modelMax: 8192, contextWindow: 8192, inputBound: 3000 },
      [5192, true]
    ],
    ["is what the budget allows for an unknown model", [100_000], {}, [25_000, true]],
    ["of a caller stays if it is affordable", [65_000], { callerLimit: 64_000, ...alone }, [64_000, false]],
    ["of a caller is lowered if it is not", [60_000], { callerLimit: 64_000, ...alone }, [45_000, true]],
    ["of a caller is lowered to let others run", [100_000], { callerLimit: 64_000 }, [25_000, true]],
    ["of a caller waits if lowering it would free little", [100, 100_000], { callerLimit: 20_000 }, [20_000, false]],
    ["of a caller is never raised", [5], { callerLimit: 10, answersSeen: [500] }, [10, false]],
    ["of a caller stays when it must", [100], { callerLimit: 64_000, keep: true }, [64_000, false]]
  ])("%s", (_name, [free, left = free, whole = left], needs, [tokens, write]) =>
    expect(outputLimitFor({ free, left, whole }, { inputBound: 1000, answersSeen: [], ...needs })).toMatchObject({
      tokens,
      write
    })
  )

  it.each([
    [CHAT, { model: "gpt-5" }, { max_completion_tokens: 6000 }],
    [CHAT, { model: "deepseek-chat" }, { max_tokens: 6000 }],
    [CHAT, { model: "gpt-4o", max_tokens: 9000 }, { max_tokens: 6000 }],
    [CHAT, { model: "gpt-4o", max_tokens: 9000, max_completion_tokens: 50 }, { max_tokens: 6000 }],
    [
      CHAT,
      { model: "anthropic/claude", max_tokens: 9000, reasoning: { max_tokens: 8000 } },
      { max_tokens: 6000, reasoning: { max_tokens: 4096 } }
    ],
    [RESPONSES, { max_output_tokens: 9000, reasoning: { effort: "high" } }, { max_output_tokens: 6000 }],
    [MESSAGES, { thinking: { type: "adaptive" } }, { max_tokens: 6000 }],
    [MESSAGES, { thinking: { budget_tokens: 4500 } }, { max_tokens: 6000 }],
    [MESSAGES, { thinking: { budget_tokens: 31_999 } }, { max_tokens: 6000, thinking: { budget_tokens: 4096 } }],
    [
      GEMINI,
      { generation_config: { max_output_tokens: 9000, thinking_config: { thinking_budget: 8000 } } },
      { generation_config: { max_output_tokens: 6000, thinking_config: { thinking_budget: 4096 } } }
    ],
    [
      GEMINI,
      { generationConfig: { thinkingConfig: { thinkingBudget: -1 } } },
      { generationConfig: { maxOutputTokens: 6000, thinkingConfig: { thinkingBudget: -1 } } }
    ]
  ])("is written at %s into %j", (path, request, changes) =>
    expect(formatAt(path).limitOutput(request, 6000, { model: request.model ?? "", url: urlOf(path) })).toEqual({
      ...request,
      ...changes
    })
  )
})

describe("the meter", () => {
  const through = (meter, chunks) => {
    const passed = chunks.map((chunk) => meter.readChunk(chunk))
    return Buffer.concat([...passed, meter.readTail(), meter.release()]).toString()
  }

  it.each([CHAT, RESPONSES, MESSAGES, GEMINI])(
    "passes the bytes at %s on unchanged, however they are split and framed",
    (path) => {
      const request = { stream_options: { include_usage: true } }
      const stream = `\uFEFF: ☕ a comment\n\n${replyFor(path, { id: "1", model: "m", input: 7, output: 9, request }).events.join("")}`
      for (let seed = 0; seed < 150; seed++) {
        const random = seeded(seed)
        const framed = stream.replace(/\r?\n/g, random.pick(["\n", "\r\n", "\r"]))
        const text = random.chance(0.2) ? framed.trimEnd() : framed
        const meter = new Meter(formatAt(path), false)
        expect(through(meter, splitAtRandom(Buffer.from(text), random)), `seed ${seed}`).toBe(text)
        expect(meter.reading, `seed ${seed}`).toMatchObject({
          trusted: true,
          usages: [{ inputTokens: 7, outputTokens: 9 }]
        })
      }
    }
  )

  it("takes out only a chunk that holds nothing but usage", () => {
    const usage = { prompt_tokens: 1, completion_tokens: 2 }
    const kept =
      data({ choices: [], prompt_filter_results: [] }) + data({ choices: [{ finish_reason: "stop" }], usage })
    expect(through(new Meter(formatAt(CHAT), true), [Buffer.from(kept + data({ choices: [], usage }))])).toBe(kept)
  })

  it("stops gathering an event that never ends, and trusts nothing after it", () => {
    const meter = new Meter(formatAt(CHAT), false)
    const megabyte = Buffer.alloc(2 ** 20, "x")
    const passed = Array.from({ length: 40 }, () => meter.readChunk(megabyte).length / 2 ** 20)
    expect(passed.slice(31)).toEqual([0, 33, 1, 1, 1, 1, 1, 1, 1])
    expect(meter.reading.trusted).toBe(false)
  })
})

it("a request was never sent only if every address refused it", () => {
  const [refused, reset] = [{ code: "ECONNREFUSED" }, { code: "ECONNRESET", syscall: "read" }]
  const errors = [
    { cause: refused },
    { cause: { errors: [refused, refused] } },
    { cause: { errors: [refused, reset] } },
    reset,
    undefined
  ]
  expect(errors.map((error) => wasNeverSent(error))).toEqual([true, true, false, false, false])
})
