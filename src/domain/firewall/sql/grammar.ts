/** Tells SQL from English that starts with the same words. */

import { distinct, type Forms, harmless, shouted, terse, wrapper } from "./forms.ts"
import { outlineOf, outlineTokens } from "./outline.ts"
import { readingsOf } from "./readings.ts"

type Grammar = ReadonlyMap<string, ReadonlyArray<RegExp>>

/** A pattern is compiled when first used. Kept apart by first word, few are, and a short-lived process starts fast. */
const grammarOf = (forms: Forms): Grammar => {
  const grammar = new Map<string, Array<RegExp>>()
  for (const [verbs, patterns] of Object.entries(forms))
    for (const verb of verbs.split(" "))
      grammar.set(verb, [...(grammar.get(verb) ?? []), ...patterns.map((rest) => new RegExp(`^${verb} ${rest}`))])
  return grammar
}

const wrappers = new RegExp(`^${wrapper}{1,3}`)
const plain = [grammarOf(distinct)]
const punctuated = [...plain, grammarOf(terse)]
const writes = { plain, punctuated, capitals: [...punctuated, grammarOf(shouted)] }
const others = [grammarOf(harmless)]

/** The more a text looks like SQL in other ways, the more forms count. */
export type Look = keyof typeof writes

const fits = (grammars: ReadonlyArray<Grammar>, outline: string): boolean => {
  const verb = outline.slice(0, outline.indexOf(" "))
  return grammars.some((grammar) => grammar.get(verb)?.some((form) => form.test(outline)))
}

const opensWith = (grammars: ReadonlyArray<Grammar>, text: string): boolean => {
  for (const reading of readingsOf(text, outlineTokens)) {
    const outline = outlineOf(reading)
    if (fits(grammars, outline) || fits(grammars, outline.replace(wrappers, ""))) return true
  }
  return false
}

export const opensWithWrite = (text: string, look: Look): boolean => opensWith(writes[look], text)

export const opensWithHarmlessStatement = (text: string): boolean => opensWith(others, text)
