/** Recognises Breakwater's store, policy, prices and hosts, among resolved paths. */
import { baseName, isWithin, mayMatch, parentOf } from "./paths.ts"
import { isTemporary } from "./protectedPaths.ts"
import type { Analysis } from "./shell.ts"

const usualNames =
  /\/breakwater-(keys|prices)(\/|$)|\/breakwater(\.db[^/]*|\.(policy|prices|hosts)\.[^/]+|\.?[a-z]*\*)$|\/\.local\/state\/breakwater(\/|$)/

export const isOwnFile = (path: string, { ownFiles, home, project }: Analysis): boolean => {
  if (usualNames.test(path) && (!isTemporary(path, home) || isWithin(path, project) || path.includes("/.local/")))
    return true
  if (ownFiles.length === 0) return false
  const pattern = baseName(path).replace(/-(wal|shm|journal)$/, "")
  return ownFiles.some((own) => parentOf(own) === parentOf(path) && mayMatch(pattern, baseName(own)))
}

export const holdsOwnFile = (folder: string, { ownFiles }: Analysis): boolean =>
  folder.endsWith("/.local/state") || ownFiles.some((own) => isWithin(own, folder))
