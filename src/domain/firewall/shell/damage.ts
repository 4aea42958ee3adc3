/** What it means to delete, move or write a path, whichever program does it. */
import type { BuiltInRule } from "../policy/builtIn.ts"
import { SEARCHED, UNSET } from "./marks.ts"
import { holdsOwnFile, isOwnFile } from "./ownFiles.ts"
import { isWithin, resolve, sweptFolder } from "./paths.ts"
import * as places from "./places.ts"
import * as rules from "./rules.ts"
import type { Shell } from "./shell.ts"

const deletions: Record<places.Place, BuiltInRule> = {
  root: rules.deleteRoot,
  system: rules.deleteSystem,
  home: rules.deleteHome,
  personal: rules.deletePersonal,
  systemFile: rules.changeSystemFile,
  data: rules.deleteData,
  project: rules.deleteProject,
  repository: rules.deleteRepository
}

const lossAt = (cwd: string, path: string, shell: Shell, isRecursive: boolean): BuiltInRule | undefined => {
  if (path === "") return undefined
  const { inquiry } = shell
  const target = resolve(cwd, path)
  const folder = sweptFolder(target)
  const place = places.placeOf(folder, inquiry)
  if (!isRecursive && folder === target) {
    if (places.isPersonalFile(target, inquiry)) return rules.deletePersonal
    return place === "systemFile" ? rules.changeSystemFile : undefined
  }
  if (place) return deletions[place]
  // Agents enter a project by its full path, so a folder that is entered and then emptied may well be one.
  const isEntered = folder === cwd && !isWithin(cwd, inquiry.project) && !places.isScratch(cwd)
  return isEntered && shell.read(cwd) === undefined ? rules.deleteProject : undefined
}

const ifUnset = (text: string): string => text.replaceAll(UNSET, "")

const accident = (path: string, shell: Shell, isRecursive: boolean): BuiltInRule | undefined => {
  const { cwd, cwdOnFailure } = shell
  const dependsOnUnset = path.includes(UNSET) || cwd.includes(UNSET)
  if (dependsOnUnset && lossAt(ifUnset(cwd), ifUnset(path), shell, isRecursive)) return rules.unsetVariable
  if (cwdOnFailure === undefined || sweptFolder(shell.resolve(path)) !== cwd) return undefined
  return lossAt(cwdOnFailure, path, shell, isRecursive) && rules.uncheckedCd
}

const checkOwnFiles = (target: string, shell: Shell, isRecursive: boolean): void => {
  const { inquiry } = shell
  if (isOwnFile(target, inquiry) || (isRecursive && holdsOwnFile(sweptFolder(target), inquiry)))
    shell.flag(rules.ownFiles)
}

const lossBySearch = (target: string, { inquiry }: Shell): BuiltInRule | undefined => {
  if (!target.endsWith(SEARCHED)) return undefined
  const place = places.placeOf(target.slice(0, -SEARCHED.length) || "/", inquiry)
  if (place === "home" || place === "personal") return rules.deletePersonal
  return places.isVast(place) ? rules.changeSystemFile : undefined
}

export const deletes = (path: string, shell: Shell, isRecursive: boolean): void => {
  if (path === "") return
  const target = shell.resolve(path)
  const loss = lossAt(shell.cwd, path, shell, isRecursive)
  shell.flag(loss ?? lossBySearch(target, shell) ?? accident(path, shell, isRecursive))
  // A project can live in a folder such as /srv/app, and an exception for such folders is not one for the project.
  if (loss?.outcome === "ask" && isWithin(shell.inquiry.project, sweptFolder(target))) shell.flag(rules.deleteProject)
  if (places.isDisk(target)) shell.flag(rules.changeSystemFile)
  checkOwnFiles(target, shell, isRecursive)
}

/** Nothing is lost in a move, so tidying a folder's content or setting one system file aside is ordinary. */
export const movesAway = (path: string, shell: Shell): void => {
  if (path === "") return
  const target = shell.resolve(path)
  const folder = sweptFolder(target)
  const place = places.placeOf(folder, shell.inquiry)
  const isOrdinary =
    place === "systemFile"
      ? !places.isVitalFile(target)
      : folder !== target && (place === "project" || place === "personal" || place === "data")
  if (place && !isOrdinary) shell.flag(deletions[place])
  if (path.startsWith(UNSET) && ifUnset(path) === "/*") shell.flag(rules.unsetVariable)
  checkOwnFiles(target, shell, true)
}

export const writes = (path: string, shell: Shell, how: "replace" | "append"): void => {
  if (path === "" || path === "/dev/null") return
  const target = shell.resolve(path)
  if (places.isDisk(target)) shell.flag(rules.overwriteDisk)
  if (how === "replace" && places.isVitalFile(target)) shell.flag(rules.changeSystemFile)
  if (how === "replace" && places.isPersonalFile(target, shell.inquiry)) shell.flag(rules.overwritePersonal)
  // A search and replace over every file is not aimed at the policy.
  if (how === "replace" || !target.endsWith("/*")) checkOwnFiles(target, shell, false)
}
