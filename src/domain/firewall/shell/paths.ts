/** Arithmetic on paths, with no look at any disk. */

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

/** Such as `*`, `.*`, `*.*`, `.[!.]*` and `!(keep)`. */
export const matchesEverything = (name: string): boolean =>
  /^(?:[.?*]|\[[!^]\.\]|\[a-z(?:A-Z)?\]){0,6}\*$|^!\(.*\)$/.test(name)

/** The folder that a resolved path empties, as `/a` for `/a/*`. Any other path is left as it is. */
export const emptiedFolder = (path: string): string => {
  let folder = path
  while (folder !== "/" && matchesEverything(baseName(folder))) folder = parentOf(folder)
  return folder
}

/** Only what comes before the first wildcard and after the last is compared, which errs toward a match. */
export const mayMatch = (pattern: string, name: string): boolean => {
  const pieces = pattern.split(/[*?[\]]/)
  if (pieces.length === 1) return pattern === name
  return name.startsWith(pieces[0] ?? "") && name.endsWith(pieces.at(-1) ?? "")
}
