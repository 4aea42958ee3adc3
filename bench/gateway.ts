/** 200 clients reserve and settle on one budget, against a bare route. Each server is a process of its own. */
import { Agent, request } from "node:http"
import { join } from "node:path"
import { breakwater, serve, start, temporaryFolder } from "./command.ts"
import { middleRound } from "./pace.ts"

const CLIENTS = 200
const ROUND_MILLIS = 2500

let steps = 0

const load = ({ url }, key, waits) => {
  const { port } = new URL(url)
  const agent = new Agent({ keepAlive: true })
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" }
  const post = (path, body) =>
    new Promise((resolve, reject) => {
      const began = performance.now()
      const onResponse = (response) =>
        response
          .resume()
          .on("end", () =>
            response.statusCode === 200
              ? resolve(waits.push(performance.now() - began))
              : reject(new Error(`${path}: ${response.statusCode}`))
          )
      request({ host: "127.0.0.1", port, path, method: "POST", headers, agent }, onResponse)
        .on("error", reject)
        .end(JSON.stringify(body))
    })

  return async () => {
    const began = performance.now()
    waits.length = 0
    const client = async () => {
      while (performance.now() - began < ROUND_MILLIS) {
        const id = `step-${steps++}`
        await post("/v1/holds", { id, maxUsd: 0.05 })
        await post("/v1/holds/settle", { id, usage: { usd: 0.001 } })
      }
    }
    await Promise.all(Array.from({ length: CLIENTS }, client))
    return (waits.length * 1000) / (performance.now() - began)
  }
}

export const measureGateway = async () => {
  using folder = temporaryFolder()
  const store = join(folder.path, "hot.db")
  breakwater(store, "budget", "set", "hot", "--usd", "1000000")
  const key = breakwater(store, "keys", "create", "--role", "agent", "--agent", "hot")

  const [ourWaits, theirWaits] = [[], []]
  await using gateway = await serve(store, "--rate-limit", "1000000")
  await using bare = await start("bench/bareRoute.ts")
  const rates = await middleRound(load(gateway, key, ourWaits), load(bare, key, theirWaits))
  const baseline = "a bare Effect route"
  const [ours, theirs] = [ourWaits, theirWaits].map(
    (waits) => waits.toSorted((a, b) => a - b)[Math.floor(waits.length * 0.99)]
  )
  return [
    { measure: `Holds and settlements, ${CLIENTS} clients`, unit: "/s", ...rates, baseline, target: "≥ 0.33" },
    { measure: "Their wait, at p99", unit: "ms", ours, theirs, baseline }
  ]
}
