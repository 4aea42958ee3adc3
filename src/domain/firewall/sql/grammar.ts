/** Tells SQL from English that starts with the same words. */

import { outlineOf, OUTLINE_TOKENS } from "./outline.ts"
import { unambiguous, type Patterns, harmless, capitalsOnly, ambiguous, wrapper } from "./statementPatterns.ts"
import { tokenizationsOf } from "./tokenizations.ts"

type Grammar = ReadonlyMap<string, ReadonlyArray<RegExp>>

/** Groups the patterns by first word. V8 compiles each on first use, so a short-lived process compiles only a few. */
const grammarOf = (patternsByVerb: Patterns): Grammar => {
  const grammar = new Map<string, Array<RegExp>>()
  for (const [verbs, patterns] of Object.entries(patternsByVerb))
    for (const verb of verbs.split(" "))
      grammar.set(verb, [...(grammar.get(verb) ?? []), ...patterns.map((rest) => new RegExp(`^${verb} ${rest}`))])
  return grammar
}

const wrappers = new RegExp(`^${wrapper}{1,3}`)
const plain = [grammarOf(unambiguous)]
const punctuated = [...plain, grammarOf(ambiguous)]
const writes = { plain, punctuated, capitals: [...punctuated, grammarOf(capitalsOnly)] }
const others = [grammarOf(harmless)]

/** How much a text's punctuation and capitals suggest SQL. The more they do, the more patterns are tried. */
export type TextStyle = keyof typeof writes

const fits = (grammars: ReadonlyArray<Grammar>, outline: string): boolean => {
  const verb = outline.slice(0, outline.indexOf(" "))
  return grammars.some((grammar) => grammar.get(verb)?.some((pattern) => pattern.test(outline)))
}

const opensWith = (grammars: ReadonlyArray<Grammar>, text: string): boolean => {
  for (const tokenization of tokenizationsOf(text, OUTLINE_TOKENS)) {
    const outline = outlineOf(tokenization)
    if (fits(grammars, outline) || fits(grammars, outline.replace(wrappers, ""))) return true
  }
  return false
}

export const opensWithWrite = (text: string, style: TextStyle): boolean => opensWith(writes[style], text)

export const opensWithHarmlessStatement = (text: string): boolean => opensWith(others, text)
