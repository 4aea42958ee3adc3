import { type Field, fileActionOf, isPatch } from "./classify.ts"
/** Puts a command together from the arguments that carry its parts. */
import type { Command } from "./findings.ts"
import { roleOfKey, type ToolTraits } from "./names.ts"
import { type Data, isList } from "./plainData.ts"

export const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`

const wordsIn = (data: Data | undefined): ReadonlyArray<string> | undefined =>
  isList(data) && data.length > 0 && data.every((word) => typeof word === "string" || typeof word === "number")
    ? data.map(String)
    : undefined

const sourceOf = (command: Command): string => (typeof command === "string" ? command : command.map(quoted).join(" "))

/** A list is an argument vector, unless it is called `commands` or starts with a whole line. */
export const commandIn = (data: Data | undefined, key: string): Command | undefined => {
  if (typeof data === "string") return data
  const words = wordsIn(data)
  return words && (/(commands|cmds)$/i.test(key) || /\s/.test(words[0]!)) ? words.join("\n") : words
}

/** A call by position may be the words of one command, as in `exec("git", "clean", "-f")` and `git(["clean", "-f"])`. */
export const positionalCommand = (
  { runs, program, takesData }: ToolTraits,
  list: ReadonlyArray<Data>
): Command | undefined => {
  if (takesData || !(program || runs === "shell" || runs === "something")) return undefined
  const words = wordsIn(list.flat())
  if (words?.length === 1) return program && words[0]
  return words && !/\s/.test(words[0]!) ? words : undefined
}

/** Where its name does not say that a list is one command, and it has no flag, each item may be a line. */
export const linesIn = (command: Command, key: string): ReadonlyArray<string> =>
  typeof command === "string" ||
  ["command", "arguments"].includes(roleOfKey(key)) ||
  command.some((word) => word.startsWith("-"))
    ? []
    : command

export interface Parts {
  /** What the tool's name says is run. */
  readonly program: string | undefined
  readonly rest?: Data | undefined
  readonly stdin?: Data | undefined
}

/** The ways in which it could be run. A tool for a program may or may not put that program's name in front. */
export const invocations = (command: Command, { program, rest, stdin }: Parts): ReadonlyArray<Command> => {
  const more = typeof rest === "string" ? rest : wordsIn(rest)
  const whole = more ? `${sourceOf(command)} ${sourceOf(more)}` : command
  const variants = program ? [whole, `${program} ${sourceOf(whole)}`] : [whole]
  return typeof stdin === "string"
    ? variants.map((variant) => `echo ${quoted(stdin)} | ${sourceOf(variant)}`)
    : variants
}

const filePrograms = { write: ["tee"], edit: ["tee", "-a"], delete: ["rm", "-rf"], move: ["mv"] }

const stringsIn = (fields: ReadonlyArray<Field>): ReadonlyArray<string> =>
  fields.flatMap(({ value }) => value).filter((value) => typeof value === "string")

/** A destination comes last wherever it was given, and a folder beside a name or pattern is not what is deleted. */
const pathsIn = (fields: ReadonlyArray<Field>, action: ToolTraits["onFiles"]): ReadonlyArray<string> => {
  const named = (name: RegExp) => stringsIn(fields.filter(({ key }) => name.test(key)))
  const [folder] = named(/^(dir|directory|folder|path)$/i)
  const names = named(/^(files?|file_?names?|pattern|glob)$/i)
  const isLast = ({ key }: Field) => Number(/^(dest|to|target|new)/i.test(key))
  if (action === "delete" && folder && names.length > 0)
    return names.map((name) => (/^[~/]/.test(name) ? name : `${folder}/${name}`))
  return stringsIn(fields.filter(({ role }) => role === "path").toSorted((a, b) => isLast(a) - isLast(b)))
}

/** The shell command that would do what a tool does to files. */
export const fileCommandOf = (traits: ToolTraits, fields: ReadonlyArray<Field>): Command | undefined => {
  const patch = traits.onFiles && fields.map(({ value }) => value).find(isPatch)
  if (patch) return ["apply_patch", patch.match(/^\*{3} .*/gm)!.join("\n")]
  const action = fileActionOf(traits, fields)
  const paths = action ? pathsIn(fields, action) : []
  return action && paths.length > 0 ? [...filePrograms[action], "--", ...paths] : undefined
}
