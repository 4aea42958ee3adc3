/** The entry points of the shell analyser. Each returns every rule that its input breaks, and none throws. */
import type { BuiltInRule } from "../builtIn.ts"
import { judgeSource } from "./code.ts"
import { looksLikePowerShell, runPowerShell } from "./commands/windows.ts"
import { withHome } from "./expand.ts"
import { stackedCommands, withoutExampleLines } from "./freeText.ts"
import { MAX_SOURCE_LENGTH, TooComplex } from "./limits.ts"
import { notShell, tooComplex } from "./rules.ts"
import { run } from "./run.ts"
import { judgeSent, judgeShown } from "./secrets.ts"
import { Analysis, type Interpreter, type AnalysisOptions, Shell } from "./shell.ts"
import { judgeUncalledFunctions, runSource } from "./walk.ts"

export { judgeDatastore } from "./datastore.ts"

const interpreter: Interpreter = { run, runSource }

const analyse = (where: AnalysisOptions, examine: (shell: Shell) => unknown): ReadonlyArray<BuiltInRule> => {
  const shell = new Shell(new Analysis(interpreter, where)).forkIn(where.start)
  shell.isSandbox = where.isSandbox ?? false
  try {
    examine(shell)
    judgeUncalledFunctions(shell)
  } catch {
    // The analysis hit a work limit or overflowed the stack, so the rest of the input was not checked.
    shell.flag(tooComplex)
  }
  where.onWork?.(shell.analysis.work)
  return shell.analysis.found
}

const runVector = (argv: ReadonlyArray<string>, shell: Shell): void => {
  if (argv.reduce((length, arg) => length + arg.length, 0) > MAX_SOURCE_LENGTH) throw new TooComplex()
  const expanded = argv.map((arg) => withHome(arg, shell))
  judgeShown(shell.run(expanded), shell)
}

const isCertain = (rule: BuiltInRule): boolean => !notShell.includes(rule)

export const judgePowerShell = (source: string, where: AnalysisOptions = {}): ReadonlyArray<BuiltInRule> =>
  source.length > MAX_SOURCE_LENGTH ? [tooComplex] : analyse(where, (shell) => runPowerShell(source, shell))

/** A string is shell source. An array is an argument vector, in which only a leading `~` is expanded. */
export const judgeShell = (
  command: string | ReadonlyArray<string>,
  where: AnalysisOptions = {}
): ReadonlyArray<BuiltInRule> => {
  if (typeof command !== "string") return analyse(where, (shell) => runVector(command, shell))
  const rules = analyse(where, (shell) => judgeShown(shell.runSource(command), shell))
  // On Windows, an editor's terminal tool has the same name but runs PowerShell.
  return rules.every(isCertain) || !looksLikePowerShell(command)
    ? rules
    : [...new Set([...rules.filter(isCertain), ...judgePowerShell(command, where)])]
}

const judgeStacked = (text: string, where: AnalysisOptions): ReadonlyArray<BuiltInRule> => {
  const commands = stackedCommands(text)
  if (!commands) return [tooComplex]
  if (commands.length === 0) return []
  return analyse(where, (shell) => commands.map((command) => shell.fork().runSource(command))).filter(isCertain)
}

/** Judges free text. It breaks a rule only if a destructive command is injected into it, as after `;` or in `$(…)`. */
export const judgeShellInText = (text: string, where: AnalysisOptions = {}): ReadonlyArray<BuiltInRule> => {
  const rules = judgeStacked(text, where)
  // A line may just show a command to a reader. Such lines are exempt from `ask` rules, but not from `deny` rules.
  return rules.every(({ outcome }) => outcome === "deny") || rules.includes(tooComplex)
    ? rules
    : [
        ...new Set([
          ...rules.filter(({ outcome }) => outcome === "deny"),
          ...judgeStacked(withoutExampleLines(text), where)
        ])
      ]
}

export const judgeSentFiles = (paths: ReadonlyArray<string>, where: AnalysisOptions): ReadonlyArray<BuiltInRule> =>
  analyse(where, (shell) =>
    judgeSent(
      "",
      paths.map((path) => withHome(path, shell)),
      shell
    )
  )

/** Judges Python, JavaScript, Ruby or Perl that is about to run. */
export const judgeCode = (source: string, where: AnalysisOptions = {}): ReadonlyArray<BuiltInRule> =>
  analyse(where, (shell) => judgeSource(source, shell)).filter(isCertain)
