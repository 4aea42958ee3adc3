export interface Token {
  /**
   * A `name` is quoted or follows a dot, so it is never a keyword. A `batch` is `GO` or the like. A `flaw` marks
   * where the text makes no sense in the dialect that read it.
   */
  readonly kind: "word" | "name" | "string" | "number" | "parameter" | "symbol" | "batch" | "error"
  /** What syntax sees: a word in capitals, a symbol, `;` for a batch's end, and otherwise nothing. */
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

export const words = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/))
