/** Puts a command together from the arguments that carry its parts. */
import { type Data, isList } from "../../util/plainData.ts"
import { type Field, fileActionOf, isPatch } from "./classify.ts"
import type { Command } from "./findings.ts"
import { roleOfKey, type ToolTraits } from "./names.ts"

export const shellQuoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`

const wordsIn = (data: Data | undefined): ReadonlyArray<string> | undefined =>
  isList(data) && data.length > 0 && data.every((word) => typeof word === "string" || typeof word === "number")
    ? data.map(String)
    : undefined

const sourceOf = (command: Command): string =>
  typeof command === "string" ? command : command.map(shellQuoted).join(" ")

/** Reads a value as a command. A list is an argv, unless its key is `commands` or its first item contains a space. */
export const commandIn = (data: Data | undefined, key: string): Command | undefined => {
  if (typeof data === "string") return data
  const words = wordsIn(data)
  return words && (/(commands|cmds)$/i.test(key) || /\s/.test(words[0]!)) ? words.join("\n") : words
}

/** Reads positional arguments as one command, as in `exec("git", "clean", "-f")` and `git(["clean", "-f"])`. */
export const positionalCommand = (
  { runs, program, takesData }: ToolTraits,
  list: ReadonlyArray<Data>
): Command | undefined => {
  if (takesData || !(program || runs === "shell" || runs === "something")) return undefined
  const words = wordsIn(list.flat())
  if (words?.length === 1) return program && words[0]
  return words && !/\s/.test(words[0]!) ? words : undefined
}

/**
 * Returns a list's items if each may be a separate command: the key does not name one command, and no item is a flag.
 */
export const linesIn = (command: Command, key: string): ReadonlyArray<string> =>
  typeof command === "string" ||
  ["command", "arguments"].includes(roleOfKey(key)) ||
  command.some((word) => word.startsWith("-"))
    ? []
    : command

interface Parts {
  /** The program that the tool's name implies, such as `git`. */
  readonly program: string | undefined
  readonly rest?: Data | undefined
  readonly stdin?: Data | undefined
}

/** Returns each command that the call could run. A tool named after a program may or may not prefix that program. */
export const invocations = (command: Command, { program, rest, stdin }: Parts): ReadonlyArray<Command> => {
  const more = typeof rest === "string" ? rest : wordsIn(rest)
  const whole = more ? `${sourceOf(command)} ${sourceOf(more)}` : command
  const variants = program ? [whole, `${program} ${sourceOf(whole)}`] : [whole]
  return typeof stdin === "string"
    ? variants.map((variant) => `echo ${shellQuoted(stdin)} | ${sourceOf(variant)}`)
    : variants
}

const filePrograms = {
  write: ["tee"],
  edit: ["sed", "-i", "-e", ""],
  delete: ["rm", "-rf"],
  move: ["mv"],
  copy: ["cp"]
}

const withSlashes = (path: string): string => path.replace(/^[a-z]:(?=[\\/])/i, "/c").replaceAll("\\", "/")

const stringsIn = (fields: ReadonlyArray<Field>): ReadonlyArray<string> =>
  fields.flatMap(({ value }) => value).filter((value) => typeof value === "string")

/** Returns the paths of a file operation, destination last. To delete, a folder and a name are joined into one path. */
const pathsIn = (fields: ReadonlyArray<Field>, action: ToolTraits["onFiles"]): ReadonlyArray<string> => {
  const named = (name: RegExp) => stringsIn(fields.filter(({ key }) => name.test(key)))
  const [folder] = named(/^(dir|directory|folder|path)$/i)
  const names = named(/^(files?|file_?names?|pattern|glob)$/i)
  const isLast = ({ key }: Field) => Number(/^(dest|to|target|new)/i.test(key))
  if (action === "delete" && folder && names.length > 0)
    return names.map((name) => (/^[~/]/.test(name) ? name : `${folder}/${name}`))
  return stringsIn(fields.filter(({ role }) => role === "path").toSorted((a, b) => isLast(a) - isLast(b)))
}

/** A patch can be larger than any command, and only its paths are judged. */
const headersOf = (patch: string): string => patch.match(/^([ \t]*\*{3}|---|\+{3}) .*/gm)?.join("\n") ?? ""

/** Translates a file tool's call into the equivalent shell command, so that the shell rules apply to it. */
export const fileCommandOf = (traits: ToolTraits, fields: ReadonlyArray<Field>): Command | undefined => {
  const patch = traits.onFiles && fields.map(({ value }) => value).find(isPatch)
  // A tool that names its file may be writing a patch into it.
  if (patch && !fields.some(({ role }) => role === "path")) return ["apply_patch", headersOf(patch)]
  const action = fileActionOf(traits, fields)
  const paths = action ? pathsIn(fields, action) : []
  if (action && paths.length > 0) return [...filePrograms[action], "--", ...paths.map(withSlashes)]
  return patch ? ["apply_patch", headersOf(patch)] : undefined
}
