/** Judges one argument vector, and returns what is known of its output. */
import { printsSetup } from "./commands/outputs.ts"
import { secretsPrintedBy } from "./commands/readers.ts"
import { programNamed } from "./commands/registry.ts"
import { runScriptFile } from "./commands/shells.ts"
import { judgeSubcommand } from "./commands/subcommands.ts"
import { STEP_WORK } from "./limits.ts"
import { baseName } from "./paths.ts"
import { derivedFrom, DOWNLOAD, ENV_FILE, FILE, hasUnknowns, SETUP } from "./placeholders.ts"
import { computedCommand, runDownload } from "./rules.ts"
import type { Shell } from "./shell.ts"

/**
 * Whether a program's name is unknown until run time. An assignment or a script such as `test_$N.sh` does not count.
 */
const isComputed = (name: string): boolean =>
  hasUnknowns(name) &&
  !name.includes(SETUP) &&
  !name.includes(ENV_FILE) &&
  name !== FILE &&
  !/=|\.(sh|py|js|out)$/.test(name)

/** Whether a glob picks the program from an absolute `bin` folder. A project's `./bin/*` holds ordinary scripts. */
const isProgramPattern = (path: string, name: string): boolean =>
  /[*?]/.test(name) && path.startsWith("/") && path.endsWith(`bin/${name}`)

const asksForHelp = ([first, ...rest]: ReadonlyArray<string>): boolean =>
  first === "--help" || first === "--version" || (rest.at(-1) === "--help" && !rest.includes("--"))

export const run = (argv: ReadonlyArray<string>, shell: Shell, stdin: string): string => {
  const word = argv[0]
  if (word === undefined) return ""
  shell.addWork(STEP_WORK * argv.length + stdin.length)
  const name = baseName(/^[a-z]:\\/i.test(word) ? word.replaceAll("\\", "/") : word)
  const args = argv.slice(1)
  if (isComputed(name) || isProgramPattern(word, name))
    shell.flag(name.includes(DOWNLOAD) ? runDownload : computedCommand)
  if (name !== word) runScriptFile(word, args, shell)

  const program = programNamed(name) ?? judgeSubcommand
  const call = { name: name.toLowerCase(), args, stdin, shell }
  const printed = !program.runsArguments && asksForHelp(args) ? undefined : program(call)
  const output = secretsPrintedBy(call) || printed
  return output ?? (printsSetup(name, args) && !stdin.includes(DOWNLOAD) ? SETUP : derivedFrom(stdin))
}
