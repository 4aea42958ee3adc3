import { destructiveSubcommands } from "./destructiveSubcommands.ts"
/** Matches a call against the table of destructive subcommands. */
import { optionsOf } from "./options.ts"
import type { Call, Programs } from "./program.ts"

/** Flags that take a value and can come before the subcommand. Their values must not be mistaken for it. */
const valueFlags = [
  "-n -C -H -s -l --namespace --context --kube-context --kubeconfig --cluster --server --profile --region --project",
  "--stack --cwd --app --store --policy --prices --agent --host --file --project-name --env-file --config --selector --schema",
  "--endpoint-url --output --query --color --ca-bundle --cli-read-timeout --cli-connect-timeout"
].join(" ")

const dryRun = /^(--?help|-h|--dry-?run(=(?!none|false).*)?|--preview-only|--what-if|--generate-cli-skeleton)$/

const MAX_WORDS = 16

const rows = destructiveSubcommands.map(([tools, words, rule, flags]) => ({
  tools: tools.split(" "),
  pattern: new RegExp(`(?<![^ ])(?:${words})(?![^ ])`),
  rule,
  flags: flags?.split(" ")
}))

export const judgeSubcommand = ({ name, args, shell }: Call): void => {
  const tool = name.replace(/@.*|\.(exe|cmd)$/s, "")
  const candidates = rows.filter(({ tools }) => tools.includes(tool))
  // To mysqladmin, -h names the host.
  const isDryRun = args.some((arg) => dryRun.test(arg) && !(arg === "-h" && tool.endsWith("admin")))
  if (candidates.length === 0 || isDryRun) return
  const plainArgs = args.filter((arg) => !/^-[a-z-]{3,}(=|$)/.test(arg) || arg.startsWith("--"))
  const { operands, has } = optionsOf(plainArgs, /compose/.test(tool + args[0]) ? `${valueFlags} -f -p` : valueFlags)
  if (tool === "aws" && operands.at(-1) === "help") return
  const words = operands
    .slice(0, MAX_WORDS)
    .map((word) => word.slice(0, 200))
    .join(" ")
  for (const { pattern, rule, flags } of candidates)
    if (pattern.test(words) && (!flags || has(...flags) || flags.some((flag) => args.includes(flag)))) shell.flag(rule)
}

export const subcommands: Programs = {
  [[...new Set(rows.flatMap(({ tools }) => tools))].join(" ")]: judgeSubcommand
}
