import { MAX_BRACE_WORDS, TooComplex } from "./limits.ts"
import type { Shell } from "./shell.ts"

/** Concatenates every head with every tail. */
export const combine = (heads: ReadonlyArray<string>, tails: ReadonlyArray<string>, shell: Shell): Array<string> => {
  if (heads.length * tails.length > MAX_BRACE_WORDS) throw new TooComplex()
  shell.addWork(heads.length * tails.length)
  return heads.flatMap((head) => tails.map((tail) => head + tail))
}

interface Group {
  readonly choices: Array<string>
  readonly before: Array<string>
}

/** Expands `{a,b{c,d}}` into words. A range such as `{1..9}` gives only its two ends. */
export const expandBraces = (text: string, shell: Shell): Array<string> => {
  const open: Array<Group> = []
  let words = [""]
  for (const token of text.split(/([{},])/)) {
    const group = open.at(-1)
    if (token === "{") {
      open.push({ choices: [], before: words })
      words = [""]
    } else if (group && token === ",") {
      group.choices.push(...words)
      words = [""]
    } else if (group && token === "}") {
      open.pop()
      const isList = group.choices.length > 0
      const choices = isList ? [...group.choices, ...words] : words.flatMap((word) => word.split("..", 2))
      words = combine(group.before, choices, shell)
    } else words = combine(words, [token], shell)
  }
  return words
}
