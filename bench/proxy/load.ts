import { setTimeout } from "node:timers/promises"
import { Agent } from "undici"
import { keepInFlight } from "../pace.ts"
import { streamOf } from "../requests.ts"

const agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 })

let calls = 0

/** No two prompts are the same. */
const bodyOf = ({ messages: earlier = [], ...fields }) => {
  const messages = [...earlier, { role: "user", content: "Say hello to number NUMBER." }]
  const [before, after] = JSON.stringify({ model: "gpt-4o", max_tokens: 1000, messages, ...fields }).split("NUMBER")
  return () => before + calls++ + after
}

const post = async ({ origin, path, headers }, body) => {
  const options = { origin, path, method: "POST", headers: { ...headers, "content-type": "application/json" }, body }
  const reply = await agent.request(options)
  if (reply.statusCode !== 200) throw new Error(`${origin}: ${reply.statusCode} ${await reply.body.text()}`)
  return reply.body
}

/** Both sides get the same number of calls, so that each is as warm as the other. */
export const callsPerCpuSecond = async (server, call, count) => {
  const [body, cpuBefore] = [bodyOf(call), server.cpuSeconds()]
  let begun = 0
  const callOnce = async () => {
    const text = await (await post(server, body())).text()
    if (!text.includes("there.") || text.length < Number(call.user?.split(" ")[1]))
      throw new Error("A reply was not whole.")
  }
  await keepInFlight(callOnce, () => begun++ < count)
  return count / (server.cpuSeconds() - cpuBefore)
}

/** One call at a time, to each server in turn. Gives the waits for each, shortest first. */
export const firstTokenMillis = async (servers, call) => {
  const [body, waits] = [bodyOf(call), servers.map(() => [])]
  for (let round = 0; round < 200; round++) {
    for (const [index, server] of servers.entries()) {
      const began = performance.now()
      let firstAt
      for await (const _ of await post(server, body())) firstAt ??= performance.now()
      waits[index].push(firstAt - began)
    }
  }
  return waits.map((each) => each.toSorted((a, b) => a - b))
}

/** Opens streams that never end, and reads a little of each every second. Gives the server's memory over time. */
export const memoryWithSlowReaders = async (server, streams, seconds) => {
  const body = bodyOf(streamOf(Infinity))
  const weights = [server.residentMegabytes()]
  const replies = await Promise.all(Array.from({ length: streams }, () => post(server, body())))
  for (let second = 0; second < seconds; second++) {
    await setTimeout(1000)
    for (const reply of replies) reply.read(1000)
    weights.push(server.residentMegabytes())
  }
  if (replies.some((reply) => reply.destroyed)) throw new Error("A stream was cut.")
  for (const reply of replies) reply.on("error", () => {}).destroy()
  return weights
}
