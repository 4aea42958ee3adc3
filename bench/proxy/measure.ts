/** Runs inside the network namespace, and prints its rows as JSON. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { middleRound } from "../pace.ts"
import { agentRunOf, chatOf, streamOf } from "../requests.ts"
import { callsPerCpuSecond, firstTokenMillis, memoryWithSlowReaders } from "./load.ts"
import { startBreakwater, startPortkey, startProvider } from "./servers.ts"

const loads = {
  "Short calls": { count: 5000 },
  "Streams of 200 kB": { count: 150, ...streamOf(200_000) },
  "Streamed tool calls of 500 kB": { count: 64, ...streamOf(500_000, "call") },
  "Prompts of 100 kB": { count: 500, ...chatOf(100_000), ...streamOf(20_000) },
  "Agents' prompts of 1 MB": { count: 64, ...agentRunOf(1_000_000), ...streamOf(20_000) }
}

const OPEN_STREAMS = 1000
const SLOW_SECONDS = 20

const measure = async (home) => {
  await using provider = await startProvider()
  await using ours = await startBreakwater(home, provider)
  await using theirs = await startPortkey(home, provider, process.argv[2])
  const rows = []

  for (const [name, { count, ...call }] of Object.entries(loads)) {
    const rates = await middleRound(...[ours, theirs].map((server) => () => callsPerCpuSecond(server, call, count)))
    rows.push({ measure: `${name}, for each second of CPU`, unit: "/s", ...rates, baseline: "Portkey", target: "≥ 2" })
  }

  for (const promptBytes of [0, 100_000]) {
    const call = { ...chatOf(promptBytes), ...streamOf(0) }
    const [direct, ...through] = await firstTokenMillis([provider, ours, theirs], call)
    const [own, portkey] = through.map((waits) => waits[waits.length / 2] - direct[direct.length / 2])
    const measure = `Added to the first token${promptBytes ? ", 100 kB prompt" : ""}`
    rows.push({ measure, unit: "ms", ours: own, theirs: portkey, baseline: "Portkey", target: "< 5 ms" })
  }

  // Linux would take in megabytes for each socket, and the proxy would never have to wait. This is for this namespace alone.
  for (const buffer of ["rmem", "wmem"]) writeFileSync(`/proc/sys/net/ipv4/tcp_${buffer}`, "4096 16384 65536")
  await using fresh = await startBreakwater(mkdtempSync(join(home, "fresh-")), provider)
  const weights = await memoryWithSlowReaders(fresh, OPEN_STREAMS, SLOW_SECONDS)
  const memory = { unit: "MB", ours: weights.at(-1), theirs: weights[SLOW_SECONDS / 2], baseline: "halfway through" }
  return [
    ...rows,
    { measure: `Memory, ${OPEN_STREAMS} slow readers for ${SLOW_SECONDS} s`, ...memory, target: "about 1" }
  ]
}

const home = mkdtempSync(join(tmpdir(), "breakwater-bench-"))
console.log(JSON.stringify(await measure(home).finally(() => rmSync(home, { recursive: true }))))
