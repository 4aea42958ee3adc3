/** One simple command: its assignments, its words and its redirections. */
import type { Assignment, Command, Word } from "unbash"
import type { Expander } from "./expand.ts"
import { SEPARATOR, UNKNOWN, UNSET } from "./placeholders.ts"
import { redirected } from "./redirects.ts"
import type { Shell } from "./shell.ts"
import { noteChecked, toolNamedBy } from "./variables.ts"

const assign = ({ name, value, append, index }: Assignment, expand: Expander, shell: Shell): void => {
  if (index) expand.walkSubstitutions(index, shell)
  const isArray = value.type === "ArrayValue"
  const text = isArray ? expand.list(value.elements, shell).join(SEPARATOR) : expand.text(value, shell)
  const before = append || index ? shell.get(name) : undefined
  shell.set(name, before === undefined ? text : before + (isArray || index ? SEPARATOR : "") + text)
}

export const walkCommand = (
  command: Command,
  expand: Expander,
  shell: Shell,
  stdin: string,
  run: (argv: ReadonlyArray<string>, shell: Shell, stdin: string) => string
): string => {
  const { name, prefix, suffix } = command
  const argv: Array<string> = []
  const add = (word: Word): void => {
    expand.fields(word, shell, argv)
    const last = argv.at(-1)
    if (last === UNSET || last === UNKNOWN) argv[argv.length - 1] = toolNamedBy(word.text) ?? last
  }
  if (name) add(name)

  const isTest = argv[0] === "[" || argv[0] === "test"
  let hasRedirects = prefix.length > 0
  for (const item of suffix) {
    if (item.type === "Assignment") {
      assign(item, expand, shell)
      argv.push(`${item.name}=`)
    } else if (item.type !== "Word") hasRedirects = true
    else {
      if (isTest) noteChecked(item.text, shell)
      add(item)
    }
  }

  // An assignment before a command lasts for that command alone, but `read` must set the shell's own variables.
  const target = name && prefix.length > 0 && argv[0] !== "read" ? shell.fork() : shell
  for (const item of prefix) if (item.type === "Assignment") assign(item, expand, target)

  if (!hasRedirects) return run(argv, target, stdin)
  return redirected(command.redirects, expand, shell, stdin, (input) => (name ? run(argv, target, input) : input))
}
