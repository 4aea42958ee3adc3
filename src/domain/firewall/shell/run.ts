import { printsSetup } from "./commands/outputs.ts"
/** Judges one argument vector, and returns what is known of its output. */
import { programNamed } from "./commands/registry.ts"
import { runScriptFile } from "./commands/shells.ts"
import { STEP_WORK } from "./limits.ts"
import { baseName } from "./paths.ts"
import { derivedFrom, DOWNLOAD, FILE, hasUnknowns, SETUP } from "./placeholders.ts"
import { computedCommand, runDownload } from "./rules.ts"
import type { Shell } from "./shell.ts"

/**
 * Whether a program's name is unknown until run time. An assignment or a script such as `test_$N.sh` does not count.
 */
const isComputed = (name: string): boolean =>
  hasUnknowns(name) && !name.includes(SETUP) && name !== FILE && !/=|\.(sh|py|js|out)$/.test(name)

/** Whether a glob picks the program from an absolute `bin` folder. A project's `./bin/*` holds ordinary scripts. */
const isProgramPattern = (path: string, name: string): boolean =>
  /[*?]/.test(name) && path.startsWith("/") && path.endsWith(`bin/${name}`)

const asksForHelp = ([first, ...rest]: ReadonlyArray<string>): boolean =>
  first === "--help" || first === "--version" || (rest.at(-1) === "--help" && !rest.includes("--"))

export const run = (argv: ReadonlyArray<string>, shell: Shell, stdin: string): string => {
  const word = argv[0]
  if (word === undefined) return ""
  shell.spend(STEP_WORK * argv.length + stdin.length)
  const name = baseName(word)
  const args = argv.slice(1)
  if (isComputed(name) || isProgramPattern(word, name))
    shell.flag(name.includes(DOWNLOAD) ? runDownload : computedCommand)
  if (name !== word) runScriptFile(word, args, shell)

  const program = programNamed(name)
  const isHarmless = program === undefined || (!program.runsArguments && asksForHelp(args))
  const output = isHarmless ? undefined : program({ name: name.toLowerCase(), args, stdin, shell })
  return output ?? (printsSetup(name, args) && !stdin.includes(DOWNLOAD) ? SETUP : derivedFrom(stdin))
}
