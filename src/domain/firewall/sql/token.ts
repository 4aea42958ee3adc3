export interface Token {
  /**
   * A `name` is quoted or follows a dot, so it is never a keyword. A `batch` is a batch separator such as `GO`. An
   * `error` marks text that is invalid in the dialect being tried.
   */
  readonly kind: "word" | "name" | "string" | "number" | "parameter" | "symbol" | "batch" | "error"
  /**
   * The text for matching syntax: a word in capitals, a symbol, or `;` for a batch separator. Otherwise it is empty.
   */
  readonly syntax: string
  /** As written, with quotes taken off. */
  readonly value: string
}

/** From one token up to, but not including, another. */
export interface Span {
  readonly from: number
  readonly to: number
}

export const batchEnd: Token = { kind: "batch", syntax: ";", value: ";" }
export const errorToken: Token = { kind: "error", syntax: "", value: "" }
