/** Tests a name against glob patterns, in which `*` matches anything. Letter case is ignored. */
export type NameMatcher = (name: string) => boolean

/** Matches each literal part at its first occurrence, so there is no backtracking. */
const matches = (parts: ReadonlyArray<string>, name: string): boolean => {
  const [first, last] = [parts[0]!, parts.at(-1)!]
  if (parts.length === 1) return name === first
  let from = first.length
  for (const part of parts.slice(1, -1)) {
    const at = name.indexOf(part, from)
    if (at < 0) return false
    from = at + part.length
  }
  return from <= name.length - last.length && name.startsWith(first) && name.endsWith(last)
}

export const globMatcher = (patterns: string | ReadonlyArray<string> = "*"): NameMatcher => {
  const split = [patterns].flat().map((pattern) => pattern.toLowerCase().split("*"))
  return (name) => split.some((parts) => matches(parts, name.trim().toLowerCase()))
}
