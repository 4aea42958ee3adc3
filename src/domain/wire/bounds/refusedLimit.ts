/** A host refuses an output limit above its model's maximum, and its error usually says what that is. */

/** Nearly every model takes this. */
const MODEST_TOKENS = 8192

/** A smaller number in an error is a status or a count of something else. */
const MIN_STATED_TOKENS = 1024

/** Only the start of an error is read, since the rest may quote the request. */
const MAX_ERROR_LENGTH = 2000

/** The error is about the prompt and the answer together. Groq names the `context_window` only to say that it is not. */
const COVERS_PROMPT = /context(?!_window)|per minute|afford|total|(input|prompt)s?.{1,3}tokens/i
const STATED_WHOLE = /(?:length (?:is|of)|limit|afford|<=|must not exceed|max_total_tokens)\D{0,3}(\d{4,})/i

export interface AcceptedLimit {
  readonly tokens: number
  /** The host gave it as the model's maximum, so an answer that ends there would have ended there anyway. */
  readonly isMaximum: boolean
  readonly dependsOnPrompt: boolean
}

/** Some hosts count a request's limit against the account's credit (402) or its tokens a minute (413). */
export const mayRefuseRequest = (status: number): boolean => [400, 402, 413, 422].includes(status)

/** The host does not take the field that held the limit, as with Azure's older versions and `max_completion_tokens`. */
export const refusesLimitField = (error: string): boolean => {
  const text = error.slice(0, MAX_ERROR_LENGTH)
  return (
    /max_(completion_)?tokens/.test(text) &&
    /un(recognized|supported|known) \w* ?(argument|parameter|field)|extra.(input|forbidden|param)/i.test(text)
  )
}

/** The limit to try after an error, if a lower one may help. One that may be billed must clearly be about the limit. */
export const limitAfterRefusal = (error: string, tokens: number, mayBeBilled: boolean): AcceptedLimit | undefined => {
  const text = error.slice(0, MAX_ERROR_LENGTH).replace(/(?<=\d),(?=\d{3}\b)/g, "")
  const isAboutLimit = /max\w*[ _-]?tokens|context (length|window)|tokens per minute|model limit/i.test(text)
  const numbers = isAboutLimit ? (text.match(/(?<![\w.-])\d+(?![\w-])/g) ?? []).map(Number) : []
  const lower = numbers.filter((number) => number >= MIN_STATED_TOKENS && number < tokens)

  // Half of such a figure is left for the prompt.
  if (isAboutLimit && COVERS_PROMPT.test(text)) {
    const whole = Math.min(tokens, Number(STATED_WHOLE.exec(text)?.[1] ?? tokens))
    return { tokens: Math.ceil(whole / 2), isMaximum: false, dependsOnPrompt: true }
  }
  if (lower.length > 0) return { tokens: Math.max(...lower), isMaximum: true, dependsOnPrompt: false }
  if (tokens <= MODEST_TOKENS || (mayBeBilled && !isAboutLimit)) return undefined
  return { tokens: Math.max(MODEST_TOKENS, Math.floor(tokens / 4)), isMaximum: false, dependsOnPrompt: false }
}
