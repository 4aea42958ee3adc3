/** A function is judged at each call, with that call's arguments. */
import { UNKNOWN } from "./placeholders.ts"
import { forkBomb } from "./rules.ts"
import type { Shell, ShellFunction } from "./shell.ts"
import { setArguments, valueOf } from "./variables.ts"

type Walk = (body: ShellFunction["body"], shell: Shell, stdin: string) => string

export const callFunction = (
  callee: ShellFunction,
  args: ReadonlyArray<string>,
  shell: Shell,
  stdin: string,
  walk: Walk
): string => {
  if (callee.state === "running") {
    if (shell.isConcurrent && args.length === 0) shell.flag(forkBomb)
    return UNKNOWN
  }
  const outerArguments = valueOf("@", shell)
  callee.state = "running"
  setArguments(args, shell)
  const output = walk(callee.body, shell, stdin)
  shell.set("@", outerArguments)
  callee.state = "called"
  return output
}

/**
 * Judges a function that was defined but never called. An agent's shell often persists, so it could be called later.
 */
export const callIfUncalled = (callee: ShellFunction | undefined, walk: Walk): void => {
  if (callee?.state === "uncalled") callFunction(callee, [UNKNOWN], callee.definedIn.fork(), "", walk)
}
