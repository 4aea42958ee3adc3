import type { BuiltInRule } from "../../builtIn.ts"
import { isOwnFile } from "../ownFiles.ts"
import { emptiedFolder } from "../paths.ts"
import { UNSET } from "../placeholders.ts"
import { isSystemOrHome, isCriticalFile, categoryOf } from "../protectedPaths.ts"
import { ownFiles, riskyPermissions, systemPermissions, unsetVariable } from "../rules.ts"
import type { Shell } from "../shell.ts"
import { optionsOf } from "./options.ts"
import type { Program } from "./program.ts"

/** Matches a mode that lets everyone write, or that takes access away from everyone. */
const extremeMode = /^(0?(\d\d[2367]|0{1,3})|(a|[ug]{0,2}o[ug]{0,2})[+=][rx]{0,2}w[rx]{0,2}|a?-[rwx]{1,3})$/

interface Change {
  readonly isRecursive: boolean
  readonly isExtreme: boolean
}

/** Users of package managers often take ownership of these folders, so that is asked about rather than denied. */
const localSoftware = ["/usr/local", "/opt"]

const brokenRule = (
  target: string,
  { isRecursive, isExtreme }: Change,
  { analysis }: Shell
): BuiltInRule | undefined => {
  const category = categoryOf(emptiedFolder(target), analysis)
  if (isRecursive && isSystemOrHome(category))
    return category === "home" || localSoftware.includes(target) ? riskyPermissions : systemPermissions
  return isExtreme && (isSystemOrHome(category) || category === "personal" || isCriticalFile(target))
    ? riskyPermissions
    : undefined
}

export const changePermissions: Program = ({ name, args, shell }) => {
  const { operands, has } = optionsOf(args)
  const change = {
    isRecursive: has("-R", "--recursive"),
    isExtreme: name === "chmod" && args.some((arg) => extremeMode.test(arg))
  }
  // A mode such as `-x` is parsed as a flag, so the first operand may already be a path.
  for (const path of operands.filter((operand, index) => index > 0 || operand.includes("/"))) {
    const target = shell.resolve(path)
    const rule = brokenRule(target, change, shell)
    const ifUnset = path.replaceAll(UNSET, "")
    shell.flag(
      rule ??
        (/^\/+\*?$/.test(ifUnset) ? brokenRule(shell.resolve(ifUnset), change, shell) && unsetVariable : undefined)
    )
    if (!target.endsWith("/*") && isOwnFile(target, shell.analysis)) shell.flag(ownFiles)
  }
}
