import { once } from "node:events"
import type { IncomingMessage } from "node:http"
import { text } from "node:stream/consumers"
import type { HookOutput } from "./messages.ts"

// An import would also load all that the module exports lazily, which takes longer than the rest of the hook.
const { request } = process.getBuiltinModule("node:http")

/** While a call waits for a person, the run sends a space this often, to show that it is alive. */
export const HEARTBEAT_MILLIS = 5000

const post = async (url: string, input: string, onHeartbeat: () => void): Promise<string> => {
  const sent = request(url, { method: "POST", agent: false }).end(input)
  const [response] = (await once(sent, "response")) as [IncomingMessage]
  const body = text(response)
  response.on("readable", onHeartbeat)
  return body
}

/** Hands a hook's input to the `breakwater run` that started the agent. */
export const askRun = async (url: string, input: string, onHeartbeat = () => {}): Promise<HookOutput> => {
  const body = await post(url, input, onHeartbeat).catch(() => {
    throw new Error("The `breakwater run` that started this agent has ended.")
  })
  const { output, error } = JSON.parse(body) as { readonly output?: HookOutput; readonly error?: string }
  if (!output) throw new Error(error)
  return output
}
