import type { Finding, Language } from "./finding.ts"
import { javascriptGuards } from "./javascriptGuards.ts"
import { javascriptNames } from "./javascriptNames.ts"
import { javascriptTokens } from "./javascriptTokens.ts"
import { optionReader } from "./options.ts"
import { pythonGuards } from "./pythonGuards.ts"
import { pythonNames } from "./pythonNames.ts"
import { pythonTokens } from "./pythonTokens.ts"
import { callSitesOf, mayHaveCallSites } from "./sites.ts"
import { codeOf } from "./values.ts"

/** Returns the findings in one file, in source order. */
export const scanSource = (source: string, language: Language): Array<Omit<Finding, "file">> => {
  if (!mayHaveCallSites(source, language)) return []
  const tokens = language === "python" ? pythonTokens(source) : javascriptTokens(source)
  const python = language === "python" ? pythonNames(tokens) : undefined
  const code = codeOf(tokens, python ?? javascriptNames(tokens))
  const option = optionReader(code)
  const sites = callSitesOf(code, option, language).toSorted((a, b) => a.start - b.start)
  if (sites.length === 0) return []
  const guarded = new Set(
    python ? pythonGuards(code, option, sites, python.functions) : javascriptGuards(code, option, sites)
  )
  return sites.map((site) => ({
    line: tokens.at(site.start).line,
    language,
    library: site.library,
    kind: site.kind,
    found: `${site.name}(...)`,
    guarded: guarded.has(site),
    fix: guarded.has(site) ? null : site.remedy.fix.replace("$", site.name)
  }))
}
