/** Splits a text so that its right-to-left parts can be drawn rightly, without moving anything around them. */

const LETTER = String.raw`[\u0590-\u08FF\uFB1D-\uFDFF\uFE70-\uFEFC\u{10800}-\u{10FFF}\u{1E800}-\u{1EFFF}]\p{M}*`

const word = new RegExp(`((?:${LETTER})+)`, "u")
const phrase = new RegExp(`((?:${LETTER})+(?:[ \\d,.:!?-]{1,40}(?:${LETTER})+)*)`, "u")
const quoted = /("[^"]*"|'[^']*')/
const sentenceStart = new RegExp(String.raw`^(?:${LETTER}|\p{Lu}\p{Ll}*[ ,:])`, "u")

export interface Run {
  readonly text: string
  readonly isRightToLeft: boolean
}

const runsBy = (pattern: RegExp, text: string): Array<Run> =>
  text.split(pattern).map((part, index) => ({ text: part, isRightToLeft: index % 2 === 1 }))

/** In a command, each unquoted word is a run of its own, so that `mv` shows its two files in their real order. */
export const runsOf = (text: string): Array<Run> => {
  const isProse = sentenceStart.test(text) && !/[;|&<>`]|\$\(/.test(text)
  if (isProse) return runsBy(phrase, text)
  return text.split(quoted).flatMap((part, index) => runsBy(index % 2 === 1 ? phrase : word, part))
}
