/** Judges a program with subcommands: by the table if a row matches, and otherwise by the words of its command line. */
import { judgeCommandLine } from "./commandLine.ts"
import { destructiveSubcommands } from "./destructiveSubcommands.ts"
import { optionsOf } from "./options.ts"
import type { Program, Programs } from "./program.ts"

/** Flags that take a value and can come before the subcommand. Their values must not be mistaken for it. */
const valueFlags = [
  "-n -C -H -s -l --namespace --context --kube-context --kubeconfig --cluster --server --profile --region --project",
  "--stack --cwd --app --store --policy --prices --agent --host --file --project-name --env-file --config --selector --schema",
  "--name --filter --grep --title --message --endpoint-url --output --query --color --ca-bundle --cli-read-timeout --cli-connect-timeout"
].join(" ")

const dryRun = /^(--?help|-h|--dry-?run(=(?!none|false).*)?|--preview-only|--what-if|--generate-cli-skeleton|--undo)$/

const MAX_WORDS = 16

const rows = destructiveSubcommands.map(([tools, words, rule, flags]) => ({
  tools: tools.split(" "),
  pattern: new RegExp(`(?<![^ ])(?:${words})(?![^ ])`),
  rule,
  flags: flags?.split(" ")
}))

const rowsByTool = new Map(
  rows.flatMap(({ tools }) => tools).map((tool) => [tool, rows.filter(({ tools }) => tools.includes(tool))])
)

/** To mysqladmin and others, `-h` names the host. */
const isDryRun = (tool: string, args: ReadonlyArray<string>): boolean =>
  args.some((arg) => dryRun.test(arg) && !(arg === "-h" && tool.endsWith("admin"))) ||
  (/^(zfs|restic|borg|rclone)$/.test(tool) && args.some((arg) => /^-[a-z]{0,3}n[a-z]{0,3}$/.test(arg)))

export const judgeSubcommand: Program = (call) => {
  const { name, args, shell } = call
  const tool = name.replace(/@.*|\.(exe|cmd)$/s, "")
  if (isDryRun(tool, args)) return undefined
  const plainArgs = args.filter((arg) => !/^-[a-z-]{3,}(=|$)/.test(arg) || arg.startsWith("--"))
  const { operands, has } = optionsOf(plainArgs, /compose/.test(tool + args[0]) ? `${valueFlags} -f -p` : valueFlags)
  if (tool === "aws" && operands.at(-1) === "help") return undefined
  const words = operands
    .slice(0, MAX_WORDS)
    .map((word) => word.slice(0, 200))
    .join(" ")
  const matched = (rowsByTool.get(tool) ?? []).filter(
    ({ pattern, flags }) =>
      pattern.test(words) && (!flags || has(...flags) || flags.some((flag) => args.includes(flag)))
  )
  for (const { rule } of matched) shell.flag(rule)
  return matched.length > 0 ? undefined : judgeCommandLine(call, tool, operands)
}

export const subcommands: Programs = {
  [[...rowsByTool.keys()].join(" ")]: judgeSubcommand
}
