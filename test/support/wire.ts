/** Each provider's replies as it really frames them, whole and as events. */
const text = "Hello there."
const pieces = ["Hello", " there."]

const named = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`
export const data = (value, end = "\n\n") => `data: ${typeof value === "string" ? value : JSON.stringify(value)}${end}`

const chat = ({ id, model, input, output, cut, request, priority }) => {
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output }
  const finish_reason = cut ? "length" : "stop"
  const common = { id, created: 1, model, service_tier: priority ? "priority" : "default" }
  const chunk = (fields) => data({ ...common, object: "chat.completion.chunk", ...fields })
  const choice = (delta, finish_reason = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] })
  return {
    whole: {
      ...common,
      object: "chat.completion",
      usage,
      choices: [{ index: 0, finish_reason, message: { role: "assistant", content: text } }]
    },
    events: [
      ...pieces.map((content) => choice({ role: "assistant", content })),
      choice({}, finish_reason),
      ...(request.stream_options?.include_usage ? [chunk({ choices: [], usage })] : []),
      data("[DONE]")
    ]
  }
}

const responses = ({ id, model, input, output, cut, priority }) => {
  const part = { type: "output_text", text, annotations: [] }
  const item = { id: `msg_${id}`, type: "message", role: "assistant", status: "completed", content: [part] }
  const begun = { id, object: "response", created_at: 1, model, status: "in_progress", output: [] }
  const whole = {
    ...begun,
    status: cut ? "incomplete" : "completed",
    incomplete_details: cut ? { reason: "max_output_tokens" } : null,
    output: [item],
    ...(priority && { service_tier: "priority" }),
    usage: { input_tokens: input, output_tokens: output, total_tokens: input + output }
  }
  const at = { item_id: item.id, output_index: 0, content_index: 0 }
  return {
    whole,
    events: [
      named("response.created", { response: begun }) +
        named("response.output_item.added", { output_index: 0, item: { ...item, content: [] } }) +
        named("response.content_part.added", { ...at, part: { ...part, text: "" } }) +
        named("response.output_text.delta", { ...at, delta: pieces[0] }),
      named("response.output_text.delta", { ...at, delta: pieces[1] }),
      named("response.output_item.done", { output_index: 0, item }),
      named(`response.${whole.status}`, { response: whole })
    ]
  }
}

const messages = ({ id, model, input, output, cut, cached, written }) => {
  const inputUsage =
    cached === undefined
      ? { input_tokens: input }
      : {
          input_tokens: input - cached - written,
          cache_read_input_tokens: cached,
          cache_creation_input_tokens: written
        }
  const stop_reason = cut ? "max_tokens" : "end_turn"
  const begun = {
    id,
    type: "message",
    role: "assistant",
    model,
    content: [],
    usage: { ...inputUsage, output_tokens: 1 }
  }
  const delta = (text) => named("content_block_delta", { index: 0, delta: { type: "text_delta", text } })
  return {
    whole: {
      ...begun,
      stop_reason,
      content: [{ type: "text", text }],
      usage: { ...inputUsage, output_tokens: output }
    },
    events: [
      named("message_start", { message: begun }) +
        named("content_block_start", { index: 0, content_block: { type: "text", text: "" } }) +
        delta(pieces[0]),
      delta(pieces[1]),
      named("content_block_stop", { index: 0 }),
      named("message_delta", { delta: { stop_reason }, usage: { input_tokens: null, output_tokens: output } }),
      named("message_stop", {})
    ]
  }
}

const gemini = ({ model, input, output, cut }) => {
  const reply = (text, candidatesTokenCount, finishReason) => ({
    modelVersion: model,
    candidates: [{ index: 0, finishReason, content: { role: "model", parts: [{ text }] } }],
    usageMetadata: { promptTokenCount: input, candidatesTokenCount }
  })
  const finishReason = cut ? "MAX_TOKENS" : "STOP"
  return {
    whole: reply(text, output, finishReason),
    events: [reply(pieces[0], 1), reply(pieces[1], output, finishReason)].map((event) => data(event, "\r\n\r\n"))
  }
}

export const replyFor = (path, call) => {
  if (path.endsWith("/chat/completions")) return chat(call)
  if (path.endsWith("/responses")) return responses(call)
  return path.endsWith("/messages") ? messages(call) : gemini(call)
}

/** Many copies of a stream's first event. Their words differ, or the detector would cut the reply off as a runaway. */
export const fillerOf = (event, copies) =>
  Array.from({ length: copies }, (_, n) => event.replace(pieces[0], `${pieces[0]} ${n}`)).join("")
