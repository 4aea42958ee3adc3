// Some SDKs reach out by themselves, for a tokenizer or to export traces. No test may leave this machine.
process.env.LANGSMITH_TRACING = process.env.LANGCHAIN_TRACING_V2 = "false"

const { fetch } = globalThis

globalThis.fetch = (input, init) => {
  const { protocol, hostname } = new URL(input.url ?? input)
  if (protocol !== "data:" && hostname !== "127.0.0.1") throw new Error(`A test tried to reach ${hostname}.`)
  return fetch(input, init)
}
