/** Requests for the timed model calls. */
const vocabulary = "the quick brown fox jumps over a lazy dog, twice: déjà vu.\n".split(" ")

export const wordsOf = (count) =>
  Array.from({ length: count }, (_, n) => (n % 50 ? vocabulary[n % vocabulary.length] : String(n)))

const sentence = "Please read the file, say what is wrong with it, and then run the tests again. "

/** A chat in English, with 2 kB in each message. */
export const chatOf = (bytes) => ({
  messages: Array.from({ length: bytes / 2000 }, (_, index) => ({
    role: index % 2 ? "assistant" : "user",
    content: sentence.repeat(25)
  }))
})

const toolOf = (_, n) => {
  const properties = { path: { type: "string", description: sentence }, lines: { type: "integer" } }
  return {
    type: "function",
    function: { name: `tool_${n}`, description: sentence, parameters: { type: "object", properties } }
  }
}

const turnOf = (_, n) => {
  const call = { name: `tool_${n % 100}`, arguments: JSON.stringify({ path: `src/${n}.ts` }) }
  return [
    { role: "assistant", content: null, tool_calls: [{ id: `call_${n}`, type: "function", function: call }] },
    { role: "tool", tool_call_id: `call_${n}`, content: `✓ ${wordsOf(140).join(" ")}` }
  ]
}

/** An agent's run, with 100 tools and a call for each kB. Its text is not all ASCII. */
export const agentRunOf = (bytes) => ({
  tools: Array.from({ length: 100 }, toolOf),
  messages: Array.from({ length: bytes / 1000 }, turnOf).flat()
})

/** Asks the provider for a stream of this size, which is `text` or one tool `call`. Any gateway passes `user` on. */
export const streamOf = (bytes, kind = "text") => ({ stream: true, user: `${kind} ${bytes}` })
