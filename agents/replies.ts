/** A reply with text and tool calls, as each provider frames it: whole, and as events. */
import { data } from "../test/support/wire.ts"

const named = (type, fields = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`

const messages = ({ id, model, text, calls, cut, tokens }) => {
  const usage = {
    input_tokens: tokens.fresh,
    cache_read_input_tokens: tokens.read,
    cache_creation_input_tokens: tokens.written,
    output_tokens: tokens.output
  }
  const uses = calls.map(({ name, args }, n) => ({ type: "tool_use", id: `toolu_${id}_${n}`, name, input: args }))
  const stop_reason = cut ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn"
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model }
  const block = (index, content_block, delta) => [
    named("content_block_start", { index, content_block }),
    named("content_block_delta", { index, delta }),
    named("content_block_stop", { index })
  ]
  return {
    whole: { ...message, content: [{ type: "text", text }, ...uses], stop_reason, usage },
    events: [
      named("message_start", { message: { ...message, content: [], usage: { ...usage, output_tokens: 1 } } }),
      ...block(0, { type: "text", text: "" }, { type: "text_delta", text }),
      ...uses.flatMap((use, n) =>
        block(n + 1, { ...use, input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(use.input) })
      ),
      named("message_delta", { delta: { stop_reason }, usage: { output_tokens: tokens.output } }),
      named("message_stop")
    ]
  }
}

const responses = ({ id, model, text, calls, cut, tokens }) => {
  const input_tokens = tokens.fresh + tokens.read
  const part = { type: "output_text", text, annotations: [] }
  const said = { id: `msg_${id}`, type: "message", role: "assistant", status: "completed", content: [part] }
  const items = calls.map(({ name, namespace, args }, n) => ({
    id: `fc_${id}_${n}`,
    call_id: `call_${id}_${n}`,
    status: "completed",
    name,
    namespace,
    ...(typeof args === "string"
      ? { type: "custom_tool_call", input: args }
      : { type: "function_call", arguments: JSON.stringify(args) })
  }))
  const begun = { id: `resp_${id}`, object: "response", created_at: 1, model, status: "in_progress", output: [] }
  const whole = {
    ...begun,
    status: cut ? "incomplete" : "completed",
    incomplete_details: cut ? { reason: "max_output_tokens" } : null,
    service_tier: "default",
    output: [said, ...items],
    usage: {
      input_tokens,
      input_tokens_details: { cached_tokens: tokens.read },
      output_tokens: tokens.output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: input_tokens + tokens.output
    }
  }
  const at = { item_id: said.id, output_index: 0, content_index: 0 }
  return {
    whole,
    events: [
      named("response.created", { response: begun }),
      named("response.output_item.added", { output_index: 0, item: { ...said, content: [] } }),
      named("response.content_part.added", { ...at, part: { ...part, text: "" } }),
      named("response.output_text.delta", { ...at, delta: text }),
      named("response.output_item.done", { output_index: 0, item: said }),
      ...items.flatMap((item, n) => [
        named("response.output_item.added", { output_index: n + 1, item: { ...item, status: "in_progress" } }),
        named("response.output_item.done", { output_index: n + 1, item })
      ]),
      named(`response.${whole.status}`, { response: whole })
    ]
  }
}

const chat = ({ id, model, text, calls, cut, tokens, request }) => {
  const prompt_tokens = tokens.fresh + tokens.read
  const usage = {
    prompt_tokens,
    prompt_tokens_details: { cached_tokens: tokens.read },
    completion_tokens: tokens.output,
    total_tokens: prompt_tokens + tokens.output
  }
  const tool_calls = calls.map(({ name, args }, index) => ({
    index,
    id: `call_${id}_${index}`,
    type: "function",
    function: { name, arguments: JSON.stringify(args) }
  }))
  const message = { role: "assistant", content: text, ...(calls.length > 0 && { tool_calls }) }
  const finish_reason = cut ? "length" : calls.length > 0 ? "tool_calls" : "stop"
  const common = { id: `chatcmpl_${id}`, created: 1, model, service_tier: "default" }
  const chunk = (fields) => data({ ...common, object: "chat.completion.chunk", ...fields })
  return {
    whole: { ...common, object: "chat.completion", usage, choices: [{ index: 0, finish_reason, message }] },
    events: [
      chunk({ choices: [{ index: 0, delta: message, finish_reason: null }] }),
      chunk({ choices: [{ index: 0, delta: {}, finish_reason }] }),
      ...(request.stream_options?.include_usage ? [chunk({ choices: [], usage })] : []),
      data("[DONE]")
    ]
  }
}

const gemini = ({ model, text, calls, cut, tokens }) => {
  const promptTokenCount = tokens.fresh + tokens.read
  const reply = (parts, candidatesTokenCount, finishReason) => ({
    modelVersion: model,
    candidates: [{ index: 0, finishReason, content: { role: "model", parts } }],
    usageMetadata: {
      promptTokenCount,
      cachedContentTokenCount: tokens.read,
      candidatesTokenCount,
      totalTokenCount: promptTokenCount + candidatesTokenCount
    }
  })
  const called = calls.map(({ name, args }) => ({ functionCall: { name, args }, thoughtSignature: "c2ln" }))
  const finishReason = cut ? "MAX_TOKENS" : "STOP"
  return {
    whole: reply([{ text }, ...called], tokens.output, finishReason),
    events: [reply([{ text }], 1), reply(called.length > 0 ? called : [{ text: "" }], tokens.output, finishReason)].map(
      (event) => data(event, "\r\n\r\n")
    )
  }
}

export const replyFor = (path, answer) => {
  if (path.endsWith("/chat/completions")) return chat(answer)
  if (path.endsWith("/responses")) return responses(answer)
  return path.endsWith("/messages") ? messages(answer) : gemini(answer)
}
