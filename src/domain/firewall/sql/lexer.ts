import type { Dialect } from "./dialects.ts"
import type { Token } from "./token.ts"

/** The state of tokenizing one text in one dialect. */
export class Lexer {
  readonly text: string
  readonly tokens: Array<Token> = []
  at = 0
  /** The quirks that the lexer has checked. Any dialect that agrees on them would produce the same tokens. */
  consulted = 0
  inExecutableComment = false
  /** What ends a statement after the MySQL client's `DELIMITER` command. */
  delimiter: string | undefined
  /** The position at which each tag such as `$body$` last appears. */
  lastDollarTags: ReadonlyMap<string, number> | undefined
  readonly #dialect: Dialect

  constructor(text: string, dialect: Dialect) {
    this.text = text
    this.#dialect = dialect
  }

  get lastSyntax(): string {
    return this.tokens.at(-1)?.syntax ?? ";"
  }

  has(quirk: number): boolean {
    this.consulted |= quirk
    return (this.#dialect & quirk) !== 0
  }

  startsWith(prefix: string): boolean {
    return this.text.startsWith(prefix, this.at)
  }

  /** What a sticky pattern matches here. */
  peek(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at
    return pattern.test(this.text) ? this.text.slice(this.at, pattern.lastIndex) : undefined
  }

  add(kind: Token["kind"], value: string, end = this.at + value.length): true {
    const syntax = kind === "word" ? value.toUpperCase() : kind === "symbol" ? value : ""
    this.tokens.push({ kind, syntax, value })
    return this.moveTo(end)
  }

  moveTo(end: number): true {
    this.at = end
    return true
  }
}
