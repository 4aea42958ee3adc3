/** `find` acts on whatever has passed the tests before the action, so their order matters. */
import { judgeDelete, judgeWrite } from "../fileEffects.ts"
import { STEP_WORK } from "../limits.ts"
import { matchesEverything } from "../paths.ts"
import { RECURSIVE_GLOB, UNKNOWN } from "../placeholders.ts"
import { isSystemOrHome, categoryOf } from "../protectedPaths.ts"
import type { Shell } from "../shell.ts"
import type { Program } from "./program.ts"

const nameTests = /^-i?(name|path|wholename|regex|lname)$/
const narrowTests = /^-(empty|inum|samefile|links|nouser|nogroup|xtype|false)$/
const broadTests = /^-([acm](time|min)|[ac]?newer\w*|size|user|group|uid|gid|perm)$/

/**
 * How far the tests so far narrow the files. A broad test, such as on age, is selective enough inside a project, but
 * still matches most of a system or home folder.
 */
interface Selection {
  readonly by: "nothing" | "broad test" | "narrow test"
  readonly name?: string
}

const everything: Selection = { by: "nothing" }

const junkFiles = /(\.(py[co]|o|class|te?mp|log|bak|orig|rej|sw.|old|cache|pid|lock|egg-info)|~|^\._\*|^core\S*)$/

/** Returns one path that represents all the selected files under a root. */
const matches = (root: string, { by, name = UNKNOWN }: Selection, shell: Shell): string => {
  if (by === "nothing" || (by === "broad test" && isSystemOrHome(categoryOf(shell.resolve(root), shell.analysis))))
    return `${root}/*`
  if (!name.includes("*")) return `${root}/${UNKNOWN}/${name}`
  return junkFiles.test(name) ? `${root}/${UNKNOWN}/${UNKNOWN}` : root + RECURSIVE_GLOB
}

export const find: Program = ({ args, shell }) => {
  const isExpression = (arg: string) => /^[-(!]/.test(arg)
  let index = args.findIndex((arg) => !/^-([HLPEXdsx-]|O\d)$/.test(arg))
  const given: Array<string> = []
  for (; index >= 0 && index < args.length && !isExpression(args[index] ?? ""); index++) given.push(args[index] ?? "")
  const roots = given.length > 0 ? given : ["."]

  let selection = everything
  const groups: Array<Selection> = []
  const selected = () => {
    const paths = roots.map((root) => matches(root, selection, shell))
    for (const path of paths) shell.addWork(STEP_WORK + path.length)
    return paths
  }
  const narrow = (to: Selection) => (selection = selection.by === "narrow test" ? selection : to)
  let output: string | undefined

  for (index = Math.max(index, 0); index < args.length; index++) {
    const arg = args[index] ?? ""
    const isNegated = args[index - 1] === "!" || args[index - 1] === "-not"
    if (arg === "(") groups.push(selection)
    else if (arg === ")") groups.pop()
    else if (arg === "-o" || arg === "-or") selection = groups.at(-1) ?? everything
    else if (nameTests.test(arg)) {
      const name = args[++index] ?? ""
      if (!isNegated && (name === ".*" || !matchesEverything(name))) narrow({ by: "narrow test", name })
    } else if (narrowTests.test(arg) || (arg === "-type" && /^[lsp]$/.test(args[index + 1] ?? ""))) {
      if (!isNegated) narrow({ by: "narrow test" })
    } else if (broadTests.test(arg)) narrow({ by: "broad test" })
    else if (arg === "-delete") for (const path of selected()) judgeDelete(path, shell, true)
    else if (/^-f(print[0f]?|ls)$/.test(arg)) judgeWrite(args[++index] ?? "", shell, "replace")
    else if (arg === "-printf") output = UNKNOWN
    else if (/^-(exec|ok)(dir)?$/.test(arg)) {
      const command: Array<string> = []
      while (++index < args.length && args[index] !== ";" && args[index] !== "+") command.push(args[index] ?? "")
      for (const path of selected()) output = shell.fork().run(substituted(command, "{}", path, shell))
      // The command's exit status is a test for what follows.
      narrow({ by: "broad test" })
    }
  }
  return output ?? `${selected().join("\n")}\n`
}

export const substituted = (command: ReadonlyArray<string>, placeholder: string, value: string, shell: Shell) =>
  command.map((word) => {
    const pieces = word.split(placeholder)
    shell.addWork(word.length + (pieces.length - 1) * value.length)
    return pieces.join(value)
  })
