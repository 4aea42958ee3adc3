/** Runs inside the network namespace, and prints its rows as JSON. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { middleRound } from "../pace.ts"
import { callsPerCpuSecond, firstTokenMillis, memoryWithSlowReaders } from "./load.ts"
import { startBreakwater, startPortkey, startProvider } from "./servers.ts"

const loads = {
  "Short calls": { count: 8000, target: "≥ 2" },
  "Streams of 200 kB": { count: 300, streamBytes: 200_000, target: "≥ 2" },
  "Prompts of 100 kB": { count: 600, promptBytes: 100_000, streamBytes: 20_000 }
}

const OPEN_STREAMS = 1000
const SLOW_SECONDS = 30

const measure = async (home) => {
  await using provider = await startProvider()
  await using ours = await startBreakwater(home, provider)
  await using theirs = await startPortkey(home, provider, process.argv[2])
  const rows = []

  for (const [name, { count, target, ...call }] of Object.entries(loads)) {
    const rates = await middleRound(...[ours, theirs].map((server) => () => callsPerCpuSecond(server, call, count)))
    rows.push({ measure: `${name}, for each second of CPU`, unit: "/s", ...rates, baseline: "Portkey", target })
  }

  for (const promptBytes of [0, 100_000]) {
    const [direct, ...through] = await firstTokenMillis([provider, ours, theirs], { promptBytes, streamBytes: 0 })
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
