/**
 * The token list for both languages. Tokens are linked rather than nested, so deep nesting cannot overflow the stack.
 */

export interface Token {
  /** A member is `.name`. A string's text is its content after a `"`, so it never equals a word or a symbol. */
  readonly kind: "name" | "keyword" | "member" | "string" | "literal" | "symbol"
  readonly text: string
  readonly line: number
  /** The index of the enclosing bracket, or -1. */
  readonly parent: number
  /** The token after this one, or after the whole group if this one opens a bracket. */
  next: number
  /** The index of the comma, semicolon or closing bracket that ends this token's expression. */
  end: number
}

/** From one token up to, but not including, another. */
export interface Span {
  readonly from: number
  readonly to: number
}

const closers = new Map(Object.entries({ "(": ")", "[": "]", "{": "}" }))
const terminators = new Set([",", ";", ...closers.values()])

export const endsOperand = ({ kind, text }: Token): boolean =>
  kind === "symbol" ? /^([)\]}]|\+\+|--)$/.test(text) : kind !== "keyword"

export class Tokens {
  readonly #list: Array<Token> = []
  #open = -1

  get length(): number {
    return this.#list.length
  }

  get last(): Token {
    return this.at(this.length - 1)
  }

  /** The bracket that is open at the end of the list, or `;` if there is none. */
  get bracket(): string {
    return this.text(this.#open)
  }

  /** An index out of range gives a semicolon, so lookahead and lookbehind need no bounds check. */
  at(index: number): Token {
    return this.#list[index] ?? { kind: "symbol", text: ";", line: 0, parent: -1, next: this.length, end: index }
  }

  text(index: number): string {
    return this.#list[index]?.text ?? ";"
  }

  add(kind: Token["kind"], text: string, line: number): void {
    const index = this.length
    this.#list.push({ kind, text, line, parent: this.#open, next: index + 1, end: index })
    if (closers.has(text)) this.#open = index
    else if (closers.get(this.bracket) === text) this.#close()
  }

  finish(): this {
    while (this.#open >= 0) this.#close()
    for (let index = this.length - 1; index >= 0; index--) {
      const token = this.at(index)
      if (!terminators.has(token.text)) token.end = this.at(token.next).end
    }
    return this
  }

  /** Where each comma-separated item starts, in the bracket or after the keyword at `open`. */
  items(open: number): Array<number> {
    const starts = []
    for (let start = open + 1; ; start = this.at(start).end + 1) {
      if (!terminators.has(this.text(start))) starts.push(start)
      if (this.text(this.at(start).end) !== ",") return starts
    }
  }

  /** Finds the first token from `start` that passes, within the same bracket and statement. It tries at most 64. */
  seek(start: number, passes: (text: string, index: number) => boolean): number | undefined {
    for (let index = start, left = 64; left > 0 && !/^[;)\]}]$/.test(this.text(index)); left--) {
      if (passes(this.text(index), index)) return index
      index = this.at(index).next
    }
    return undefined
  }

  #close(): void {
    const opener = this.at(this.#open)
    opener.next = this.length
    this.#open = opener.parent
  }
}

/** A position in a source text. The patterns given to `take` must be sticky. */
export class Cursor {
  readonly #source: string
  #offset = 0
  line = 1

  constructor(source: string) {
    this.#source = source.replace(/\r\n?/g, "\n")
  }

  get done(): boolean {
    return this.#offset >= this.#source.length
  }

  take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#offset
    const match = pattern.exec(this.#source)
    const text = match?.[0] ?? ""
    this.#offset += text.length
    for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) this.line++
    return match
  }
}
