/** Runs inside the network namespace, and prints its rows as JSON. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { medianRatio } from "../pace.ts"
import { callsPerCpuSecond, firstTokenMillis, memoryWithSlowReaders } from "./load.ts"
import { startBreakwater, startPortkey, startProvider } from "./servers.ts"

const loads = {
  "short calls": { count: 8000, target: "at least 2" },
  "streams of 200 kB": { count: 300, streamBytes: 200_000, target: "at least 2" },
  "prompts of 100 kB, with streams of 20 kB": { count: 600, promptBytes: 100_000, streamBytes: 20_000 }
}

const OPEN_STREAMS = 1000
const SLOW_SECONDS = 30

const measure = async (home) => {
  await using provider = await startProvider()
  await using ours = await startBreakwater(home, provider)
  await using theirs = await startPortkey(home, provider, process.argv[2])
  const rows = []

  for (const [name, { count, target, ...call }] of Object.entries(loads)) {
    const [ratio, ...rates] = await medianRatio(
      ...[ours, theirs].map((server) => () => callsPerCpuSecond(server, call, count))
    )
    const result = `${ratio.toFixed(2)} times Portkey (${rates.map(Math.round).join(" against ")} a second of CPU)`
    rows.push({ measure: `The proxy: ${name}`, result, target })
  }

  for (const promptBytes of [0, 100_000]) {
    const [direct, ...through] = await firstTokenMillis([provider, ours, theirs], { promptBytes, streamBytes: 0 })
    // On a busy machine the median is mostly the wait for a core.
    const added = (waits, share) => (waits[waits.length * share] - direct[direct.length * share]).toFixed(1)
    const [own, portkey] = through.map((waits) => `p50 ${added(waits, 0.5)} ms, p10 ${added(waits, 0.1)} ms`)
    const measure = `Added to the first token${promptBytes ? ", with a prompt of 100 kB" : ""}`
    rows.push({ measure, result: `${own} (Portkey ${portkey})`, target: "under 5 ms" })
  }

  // Linux would take in megabytes for each socket, and the proxy would never have to wait. This is for this namespace alone.
  for (const buffer of ["rmem", "wmem"]) writeFileSync(`/proc/sys/net/ipv4/tcp_${buffer}`, "4096 16384 65536")
  await using fresh = await startBreakwater(mkdtempSync(join(home, "fresh-")), provider)
  const weights = (await memoryWithSlowReaders(fresh, OPEN_STREAMS, SLOW_SECONDS)).map(Math.round)
  const result = `${weights[0]} MB before, ${weights[SLOW_SECONDS / 2]} MB halfway, ${weights.at(-1)} MB after ${SLOW_SECONDS} s`
  return [...rows, { measure: `${OPEN_STREAMS} endless streams with slow readers`, result, target: "flat" }]
}

const home = mkdtempSync(join(tmpdir(), "breakwater-bench-"))
console.log(JSON.stringify(await measure(home).finally(() => rmSync(home, { recursive: true }))))
