/**
 * An outline is a statement's first tokens with a space after each: `DROP TABLE <name> , PETS ; `. Comments, quoting
 * and letter case are gone from it, so a statement's grammar can be a regular expression, built from the pieces here.
 */

import { reserved } from "./keywords.ts"
import type { Tokenization } from "./tokenizations.ts"

export const OUTLINE_TOKENS = 96

export const outlineOf = (tokenization: Tokenization): string => {
  const tokens = tokenization.slice(0, OUTLINE_TOKENS)
  // A long list of tables must not be cut in the middle.
  if (tokens.length === OUTLINE_TOKENS && [",", "."].includes(tokens.at(-1)?.syntax ?? "")) tokens.pop()
  return `${tokens.map(({ kind, syntax }) => syntax.slice(0, 64) || `<${kind}>`).join(" ")} ; `
}

export const r = String.raw
export const oneOf = (...patterns: Array<string>): string => `(?:${patterns.join("|")})`
/** Matches one of the choices, which are separated by `|`. */
export const word = (choices: string): string => `(?:(?:${choices}) )`

/** Words that indicate English or a search phrase when they appear in place of a table's name. */
const english =
  "THE|MY|YOUR|OUR|THEIR|HIS|HER|ITS|THIS|THAT|THESE|THOSE|IT|THEM|HERE|THERE|BOTH|ALL|EACH|ANY|AN|VS|SYNTAX"
const bareName = r`(?!${word(`${[...reserved].join("|")}|${english}`)})[A-Z_#\x80-\uffff][^ ]* `
const placeholder = r`(?:\$ )?(?:\{ ){1,2}[^ ]+ (?:\} ){1,2}`
export const part = oneOf("<name> ", "<parameter> ", r`\[ [^ ]+ \] `, placeholder, "<number> _[^ ]* ", bareName)
const hyphenatedProject = r`[A-Z]+ (?:- [^ ]+ ){1,4}(?=\. )`
export const name = r`(?:${oneOf(hyphenatedProject, part)}(?:(?:\. ){1,2}${part})*)`
export const table = r`(?:(?:ONLY )?(?:${name}|<string> )(?:\* )?)`
export const tables = `(?:IF EXISTS )?${table}(?:, ${table})*`
export const alias = r`(?:AS ${part}|[A-Z]\d? )?`
/** What can follow a whole statement. */
export const end = word(r`;|<error>|END|SELECT|COMMIT|(?:DROP|TRUNCATE|CREATE|ALTER) TABLE|DELETE FROM|INSERT INTO|\\`)
