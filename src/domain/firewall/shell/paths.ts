/** Path operations that work on strings alone, and never read the disk. */

const needsNormalising = /\/\/|\/\.\.?(?:\/|$)|.\/$/

export const resolve = (cwd: string, path: string): string => {
  const joined = path.startsWith("/") ? path : `${cwd}/${path}`
  if (!needsNormalising.test(joined)) return joined
  const names: Array<string> = []
  for (const name of joined.split("/")) {
    if (name === "..") names.pop()
    else if (name !== "" && name !== ".") names.push(name)
  }
  return `/${names.join("/")}`
}

export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1)

export const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/")) || "/"

export const isWithin = (path: string, folder: string): boolean =>
  folder === "/" || path === folder || (path.startsWith(folder) && path[folder.length] === "/")

/** Whether a glob matches a folder's whole content, as `*`, `.*`, `*.*`, `.[!.]*` and `!(keep)` do. */
export const matchesEverything = (name: string): boolean =>
  /^(?:[.?*]|\[[!^]\.\]|\[a-z(?:A-Z)?\]){0,6}\*$|^!\(.*\)$/.test(name)

/** Returns the folder whose whole content a path matches: `/a` for `/a/*`. Any other path is returned unchanged. */
export const emptiedFolder = (path: string): string => {
  let folder = path
  while (folder !== "/" && matchesEverything(baseName(folder))) folder = parentOf(folder)
  return folder
}

/**
 * Whether a glob may match a name. It compares only the prefix and suffix around the wildcards, so it can over-match.
 */
export const mayMatch = (pattern: string, name: string): boolean => {
  const pieces = pattern.split(/[*?[\]]/)
  if (pieces.length === 1) return pattern === name
  return name.startsWith(pieces[0] ?? "") && name.endsWith(pieces.at(-1) ?? "")
}
