import type { BuiltInRule } from "../../policy/builtIn.ts"
import { UNSET } from "../marks.ts"
import { isOwnFile } from "../ownFiles.ts"
import { sweptFolder } from "../paths.ts"
import { isVast, isVitalFile, placeOf } from "../places.ts"
import { ownFiles, riskyPermissions, systemPermissions, unsetVariable } from "../rules.ts"
import type { Shell } from "../shell.ts"
import { optionsOf } from "./options.ts"
import type { Program } from "./program.ts"

/** Open to everyone's writes, or closed to everyone. */
const extremeMode = /^(0?(\d\d[2367]|0{1,3})|(a|[ug]{0,2}o[ug]{0,2})[+=][rx]{0,2}w[rx]{0,2}|a?-[rwx]{1,3})$/

interface Change {
  readonly isRecursive: boolean
  readonly isExtreme: boolean
}

/** Taking these over is an old habit of package managers' users. */
const localSoftware = ["/usr/local", "/opt"]

const breach = (target: string, { isRecursive, isExtreme }: Change, { inquiry }: Shell): BuiltInRule | undefined => {
  const place = placeOf(sweptFolder(target), inquiry)
  if (isRecursive && isVast(place))
    return place === "home" || localSoftware.includes(target) ? riskyPermissions : systemPermissions
  return isExtreme && (isVast(place) || place === "personal" || isVitalFile(target)) ? riskyPermissions : undefined
}

export const changePermissions: Program = ({ name, args, shell }) => {
  const { operands, has } = optionsOf(args)
  const change = {
    isRecursive: has("-R", "--recursive"),
    isExtreme: name === "chmod" && args.some((arg) => extremeMode.test(arg))
  }
  // A mode such as `-x` reads as a flag, so the first operand may already be a path.
  for (const path of operands.filter((operand, index) => index > 0 || operand.includes("/"))) {
    const target = shell.resolve(path)
    const rule = breach(target, change, shell)
    const ifUnset = path.replaceAll(UNSET, "")
    shell.flag(
      rule ?? (/^\/+\*?$/.test(ifUnset) ? breach(shell.resolve(ifUnset), change, shell) && unsetVariable : undefined)
    )
    if (!target.endsWith("/*") && isOwnFile(target, shell.inquiry)) shell.flag(ownFiles)
  }
}
