/** Tells SQL from English that starts with the same words. */

import { distinct, harmless, shouted, terse, wrapper } from "./forms.ts"
import { oneOf, outlineOf, outlineTokens } from "./outline.ts"
import { readingsOf } from "./readings.ts"

const opening = (...forms: Array<string>): RegExp => new RegExp(`^${wrapper}{0,2}${oneOf(...forms)}`, "u")
const grammars = {
  plain: opening(distinct),
  punctuated: opening(distinct, terse),
  capitals: opening(distinct, terse, shouted)
}
const harmlessGrammar = opening(harmless)

/** The more a text looks like SQL in other ways, the more forms count. */
export type Look = keyof typeof grammars

const opensWith = (grammar: RegExp, text: string): boolean => {
  for (const reading of readingsOf(text, outlineTokens)) if (grammar.test(outlineOf(reading))) return true
  return false
}

export const opensWithWrite = (text: string, look: Look): boolean => opensWith(grammars[look], text)

export const opensWithHarmlessStatement = (text: string): boolean => opensWith(harmlessGrammar, text)
