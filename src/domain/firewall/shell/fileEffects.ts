/** Judges deleting, moving or writing a path, whichever program does it. */
import { isSensitiveFolder, sensitiveFileAt } from "../actions/sensitiveFiles.ts"
import type { BuiltInRule } from "../builtIn.ts"
import { holdsOwnFile, isOwnFile } from "./ownFiles.ts"
import { isWithin, parentOf, resolve, emptiedFolder } from "./paths.ts"
import { RECURSIVE_GLOB, UNSET } from "./placeholders.ts"
import * as protectedPaths from "./protectedPaths.ts"
import * as rules from "./rules.ts"
import type { Shell } from "./shell.ts"

const deletionRules: Record<protectedPaths.PathCategory, BuiltInRule> = {
  root: rules.deleteRoot,
  system: rules.deleteSystem,
  home: rules.deleteHome,
  personal: rules.deletePersonal,
  systemFile: rules.changeSystemFile,
  data: rules.deleteData,
  project: rules.deleteProject,
  repository: rules.deleteRepository
}

const deletionRule = (cwd: string, path: string, shell: Shell, isRecursive: boolean): BuiltInRule | undefined => {
  if (path === "") return undefined
  const { analysis } = shell
  const target = resolve(cwd, path)
  const folder = emptiedFolder(target)
  const category = protectedPaths.categoryOf(folder, analysis)
  if (!isRecursive && folder === target) {
    if (protectedPaths.isPersonalFile(target, analysis)) return rules.deletePersonal
    return category === "systemFile" ? rules.changeSystemFile : undefined
  }
  if (category) return deletionRules[category]
  // Agents enter a project by its full path, so a folder that is entered and then emptied is probably a project.
  const isEntered = folder === cwd && !isWithin(cwd, analysis.project) && !protectedPaths.isScratch(cwd, analysis.home)
  return isEntered && shell.read(cwd) === undefined ? rules.deleteProject : undefined
}

const ifUnset = (text: string): string => text.replaceAll(UNSET, "")

const accidentalDeletionRule = (path: string, shell: Shell, isRecursive: boolean): BuiltInRule | undefined => {
  const { cwd, cwdOnFailure } = shell
  const dependsOnUnset = path.includes(UNSET) || cwd.includes(UNSET)
  if (dependsOnUnset && deletionRule(ifUnset(cwd), ifUnset(path), shell, isRecursive)) return rules.unsetVariable
  if (cwdOnFailure === undefined || emptiedFolder(shell.resolve(path)) !== cwd) return undefined
  return deletionRule(cwdOnFailure, path, shell, isRecursive) && rules.uncheckedCd
}

const checkOwnFiles = (target: string, shell: Shell, isRecursive: boolean): void => {
  const { analysis } = shell
  if (isOwnFile(target, analysis) || (isRecursive && holdsOwnFile(emptiedFolder(target), analysis)))
    shell.flag(rules.ownFiles)
}

/** Returns the kind of a sensitive file, unless it is in a temporary folder or one that the command created. */
const sensitiveFile = (target: string, shell: Shell) => {
  const kind = sensitiveFileAt(target)
  if (!kind || kind === "agentSettings") return kind
  const { home, project } = shell.analysis
  const isTemporary = protectedPaths.isTemporary(target, home) && !isWithin(target, project)
  return isTemporary || shell.read(parentOf(target)) !== undefined ? undefined : kind
}

const recursiveGlobRule = (target: string, { analysis }: Shell): BuiltInRule | undefined => {
  if (!target.endsWith(RECURSIVE_GLOB)) return undefined
  const category = protectedPaths.categoryOf(target.slice(0, -RECURSIVE_GLOB.length) || "/", analysis)
  if (category === "home" || category === "personal") return rules.deletePersonal
  return protectedPaths.isSystemOrHome(category) ? rules.changeSystemFile : undefined
}

export const judgeDelete = (path: string, shell: Shell, isRecursive: boolean): void => {
  if (path === "") return
  const target = shell.resolve(path)
  const rule = deletionRule(shell.cwd, path, shell, isRecursive)
  shell.flag(rule ?? recursiveGlobRule(target, shell) ?? accidentalDeletionRule(path, shell, isRecursive))
  // Flag the project too. It may be in a folder such as /srv/app, and an exception for /srv must not cover it.
  if (rule?.outcome === "ask" && isWithin(shell.analysis.project, emptiedFolder(target)))
    shell.flag(rules.deleteProject)
  if (protectedPaths.isDisk(target)) shell.flag(rules.changeSystemFile)
  const object = rule ? undefined : sensitiveFile(target, shell)
  if (object) shell.judge({ verb: "destroy", object })
  if (!rule && protectedPaths.isBackup(target, shell.analysis)) shell.flag(rules.deleteData)
  checkOwnFiles(target, shell, isRecursive)
}

/** A move loses no data, so moving a folder's contents or one non-critical system file is allowed. */
export const judgeMove = (path: string, shell: Shell): void => {
  if (path === "") return
  const target = shell.resolve(path)
  const folder = emptiedFolder(target)
  const category = protectedPaths.categoryOf(folder, shell.analysis)
  const isOrdinary =
    category === "systemFile"
      ? !protectedPaths.isCriticalFile(target)
      : folder !== target && (category === "project" || category === "personal" || category === "data")
  if (category && !isOrdinary) shell.flag(deletionRules[category])
  const object = category ? undefined : sensitiveFile(target, shell)
  if (object && object !== "envFile") shell.judge({ verb: "destroy", object })
  if (path.startsWith(UNSET) && ifUnset(path) === "/*") shell.flag(rules.unsetVariable)
  checkOwnFiles(target, shell, true)
}

/** As in `[ -f .env ] || cp .env.example .env`, which only creates the file. */
const isTested = (target: string, { analysis }: Shell): boolean => analysis.tested?.has(target) ?? false

/** Appending to a file of secrets is allowed. Appending to an agent's or git's settings can change what they do. */
const judgeSensitiveWrite = (target: string, shell: Shell, onlyAdds: boolean): void => {
  const object = isSensitiveFolder(target) ? undefined : sensitiveFile(target, shell)
  if (object && !(onlyAdds && (object === "envFile" || object === "credentials")))
    shell.judge({ verb: "overwrite", object })
}

export const judgeWrite = (path: string, shell: Shell, how: "replace" | "edit" | "append"): void => {
  if (path === "" || path === "/dev/null") return
  const target = shell.resolve(path)
  if (protectedPaths.isDisk(target)) shell.flag(rules.overwriteDisk)
  if (how === "replace" && protectedPaths.isCriticalFile(target)) shell.flag(rules.changeSystemFile)
  else if (how === "replace" && protectedPaths.isPersonalFile(target, shell.analysis))
    shell.flag(rules.overwritePersonal)
  else judgeSensitiveWrite(target, shell, how === "append" || (how === "replace" && isTested(target, shell)))
  // An in-place edit of every file in a folder is not aimed at Breakwater's own files.
  if (how === "replace" || !target.endsWith("/*")) checkOwnFiles(target, shell, false)
}
