/** Git's ignore rules, read without git. */
import { existsSync } from "node:fs"
import { readFile } from "node:fs/promises"
import { dirname, join, relative, resolve, sep } from "node:path"
import ignore, { type Ignore } from "ignore"

/** The ignore rules of each enclosing folder, outermost first. */
export type Rules = ReadonlyArray<{ readonly folder: string; readonly patterns: Ignore }>

export const relativePath = (folder: string, path: string): string => relative(folder, path).replaceAll(sep, "/")

/** As in git, an unreadable ignore file counts as empty. */
const textOf = (file: string) =>
  readFile(file).then(
    (bytes) => new TextDecoder().decode(bytes),
    () => ""
  )

const isRepository = (folder: string) => existsSync(join(folder, ".git"))

/** In a worktree or a submodule, `.git` is a file that says where the repository is. */
const excludeFile = async (root: string) => {
  const gitDir = resolve(root, /^gitdir: (.+)/.exec(await textOf(join(root, ".git")))?.[1] ?? ".git")
  return resolve(gitDir, (await textOf(join(gitDir, "commondir"))).trim(), "info/exclude")
}

const parse = (text: string) => ignore({ ignorecase: false, allowRelativePaths: true }).add(text)

/** Adds the rules of `folder` to those of its parents. A nested repository does not inherit any. */
export const rulesIn = async (folder: string, outer: Rules): Promise<Rules> => {
  const own = await textOf(join(folder, ".gitignore"))
  if (isRepository(folder)) return [{ folder, patterns: parse(await textOf(await excludeFile(folder))).add(own) }]
  // The scan has already entered this folder, so an outer rule that matches the folder must not hide its contents.
  const kept = outer.map((rules) => {
    const path = relativePath(rules.folder, folder)
    if (!rules.patterns.ignores(`${path}/`)) return rules
    return { ...rules, patterns: parse("").add([rules.patterns, `!/${path.replace(/[\\*?[\]]/g, "\\$&")}/`]) }
  })
  return own ? [...kept, { folder, patterns: parse(own) }] : kept
}

/** The rules of the folders above `folder`, up to its repository's root. Outside a repository there are none. */
export const rulesAround = async (folder: string): Promise<Rules> => {
  const parents = []
  for (let current = folder; !isRepository(current); current = dirname(current)) {
    if (dirname(current) === current) return []
    parents.unshift(dirname(current))
  }
  let rules: Rules = []
  for (const parent of parents) rules = await rulesIn(parent, rules)
  return rules
}

/** The innermost file with a rule for the path decides. */
export const isIgnored = (rules: Rules, path: string, isFolder: boolean): boolean =>
  rules
    .map(({ folder, patterns }) => patterns.test(relativePath(folder, path) + (isFolder ? "/" : "")))
    .findLast(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false
