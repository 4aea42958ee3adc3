/** Judges the part of a script that has a syntax error. */
import type { ParsedScript } from "unbash"
import { looksLikePowerShell, runPowerShell } from "./commands/windows.ts"
import { syntaxError } from "./rules.ts"
import type { Shell } from "./shell.ts"

const keywords = /(?<=^|[\s;&|])(if|then|elif|else|fi|for|while|until|do|done|case|esac|function|select)(?=[\s;]|$)/g

/** The text without the syntax that can be unbalanced. A stray quote may be inside a command, or just before one. */
const looseReadings = (text: string): ReadonlyArray<string> => {
  const flat = text
    .replace(/\$\{(\w+)\}/g, "$$$1")
    .replace(/\$?[({]|[)}`;&]|\|\||\[\[|\]\]|<+/g, "\n")
    .replace(keywords, "\n")
  return [flat.replace(/["'\\]/g, ""), flat.replace(/["'\\]/g, "\n")]
}

/**
 * Bash would refuse this part, but the parser may be wrong, or the shell another. So it is read loosely, line by line,
 * and needs a person only if that finds harm.
 */
export const judgeSyntaxError = (script: ParsedScript, shell: Shell): void => {
  const { found } = shell.analysis
  const source = script.source ?? shell.analysis.source
  const firstError = script.errors!.reduce((first, { pos }) => Math.min(first, pos), script.end)
  const start = script.commands.findLast(({ pos }) => pos < firstError)?.pos ?? script.pos
  const text = source.slice(start, script.end)
  const whole = source.slice(script.pos, script.end)
  if (looksLikePowerShell(whole)) return runPowerShell(whole, shell)

  const before = found.length
  for (const reading of looseReadings(text)) {
    const child = shell.forkSpeculative()
    for (const line of reading.split("\n")) if (/\w/.test(line)) child.runSource(line)
  }
  if (found.splice(before).length > 0) shell.flag(syntaxError)
}
