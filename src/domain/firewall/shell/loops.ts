import type { For, PipelineNode, AndOr, Select } from "unbash"
import type { Expander } from "./expand.ts"
import { MAX_LOOP_ROUNDS } from "./limits.ts"
import { BREAK, UNKNOWN } from "./marks.ts"
import { sweptFolder } from "./paths.ts"
import { isVast, placeOf } from "./places.ts"
import type { Shell } from "./shell.ts"
import { valueOf } from "./variables.ts"

const isChoice = (node: PipelineNode | AndOr | undefined): boolean => {
  if (node?.type === "AndOr") return isChoice(node.commands[0])
  if (node?.type === "Command") return /^(\[|test|grep)$/.test(node.name?.text ?? "")
  return node?.type === "If" || node?.type === "Case" || node?.type === "TestCommand"
}

/** The values for which a loop's body is walked. */
export const roundsOf = (loop: For | Select, expand: Expander, shell: Shell): ReadonlyArray<string> => {
  const { inquiry } = shell
  const all = loop.wordlist ? expand.list(loop.wordlist, shell) : valueOf("@", shell).split(BREAK)
  const isRepeat = inquiry.loopRounds > MAX_LOOP_ROUNDS && inquiry.walkedLoops?.has(loop)
  const values = all.length === 0 ? [UNKNOWN] : isRepeat ? all.slice(0, 1) : all
  inquiry.walkedLoops = (inquiry.walkedLoops ?? new Set()).add(loop)
  inquiry.loopRounds += values.length
  if (!loop.body.commands.some(({ command }) => isChoice(command))) return values
  // The body picks among the files, so a pattern does not stand for all of them.
  return values.map((value) =>
    isVast(placeOf(sweptFolder(shell.resolve(value)), inquiry)) ? value : value.replaceAll("*", UNKNOWN)
  )
}
