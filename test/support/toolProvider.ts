/** A provider on loopback whose replies follow a script, and have tool calls, framed as each API frames them. */
import { costNanoUsd, sendEvents } from "./provider.ts"
import { sendJson, serve } from "./server.ts"
import { data } from "./wire.ts"

const named = (event) => `event: ${event.type}\n${data(event)}`

const halves = (text) => [text.slice(0, text.length / 2), text.slice(text.length / 2)]

const jsonOf = ({ args, json = JSON.stringify(args) }) => json

const messages = ({ n, model, thinking, text, calls, input, output }) => {
  const blocks = [
    thinking && {
      whole: { type: "thinking", thinking, signature: `sig_${n}` },
      start: { type: "thinking", thinking: "", signature: "" },
      deltas: [
        ...halves(thinking).map((thinking) => ({ type: "thinking_delta", thinking })),
        { type: "signature_delta", signature: `sig_${n}` }
      ]
    },
    text && {
      whole: { type: "text", text },
      start: { type: "text", text: "" },
      deltas: halves(text).map((text) => ({ type: "text_delta", text }))
    },
    ...calls.map((call) => ({
      whole: { type: "tool_use", id: call.id, name: call.name, input: call.args },
      start: { type: "tool_use", id: call.id, name: call.name, input: {} },
      deltas: ["", ...halves(jsonOf(call))].map((partial_json) => ({ type: "input_json_delta", partial_json }))
    }))
  ].filter(Boolean)
  const stop = { stop_reason: calls.length > 0 ? "tool_use" : "end_turn", stop_sequence: null }
  const begun = { id: `msg_${n}`, type: "message", role: "assistant", model, content: [], stop_reason: null }
  return {
    whole: {
      ...begun,
      ...stop,
      content: blocks.map(({ whole }) => whole),
      usage: { input_tokens: input, output_tokens: output }
    },
    events: [
      { type: "message_start", message: { ...begun, usage: { input_tokens: input, output_tokens: 1 } } },
      ...blocks.flatMap(({ start, deltas }, index) => [
        { type: "content_block_start", index, content_block: start },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index }
      ]),
      { type: "message_delta", delta: stop, usage: { output_tokens: output } },
      { type: "message_stop" }
    ].map(named)
  }
}

const chat = ({ n, model, text, calls, input, output }, request) => {
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output }
  const common = { id: `chatcmpl_${n}`, created: n, model }
  const finish_reason = calls.length > 0 ? "tool_calls" : "stop"
  const chunk = (fields) => data({ ...common, object: "chat.completion.chunk", ...fields })
  const delta = (delta, finish_reason = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] })
  const callOf = ({ id, name, custom }, text) =>
    custom
      ? { id, type: "custom", custom: { name, input: text } }
      : { id, type: "function", function: { name, arguments: text } }
  const tool_calls = calls.map((call) => callOf(call, call.custom ?? jsonOf(call)))
  const message = { role: "assistant", content: text ?? null, refusal: null, ...(calls.length > 0 && { tool_calls }) }
  const deltas = [
    ...(text ? halves(text).map((content) => ({ content })) : []),
    ...calls.flatMap((call, index) =>
      [
        callOf(call, ""),
        ...halves(call.custom ?? jsonOf(call)).map((text) =>
          call.custom ? { custom: { input: text } } : { function: { arguments: text } }
        )
      ].map((part) => ({ tool_calls: [{ index, ...part }] }))
    )
  ]
  return {
    whole: { ...common, object: "chat.completion", usage, choices: [{ index: 0, finish_reason, message }] },
    events: [
      ...deltas.map((each, index) => delta(index === 0 ? { role: "assistant", ...each } : each)),
      delta({}, finish_reason),
      ...(request.stream_options?.include_usage ? [chunk({ choices: [], usage })] : []),
      data("[DONE]")
    ]
  }
}

