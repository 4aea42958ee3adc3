import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { isCount } from "../../domain/options/validation.ts"
import { fromEnvironment } from "../../layers/environment.ts"
import { usage } from "../exit.ts"
import { allowanceFlags, firewallFlags, numberFlag, optional, pollingFlag, pricesFlag, toggle } from "../flags.ts"
import { root } from "../root.ts"

const DEFAULT_ASK_MILLIS = 3_600_000

const unitMillis = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }

/** Timers overflow at 24 days. */
const MAX_MILLIS = 20 * unitMillis.d

/** A number with no unit is refused, as it could be seconds or minutes. */
const millisIn = (text: string): Option.Option<number> => {
  const parts = [
    ...text.matchAll(/\s*(\d*\.?\d+)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)/giy)
  ]
  const millis = parts.reduce(
    (sum, [, figure, unit]) => sum + Number(figure) * unitMillis[unit![0]!.toLowerCase() as keyof typeof unitMillis],
    0
  )
  const isWhole = parts.map(([part]) => part).join("") === text.trimEnd()
  return isWhole && millis > 0 && millis <= MAX_MILLIS ? Option.some(Math.ceil(millis)) : Option.none()
}

const time = (name: string, description: string) =>
  optional(
    Flag.filterMap(Flag.String(name), millisIn, () => "a time of up to 20 days, such as 90s, 30m or 1h30m"),
    "TIME",
    description
  )

const dollars = (name: string, description: string) =>
  numberFlag(name, "a number of dollars such as 5 or 0.50", (usd) => usd >= 0, description)

const whole = (name: string, description: string) => numberFlag(name, "a whole number", isCount, description)

export const run = Command.make(
  "run",
  {
    limits: {
      usd: dollars("usd", "The most that the run may spend, in dollars"),
      tokens: whole("tokens", "The most tokens, input plus output"),
      modelCalls: whole("model-calls", "The most model calls"),
      steps: whole("steps", "The most model calls and tool calls together"),
      duration: time("duration", "End the program and all that it started after this long, such as 2h")
    },
    ...firewallFlags,
    shadow: toggle("shadow", "Only report what the limits and the policy would have stopped"),
    report: optional(Flag.String("report"), "FILE", "Write what was spent and stopped to this file, as JSON"),
    pauseMillis: time("pause", "At the cap, wait this long for someone to raise it"),
    askMillis: time("ask-timeout", "How long a tool call waits for `breakwater approve`. By default 1h"),
    ...allowanceFlags,
    prices: pricesFlag,
    upstreams: Flag.String("upstream").pipe(
      Flag.withMetavar("URL"),
      Flag.withDescription("Guard another provider, in each variable that holds this URL. It can be repeated"),
      Flag.atMost(100)
    ),
    polling: pollingFlag,
    allowLoops: toggle("allow-loops", "Do not stop an agent that goes round in circles"),
    command: Argument.String("command").pipe(
      Argument.withDescription("The program and its arguments, after --"),
      Argument.atLeast(1)
    )
  },
  Effect.fnUntraced(function* (flags) {
    const { agent = fromEnvironment("BREAKWATER_AGENT"), pauseMillis = 0, askMillis = DEFAULT_ASK_MILLIS } = flags
    if (process.platform === "win32")
      return yield* usage("`breakwater run` needs Linux or macOS. On Windows, use it in WSL.")
    const { store, json } = yield* root
    const { runCommand } = yield* Effect.promise(() => import("../run/run.ts"))
    yield* runCommand({ ...flags, agent, pauseMillis, askMillis, store }, json)
  })
).pipe(
  Command.withDescription("Run any agent under a cap, a kill switch and the firewall"),
  Command.withExamples([
    { command: "breakwater run --usd 5 -- claude" },
    { command: "breakwater run --agent nightly --usd 20 --duration 2h -- python crew.py" }
  ])
)
