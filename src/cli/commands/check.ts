import { once } from "node:events"
import { styleText } from "node:util"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { linesOf } from "../../adapters/lines.ts"
import type { Shield } from "../../adapters/promise/shield.ts"
import { BUILT_IN, type Decision } from "../../domain/firewall/policy/decision.ts"
import type { CheckOptions } from "../../domain/options/tool.ts"
import { InvalidOptions } from "../../domain/options/validation.ts"
import { isRecord } from "../../domain/util/plainData.ts"
import { visible } from "../../domain/util/text.ts"
import { parseJson } from "../../domain/wire/json.ts"
import { absolutePath, fromEnvironment } from "../../layers/environment.ts"
import { Failure, usage } from "../exit.ts"
import { firewallFlags, optional, optionalText, toggle } from "../flags.ts"
import { plural } from "../output/format.ts"
import { outcomeColours } from "../output/outcomes.ts"
import { fields } from "../output/table.ts"
import { print, toJson } from "../root.ts"
import { openShield } from "../store.ts"

const explain = (
  { outcome, rule, reason, challenge, safePath, shadow, policy: digest }: Decision,
  policy: string | undefined
): string => {
  const pairs = [
    ["Why", reason],
    ["Safer", safePath],
    ["To the model", challenge],
    ["In shadow", shadow && `${shadow.outcome} by ${shadow.rule}. ${shadow.reason}`],
    ["Policy", policy ?? (digest === BUILT_IN ? "the built-in rules alone" : "the gateway's")]
  ] as const
  const heading = `${styleText(["bold", outcomeColours[outcome]], outcome)}${rule === "default" ? "" : ` by ${visible(rule)}`}`
  return `${heading}\n${fields(pairs.flatMap(([label, text]) => (text ? [[label, visible(text)] as const] : [])))}`
}

const decideLine = async (shield: Shield, call: unknown, cwd: string | undefined) => {
  if (!isRecord(call) || !("args" in call))
    throw new InvalidOptions({ message: 'It is not a JSON object with "tool" and "args".' })
  const options = { agent: call["agent"] ?? undefined, cwd: call["cwd"] ?? cwd }
  return shield.check(call["tool"] as string, call["args"], options as CheckOptions)
}

/**
 * Writes one decision for each input line, and returns the number of invalid lines. An invalid line is denied rather
 * than skipped, so that the output stays aligned with the input.
 */
const checkLines = async (shield: Shield, cwd: string | undefined): Promise<number> => {
  let [number, invalidLines] = [0, 0]
  process.stdout.on("error", () => process.exit())
  for await (const line of linesOf(process.stdin)) {
    number++
    if (line.trim() === "") continue
    const call = parseJson(line)
    const answer = await decideLine(shield, call, cwd).catch(({ message }: Error) => {
      invalidLines++
      return { outcome: "deny", rule: "invalid-input", reason: `Line ${number}: ${message}` }
    })
    if (!process.stdout.write(`${toJson({ id: isRecord(call) ? call["id"] : undefined, ...answer })}\n`))
      await once(process.stdout, "drain")
  }
  return invalidLines
}

export const check = Command.make(
  "check",
  {
    tool: optionalText("tool", "The tool's name"),
    args: optionalText("args", "Its arguments as JSON, or its one argument as plain text"),
    ...firewallFlags,
    cwd: optional(
      Flag.map(Flag.String("cwd"), absolutePath),
      "DIR",
      "Where the tool would run. By default, in some project"
    ),
    jsonl: toggle(
      "jsonl",
      "Read a line of { tool, args } for each call on standard input, and write one for its decision"
    )
  },
  Effect.fnUntraced(function* ({ tool, args = "{}", jsonl, cwd, ...options }) {
    if (jsonl === (tool !== undefined)) return yield* usage("Name a tool and its arguments, or give --jsonl.")
    const shield = yield* openShield(options)
    if (tool === undefined) {
      const invalidLines = yield* Effect.tryPromise({
        try: () => checkLines(shield, cwd),
        catch: (error) => usage((error as Error).message)
      })
      return invalidLines > 0
        ? yield* usage(`${plural(invalidLines, "line")} could not be read. Each has the rule "invalid-input".`)
        : undefined
    }

    const json = /^\s*[[{]/.test(args) ? parseJson(args) : undefined
    if (json === undefined && /^\s*\{(?! \w+[ ;])/.test(args))
      return yield* usage("The arguments start like JSON, and are not valid JSON.")
    const decision = yield* Effect.promise(() => shield.check(tool, json ?? args, { cwd }))
    yield* print(decision, () => explain(decision, options.policy ?? fromEnvironment("BREAKWATER_POLICY")))
    if (decision.outcome !== "allow") return yield* new Failure({ exit: "check", message: "" })
  }, Effect.scoped)
).pipe(
  Command.withDescription("Say what the policy makes of a tool call, without running it"),
  Command.withExamples([
    { command: "breakwater check bash 'git push --force'" },
    { command: `breakwater check refund '{"amount": 500}' --policy breakwater.policy.yaml` }
  ])
)