const responses = ({ n, model, thinking, text, calls, input, output }, { store, tools }) => {
  const summary = { type: "summary_text", text: thinking }
  const part = { type: "output_text", text, annotations: [] }
  const items = [
    thinking && {
      whole: { id: `rs_${n}`, type: "reasoning", summary: [summary], encrypted_content: `sig_${n}` },
      empty: { summary: [] },
      events: [
        { type: "response.reasoning_summary_part.added", summary_index: 0, part: { ...summary, text: "" } },
        { type: "response.reasoning_summary_text.delta", summary_index: 0, delta: thinking },
        { type: "response.reasoning_summary_part.done", summary_index: 0, part: summary }
      ]
    },
    text && {
      whole: { id: `msg_${n}`, type: "message", role: "assistant", status: "completed", content: [part] },
      empty: { content: [] },
      events: [
        { type: "response.content_part.added", content_index: 0, part: { ...part, text: "" } },
        ...halves(text).map((delta) => ({ type: "response.output_text.delta", content_index: 0, delta }))
      ]
    },
    ...calls.map(({ id, name, custom, item, ...call }) => {
      const ids = { id: `fc_${id}`, call_id: id, status: "completed" }
      if (item) return { whole: { ...ids, ...item }, events: [] }
      const [type, field] = custom ? ["custom_tool_call", "input"] : ["function_call", "arguments"]
      return {
        whole: { ...ids, type, name, [field]: custom ?? jsonOf(call) },
        empty: { [field]: "", status: "in_progress" },
        events: halves(custom ?? jsonOf(call)).map((delta) => ({ type: `response.${type}_${field}.delta`, delta }))
      }
    })
  ].filter(Boolean)
  const begun = {
    id: `resp_${n}`,
    object: "response",
    created_at: n,
    model,
    store,
    tools,
    status: "in_progress",
    output: []
  }
  const usage = { input_tokens: input, output_tokens: output, total_tokens: input + output }
  const whole = { ...begun, status: "completed", output: items.map((item) => item.whole), usage }
  return {
    whole,
    events: [
      { type: "response.created", response: begun },
      { type: "response.in_progress", response: begun },
      ...items.flatMap(({ whole: item, empty, events }, output_index) => [
        { type: "response.output_item.added", output_index, item: { ...item, ...empty } },
        ...events.map((event) => ({ ...event, output_index, item_id: item.id })),
        { type: "response.output_item.done", output_index, item }
      ]),
      { type: "response.completed", response: whole }
    ].map((event, sequence_number) => named({ ...event, sequence_number }))
  }
}

const gemini = ({ n, model, thinking, text, calls, input, output }) => {
  const reply = (parts, finishReason) => ({
    modelVersion: model,
    candidates: [{ content: { role: "model", parts }, finishReason }],
    usageMetadata: { promptTokenCount: input, candidatesTokenCount: output }
  })
  const thoughts = thinking ? [{ text: thinking, thought: true }] : []
  const called = calls.map(({ id, name, args }, index) => ({
    functionCall: { id, name, args },
    ...(index === 0 && { thoughtSignature: `sig_${n}` })
  }))
  const pieces = [...thoughts, ...(text ? halves(text).map((text) => ({ text })) : []), ...called]
  return {
    whole: reply([...thoughts, ...(text ? [{ text }] : []), ...called], "STOP"),
    events: [...pieces.map((part) => reply([part])), reply([{ text: "" }], "STOP")].map((event) =>
      data(event, "\r\n\r\n")
    )
  }
}

const toolReplyFor = (path, turn, request = {}) => {
  const format = Object.entries({ "/completions": chat, "/responses": responses, "/messages": messages })
  return (format.find(([ending]) => path.endsWith(ending))?.[1] ?? gemini)(turn, request)
}

/**
 * Answers the nth call with the nth turn, or the last: `{ thinking, text, calls }`, or `{ status }` for an error. A call is
 * `{ name, args }`, or has `json`, `custom` or `item` in place of `args`. A turn's `send` writes its events in its own way.
 */
export const startToolProvider = async (...turns) => {
  const [requests, sent] = [[], []]
  let billedNanoUsd = 0
  const server = await serve(async ({ url, body }, response) => {
    const path = url.split("?")[0]
    if (/(count_tokens|input_tokens|:countTokens)$/.test(path)) return sendJson(response, {}, 404)
    const request = JSON.parse(body)
    const n = requests.push(request)
    const {
      status,
      calls = [],
      send = (events) => response.end(events.join("")),
      ...turn
    } = turns[n - 1] ?? turns.at(-1)
    if (status) return sendJson(response, { error: { message: "Not now." } }, status)

    const cost = { model: request.model ?? /models\/(.+):/.exec(path)[1], input: 10 * n, output: n }
    billedNanoUsd += costNanoUsd(cost)
    const withIds = calls.map((call, index) => ({ id: `call_${n}_${index}`, ...call }))
    const { whole, events } = toolReplyFor(path, { ...turn, ...cost, n, calls: withIds }, request)
    const isStream = request.stream || url.includes("alt=sse")
    sent.push(isStream ? events.join("") : JSON.stringify(whole))
    if (isStream) return send(events, sendEvents(response))
    return sendJson(response, path.includes("stream") ? events.map((event) => JSON.parse(event.slice(5))) : whole)
  })
  return { ...server, requests, sent, billedUsd: () => billedNanoUsd / 1e9 }
}
