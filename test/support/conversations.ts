/** A person's message, and one turn of a tool call with its result, in each provider's shape. */
const user = (content) => ({ role: "user", content })

const said = (content) => ({ role: "assistant", content })

export const formats = {
  chat: {
    person: user,
    said,
    turn: (id, name, args, content) => [
      {
        role: "assistant",
        content: null,
        tool_calls: [{ id, type: "function", function: { name, arguments: JSON.stringify(args) } }]
      },
      { role: "tool", tool_call_id: id, content }
    ]
  },
  responses: {
    person: user,
    said,
    turn: (call_id, name, args, output) => [
      { type: "reasoning", id: `rs_${call_id}`, summary: [], encrypted_content: "x" },
      { type: "function_call", call_id, name, arguments: JSON.stringify(args) },
      { type: "function_call_output", call_id, output }
    ]
  },
  anthropic: {
    person: user,
    said,
    turn: (id, name, input, text) => [
      {
        role: "assistant",
        content: [
          { type: "text", text: `Try ${id}.` },
          { type: "tool_use", id, name, input }
        ]
      },
      user([{ type: "tool_result", tool_use_id: id, content: [{ type: "text", text }] }])
    ]
  },
  gemini: {
    person: (text) => ({ role: "user", parts: [{ text }] }),
    said: (text) => ({ role: "model", parts: [{ text }] }),
    turn: (_id, name, args, output) => [
      { role: "model", parts: [{ functionCall: { name, args } }] },
      { role: "user", parts: [{ functionResponse: { name, response: { output } } }] }
    ]
  }
}
