import { styleText } from "node:util"
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { verdictOf } from "../../domain/firewall/policy/decision.ts"
import { recordingsIn } from "../../domain/loops/recording.ts"
import { sessionValidator } from "../../domain/options/session.ts"
import { visible } from "../../domain/util/text.ts"
import { layerMemoryWith } from "../../layers/sets.ts"
import { readTextFile } from "../../layers/textFile.ts"
import { Policy } from "../../services/Policy.ts"
import { usage } from "../exit.ts"
import { optional, pollingFlag, toggle } from "../flags.ts"
import { plural } from "../output/format.ts"
import { replay as replayRun, type Replayed } from "../replay/replay.ts"
import { print, toJson } from "../root.ts"

const MAX_FILE_MIB = 256

const read = (file: string) =>
  Effect.try({
    try: () => recordingsIn(readTextFile(file, MAX_FILE_MIB, { orPipe: true })),
    catch: (error) => usage(visible(`${file}: ${(error as Error).message}`))
  })

const rowOf = ({ id, warnedAt, stoppedAt, steps, reason }: Replayed) => ({
  id,
  warnedAt,
  stoppedAt,
  steps,
  reason: reason?._tag ?? null
})

const explain = ({ id, steps, warnedAt, stoppedAt, nudge, reason }: Replayed): string => {
  const what = [
    warnedAt !== null && styleText("yellow", `warned after ${warnedAt}`),
    stoppedAt !== null && styleText("red", `stopped after ${stoppedAt}`)
  ]
  return `${styleText("bold", visible(String(id)))}: ${what.filter(Boolean).join(" and ")} of ${plural(steps, "step")}\n  ${visible(reason?.message ?? nudge!)}`
}

const report = (runs: ReadonlyArray<Replayed>): string => {
  const noted = runs.filter(({ nudge, reason }) => nudge ?? reason)
  const stopped = runs.filter(({ reason }) => reason)
  const saved = stopped.reduce((sum, { steps, stoppedAt }) => sum + steps - stoppedAt!, 0)
  const all = runs.reduce((sum, { steps }) => sum + steps, 0)
  const total = `${plural(runs.length, "run")}: ${stopped.length} stopped, and ${noted.length - stopped.length} only warned. ${saved} of ${plural(all, "step")} would not have run.`
  return [...noted.map(explain), total].join("\n\n")
}

const count = (name: string, description: string) => optional(Flag.Int(name), "N", description)

const noPolicy = { decide: () => Effect.succeed(verdictOf("allow", "default", "No policy applies.")) }

export const replay = Command.make(
  "replay",
  {
    file: Argument.String("file").pipe(
      Argument.withDescription("Runs as JSON or JSON lines: lists of steps, or of messages")
    ),
    jsonl: toggle("jsonl", "Write a line of { id, warnedAt, stoppedAt } for each run"),
    steps: count("max-steps", "Try a limit on steps"),
    maxLoops: count("max-loops", "Try detector.maxLoops, on the names of tools"),
    maxToolRepetitions: count("max-tool-repetitions", "Try detector.maxToolRepetitions"),
    maxStagnationSteps: count("max-stagnation-steps", "Try detector.maxStagnationSteps"),
    polling: pollingFlag,
    allowance: count("polling-minutes", "How long polling may bring nothing new. By default 30"),
    policy: optional(Flag.String("policy"), "FILE", "Try the firewall too, with this policy file")
  },
  Effect.fnUntraced(function* ({ file, jsonl, steps, allowance, policy, ...rules }) {
    const pollingAllowance = allowance && allowance * 60_000
    const options = { limits: { steps }, detector: { ...rules, pollingAllowance } }
    sessionValidator()(options)
    const all = Effect.forEach(yield* read(file), (recording) => replayRun(recording, options))
    const runs = yield* Effect.provide(
      policy === undefined ? Effect.provideService(all, Policy, noPolicy) : all,
      layerMemoryWith({ policy: policy ?? {} })
    )
    yield* jsonl
      ? Console.log(runs.map((run) => toJson(rowOf(run))).join("\n"))
      : print(runs.map(rowOf), () => report(runs))
  })
).pipe(
  Command.withDescription("Show where recorded runs would have been warned or stopped"),
  Command.withExamples([{ command: "breakwater replay runs.jsonl --max-steps 50" }])
)
