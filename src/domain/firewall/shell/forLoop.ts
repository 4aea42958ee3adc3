import type { For, PipelineNode, AndOr, Select } from "unbash"
import type { Expander } from "./expand.ts"
import { MAX_LOOP_ITERATIONS } from "./limits.ts"
import { emptiedFolder } from "./paths.ts"
import { SEPARATOR, UNKNOWN } from "./placeholders.ts"
import { isSystemOrHome, categoryOf } from "./protectedPaths.ts"
import type { Shell } from "./shell.ts"
import { valueOf } from "./variables.ts"

const isConditional = (node: PipelineNode | AndOr | undefined): boolean => {
  if (node?.type === "AndOr") return isConditional(node.commands[0])
  if (node?.type === "Command") return /^(\[|test|grep)$/.test(node.name?.text ?? "")
  return node?.type === "If" || node?.type === "Case" || node?.type === "TestCommand"
}

/** The values for which a loop's body is walked. */
export const iterationsOf = (loop: For | Select, expand: Expander, shell: Shell): ReadonlyArray<string> => {
  const { analysis } = shell
  const all = loop.wordlist ? expand.list(loop.wordlist, shell) : valueOf("@", shell).split(SEPARATOR)
  const isRepeat = analysis.loopIterations > MAX_LOOP_ITERATIONS && analysis.walkedLoops?.has(loop)
  const values = all.length === 0 ? [UNKNOWN] : isRepeat ? all.slice(0, 1) : all
  analysis.walkedLoops = (analysis.walkedLoops ?? new Set()).add(loop)
  analysis.loopIterations += values.length
  if (!loop.body.commands.some(({ command }) => isConditional(command))) return values
  // The body has a condition that selects some files, so a glob does not mean all of them.
  return values.map((value) =>
    isSystemOrHome(categoryOf(emptiedFolder(shell.resolve(value)), analysis)) ? value : value.replaceAll("*", UNKNOWN)
  )
}
