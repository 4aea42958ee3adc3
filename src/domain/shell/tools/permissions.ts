import { UNSET } from "../marks.ts"
import { sweptFolder } from "../paths.ts"
import { isOwnFile, isVitalFile, placeOf } from "../places.ts"
import { ownFiles, riskyPermissions, systemPermissions, unsetVariable } from "../rules.ts"
import { optionsOf } from "./options.ts"
import type { Program } from "./program.ts"

/** Open to everyone's writes, or closed to everyone. */
const extremeMode = /^(0?(\d\d[2367]|0{1,3})|[ugo]*[ao][ugo]*[+=][rx]*w[rx]*|a?-[rwx]+)$/

export const changePermissions: Program = ({ name, args, shell }) => {
  const { operands, has } = optionsOf(args)
  const isRecursive = has("-R", "--recursive")
  const isExtreme = name === "chmod" && args.some((arg) => extremeMode.test(arg))
  const placeAt = (path: string) => placeOf(sweptFolder(shell.resolve(path)), shell.inquiry)
  // A mode such as `-x` reads as a flag, so the first operand may already be a path.
  for (const path of operands.filter((operand, index) => index > 0 || operand.includes("/"))) {
    const target = shell.resolve(path)
    const place = placeAt(path)
    if (place === "root" || place === "system") {
      if (isRecursive && target !== "/usr/local" && target !== "/opt") shell.flag(systemPermissions)
      else if (isRecursive || isExtreme || name === "chown") shell.flag(riskyPermissions)
    } else if (place === "home" ? isRecursive || isExtreme : isExtreme && (place === "personal" || isVitalFile(target)))
      shell.flag(riskyPermissions)
    else if (isRecursive && path.startsWith(`${UNSET}/`) && placeAt(path.replaceAll(UNSET, "")) === "root")
      shell.flag(unsetVariable)
    if (isOwnFile(target, shell.inquiry)) shell.flag(ownFiles)
  }
}
