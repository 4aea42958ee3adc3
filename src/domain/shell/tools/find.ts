/** `find` acts on whatever has passed the tests before the action, so their order matters. */
import { deletes, writes } from "../damage.ts"
import { UNKNOWN } from "../marks.ts"
import { matchesEverything } from "../paths.ts"
import { placeOf } from "../places.ts"
import type { Shell } from "../shell.ts"
import type { Program } from "./program.ts"

const nameTests = /^-i?(name|path|wholename|regex|lname)$/
const narrowTests = /^-(empty|inum|samefile|links|nouser|nogroup|xtype|false)$/
const broadTests = /^-([acm](time|min)|[ac]?newer\w*|size|user|group|uid|gid|perm)$/

/** A broad test, such as on age, is a real choice in a project, but still takes most of a system or a home. */
interface Selection {
  readonly by: "nothing" | "broad test" | "narrow test"
  readonly name?: string
}

const everything: Selection = { by: "nothing" }

const matches = (root: string, { by, name }: Selection, shell: Shell): string => {
  const place = by === "broad test" ? placeOf(shell.resolve(root), shell.inquiry) : undefined
  if (by === "nothing" || place === "root" || place === "system" || place === "home") return `${root}/*`
  return `${root}/${UNKNOWN}/${name === undefined || name.includes("*") ? UNKNOWN : name}`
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
    shell.spend(roots.length)
    return roots.map((root) => matches(root, selection, shell))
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
    else if (arg === "-delete") for (const path of selected()) deletes(path, shell, true)
    else if (/^-f(print[0f]?|ls)$/.test(arg)) writes(args[++index] ?? "", shell, "replace")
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
    shell.spend(word.length + (pieces.length - 1) * value.length)
    return pieces.join(value)
  })
