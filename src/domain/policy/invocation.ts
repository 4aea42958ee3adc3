/** Puts a command together from the arguments that carry its parts. */
import type { Command } from "./findings.ts"
import { type Data, isList } from "./plainData.ts"

const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`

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
  const ways = program ? [whole, `${program} ${sourceOf(whole)}`] : [whole]
  return typeof stdin === "string" ? ways.map((way) => `echo ${quoted(stdin)} | ${sourceOf(way)}`) : ways
}
