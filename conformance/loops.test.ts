/** The default detector on real runs, beside two peers' rules as rebuilt from their descriptions. */
import { hash } from "node:crypto"
import { Breakwater } from "breakwater"
import { Effect } from "effect"
import { expect, it } from "vitest"
import { replay } from "../src/cli/replay.ts"
import { recordingsIn } from "../src/domain/loops/recording.ts"
import { readLines } from "./data.ts"

const sources = ["tau-bench", "tau2-bench", "agentdojo", "openhands", "repairagent", "intercode-bash", "webshop"]
const runs = sources.flatMap((source) => readLines(`runs/${source}.jsonl`))

/** By task, so that no task is in both halves. */
const halfOf = ({ id }) => hash("sha256", id.split("/").at(-1), "buffer")[0] % 2

const callOf = ({ tool, args, text }) => JSON.stringify(tool ? [tool, args] : text)
const pairOf = (step) => callOf(step) + step.result
const repeats = (steps, length, keyOf, period = 1) =>
  steps.length >= length &&
  steps.slice(-length).every((step, index, last) => keyOf(step) === keyOf(last[index % period]))

/** Each is asked after every step, about the steps since a person spoke. */
const peers = {
  OpenHands: (steps) =>
    repeats(steps, 4, pairOf) ||
    repeats(steps, 6, pairOf, 2) ||
    (repeats(steps, 3, callOf) &&
      steps.slice(-3).every(({ tool, result }) => !tool || /error|invalid|not found|no such/i.test(result))),
  "gemini-cli": (steps) =>
    repeats(
      steps.filter(({ tool }) => tool),
      5,
      callOf
    )
}

const stopOfPeer = (isStuck, { steps }) => {
  let from = 0
  const last = steps.findIndex((step, index) => isStuck(steps.slice((from = step.user ? index : from), index + 1)))
  return last < 0 ? null : last + 1
}

const score = (stops, isIn = (_run) => true) => {
  const all = runs.map((run, index) => ({ ...run, stop: stops[index] })).filter(isIn)
  const healthy = all.filter((run) => run.outcome === "success" && !run.hit_limit)
  const stuck = all.filter((run) => run.outcome === "failure" && run.hit_limit)
  const sum = (count) => stuck.reduce((total, run) => total + count(run), 0)
  const saved = sum(({ steps, stop }) => steps.length - (stop ?? steps.length)) / sum(({ steps }) => steps.length)
  return {
    falseStops: healthy.filter(({ stop }) => stop !== null).length,
    of: healthy.length,
    savedPercent: Number((100 * saved).toFixed(2))
  }
}

it("has no more false stops than OpenHands' 5, and saves at least 28%", async () => {
  const replayed = await Effect.forEach(recordingsIn(JSON.stringify(runs)), (recording) => replay(recording, {})).pipe(
    Effect.provide(Breakwater.layerMemoryWith({ policy: { exceptions: [{ rule: "*" }] } })),
    Effect.runPromise
  )
  const stops = replayed.map(({ stoppedAt }) => stoppedAt)
  const table = {
    Breakwater: score(stops),
    "  the half that it was chosen on": score(stops, (run) => halfOf(run) === 0),
    "  the other half": score(stops, (run) => halfOf(run) === 1),
    ...Object.fromEntries(
      Object.entries(peers).map(([name, isStuck]) => [name, score(runs.map((run) => stopOfPeer(isStuck, run)))])
    )
  }
  console.table(table)
  expect(table.Breakwater.falseStops).toBeLessThanOrEqual(5)
  expect(table.Breakwater.savedPercent).toBeGreaterThanOrEqual(28)
  expect(
    replayed.filter(({ warnedAt, stoppedAt }) => stoppedAt !== null && !(warnedAt !== null && warnedAt <= stoppedAt))
  ).toEqual([])
}, 60_000)
