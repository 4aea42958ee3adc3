/** The default detector on real runs, beside two peers' rules as rebuilt from their descriptions. */
import { hash } from "node:crypto"
import { Breakwater } from "breakwater"
import { Effect } from "effect"
import { expect, it } from "vitest"
import { replay } from "../src/cli/replay/replay.ts"
import { recordingsIn } from "../src/domain/loops/recording.ts"
import { readLines } from "./data.ts"

const sources = ["tau-bench", "tau2-bench", "agentdojo", "openhands", "repairagent", "intercode-bash", "webshop"]

/** By task, so that no task is in both halves. */
const halfOf = ({ id }) => hash("sha256", id.split("/").at(id.startsWith("tmax/") ? 1 : -1), "buffer")[0] % 2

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

const score = (runs, stops, isIn = (_run) => true) => {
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

const replayAll = (runs) =>
  Effect.forEach(recordingsIn(JSON.stringify(runs)), (recording) => replay(recording, {})).pipe(
    Effect.provide(Breakwater.layerMemoryWith({ policy: { exceptions: [{ rule: "*" }] } })),
    Effect.runPromise
  )

/** As it goes in a live run, where a repeat may be a poll. */
const withThinking = (run) => ({ ...run, steps: run.steps.map((step, index) => ({ ...step, at: 3 * index })) })

it.each([
  ["short runs", sources, 3, 27],
  ["long terminal runs", ["tmax"], 1, 20]
])(
  "on %s, makes few false stops and saves steps",
  async (name, files, falseStops, savedPercent) => {
    const runs = files.flatMap((file) => readLines(`runs/${file}.jsonl`))
    const [replayed, timed] = [await replayAll(runs), await replayAll(runs.map(withThinking))]
    const stopsOf = (each) => each.map(({ stoppedAt }) => stoppedAt)
    const table = {
      Breakwater: score(runs, stopsOf(replayed)),
      "  on half of the tasks": score(runs, stopsOf(replayed), (run) => halfOf(run) === 0),
      "  on the other half": score(runs, stopsOf(replayed), (run) => halfOf(run) === 1),
      "  with 3 s of thinking before each step": score(runs, stopsOf(timed)),
      ...Object.fromEntries(
        Object.entries(peers).map(([peer, isStuck]) => [
          peer,
          score(
            runs,
            runs.map((run) => stopOfPeer(isStuck, run))
          )
        ])
      )
    }
    console.log(name)
    console.table(table)
    expect(table.Breakwater.falseStops).toBeLessThanOrEqual(falseStops)
    expect(table.Breakwater.savedPercent).toBeGreaterThanOrEqual(savedPercent)
    const isUnwarned = ({ warnedAt, stoppedAt }) => stoppedAt !== null && !(warnedAt !== null && warnedAt <= stoppedAt)
    expect([...replayed, ...timed].filter(isUnwarned)).toEqual([])
  },
  180_000
)
