/** Tracks the shell's state across commands that may or may not run. */
import type { AndOr, PipelineNode } from "unbash"
import { categoryOf } from "./protectedPaths.ts"
import type { Shell } from "./shell.ts"

const isRisky = (value: string | undefined, shell: Shell): boolean =>
  value !== undefined && categoryOf(shell.resolve(value), shell.analysis) !== undefined

/** Walks a conditional branch and merges its state back. A variable that names a protected path keeps that value. */
export const inBranch = (shell: Shell, walk: (branch: Shell) => string): string => {
  const branch = shell.fork()
  const output = walk(branch)
  for (const [name, value] of branch.variables ?? []) {
    const before = shell.get(name)
    if (before === "" || !isRisky(before, shell)) shell.set(name, value)
  }
  shell.cwd = branch.cwd
  shell.cwdOnFailure = branch.cwdOnFailure
  return output
}

const exits = (node: PipelineNode | AndOr | undefined): boolean =>
  node?.type === "BraceGroup"
    ? exits(node.body.commands.at(-1)?.command)
    : node?.type === "Command" && /^(exit|return|continue|break|die|fail)$/.test(node.name?.text ?? "")

/**
 * Walks an `&&` and `||` list. After `cd x &&`, the shell is certainly in x. After the whole list, that is certain only
 * if the list ends in `|| exit` or the like.
 */
export const walkAndOr = (list: AndOr, shell: Shell, walk: (node: PipelineNode) => string): string => {
  const fallbackCwdBefore = shell.cwdOnFailure
  let fallbackCwd: string | undefined
  let output = ""
  list.commands.forEach((command, index) => {
    const next = list.operators[index]
    const { cwdOnFailure } = shell
    output += walk(command)
    fallbackCwd ??= shell.cwdOnFailure
    if (next === "&&" && shell.cwdOnFailure !== undefined) shell.cwdOnFailure = cwdOnFailure
  })
  const isChecked = list.operators.at(-1) === "||" && exits(list.commands.at(-1))
  shell.cwdOnFailure = isChecked ? fallbackCwdBefore : fallbackCwd
  return output
}
