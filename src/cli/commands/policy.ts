import { writeFileSync } from "node:fs"
import { dirname, relative, resolve } from "node:path"
import { styleText } from "node:util"
import * as Command from "effect/cli/Command"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { parse } from "yaml"
import type { BuiltInRule } from "../../domain/firewall/builtIn.ts"
import { builtInRules } from "../../domain/firewall/catalogue.ts"
import { policySchema } from "../../domain/firewall/policy/format.ts"
import { visible } from "../../domain/util/text.ts"
import { absolutePath, fromEnvironment } from "../../layers/environment.ts"
import { loadPolicy } from "../../layers/policy/file.ts"
import { usage } from "../exit.ts"
import { optionalText } from "../flags.ts"
import { plural } from "../output/format.ts"
import { outcomeColours } from "../output/outcomes.ts"
import { table } from "../output/table.ts"
import { print, toJson } from "../root.ts"

const DEFAULT_FILE = "breakwater.policy.yaml"

const starter = `version: 1

# The outcome of a call that none of your rules matches. The built-in rules apply either way.
default: allow

# mode: shadow reports what would be stopped, and stops nothing.
mode: enforce

# Of all rules that match a call, the strictest wins: deny, then ask, then allow.
rules:
  - id: large-refund
    outcome: ask
    tool: refund
    when: args.amount > 100
    reason: A refund of over $100 needs a person.
    examples:
      - { args: { amount: 250 }, matches: true }
      - { args: { amount: 20 }, matches: false }

# Calls that a built-in rule is to leave alone. \`breakwater policy rules\` lists those.
exceptions:
  # - rule: sql.truncate
  #   agent: test-runner
`

const starterFor = (path: string): string => {
  const $schema = relative(dirname(path), resolve(import.meta.dirname, "../policy.schema.json")).replaceAll("\\", "/")
  return /\.json$/i.test(path)
    ? `${toJson({ $schema, ...parse(starter), exceptions: [] }, 2)}\n`
    : `# yaml-language-server: $schema=${$schema}\n${starter}`
}

const init = Command.make(
  "init",
  { file: optionalText("file", `YAML, or JSON if it ends in .json. By default ${DEFAULT_FILE}`) },
  Effect.fnUntraced(function* ({ file = DEFAULT_FILE }) {
    const path = absolutePath(file)
    yield* Effect.try({
      try: () => writeFileSync(path, starterFor(path), { flag: "wx" }),
      catch: (error) => {
        const { code, message } = error as NodeJS.ErrnoException
        return usage(
          visible(
            code === "EEXIST" ? `${path} already exists, and was left as it is.` : `Cannot write the policy: ${message}`
          )
        )
      }
    })
    const use = "It applies once you name it: with createShield({ policy }), BREAKWATER_POLICY or --policy."
    yield* print({ file: path }, () => `Wrote ${visible(path)}.\n${use}`)
  })
).pipe(Command.withDescription("Write a policy file to start from"))

const test = Command.make(
  "test",
  { file: optionalText("file", `By default BREAKWATER_POLICY, or ${DEFAULT_FILE}`) },
  Effect.fnUntraced(function* ({ file = fromEnvironment("BREAKWATER_POLICY") ?? DEFAULT_FILE }) {
    const { rules, exceptions, examples, isShadow } = loadPolicy(absolutePath(file))
    const counts = `${plural(rules.length, "rule")}, ${plural(exceptions.length, "exception")} and ${plural(examples, "example")}`
    yield* print(
      { file, rules: rules.length, exceptions: exceptions.length, examples, shadow: isShadow },
      () => `${visible(file)} is valid, with ${counts}.${isShadow ? " It is in shadow mode, and stops nothing." : ""}`
    )
  })
).pipe(Command.withDescription("Check a policy file, and the examples in it"))

const rules = Command.make("rules", {}, () =>
  print(builtInRules, () =>
    table<BuiltInRule>(
      [
        { title: "ID", cell: ({ id }) => id },
        { title: "OUTCOME", cell: ({ outcome }) => styleText(outcomeColours[outcome], outcome) },
        { title: "REASON", cell: ({ reason }) => reason }
      ],
      builtInRules
    )
  )
).pipe(Command.withDescription("List the built-in rules"))

const schema = Command.make("schema", {}, () => Console.log(toJson(policySchema, 2))).pipe(
  Command.withDescription("Print the JSON Schema of a policy file")
)

export const policy = Command.make("policy").pipe(
  Command.withDescription("Start and test a policy file"),
  Command.withSubcommands([init, test, rules, schema])
)
