import { wordSet } from "../../util/wordSet.ts"
import { connectives, reserved, verbs } from "./keywords.ts"
import { batchEnd, type Span, type Token } from "./token.ts"
import type { Tokenization } from "./tokenizations.ts"

const MAX_NORMALIZED_TOKENS = 128
const inExpressionOnly = wordSet("CASE [ {")
const openerOf = new Map(Object.entries({ ")": "(", "]": "[", "}": "{", END: "CASE" }))

/**
 * The tokens of a SQL script. Brackets and `CASE … END` are linked to their ends, so no tree or recursion is needed.
 */
export class Script {
  readonly length: number
  /** The deepest nesting of brackets. */
  readonly depth: number = 0
  readonly #tokens: Tokenization
  readonly #closers: Array<number> = []

  constructor(tokens: Tokenization) {
    this.#tokens = tokens
    this.length = tokens.length
    const open: Array<number> = []
    for (let at = 0; at < tokens.length; at++) {
      const { kind, syntax } = this.token(at)
      this.#closers.push(at)
      if (kind !== "symbol" && syntax !== "CASE" && syntax !== "END") continue
      if (syntax === "(" || syntax === "[" || syntax === "{" || (syntax === "CASE" && !this.is(at - 1, "END")))
        this.depth = Math.max(this.depth, open.push(at))
      // A CASE that contains statements is control flow, so it is not treated as a bracket.
      if (syntax === ";" || syntax === ")") while (inExpressionOnly.has(this.syntax(open.at(-1) ?? -1))) open.pop()
      if (this.syntax(open.at(-1) ?? -1) === openerOf.get(syntax)) this.#closers[open.pop() ?? 0] = at
    }
  }

  /** An index out of range gives `batchEnd`, so lookahead and lookbehind need no bounds check. */
  token(at: number): Token {
    return at < 0 || at >= this.length ? batchEnd : (this.#tokens[at] ?? batchEnd)
  }

  syntax(at: number): string {
    return this.token(at).syntax
  }

  is(at: number, syntax: string): boolean {
    return this.token(at).syntax === syntax
  }

  /** The token after this one, or after the whole group if this one opens it. */
  next(at: number): number {
    return (this.#closers[at] ?? at) + 1
  }

  /** Skips any of the optional words, and returns the index of the next token. */
  skip(at: number, optional: ReadonlySet<string>): number {
    const limit = at + optional.size
    while (at < limit && optional.has(this.syntax(at))) at++
    return at
  }

  /** The first of these words or symbols outside brackets, or the span's end. */
  find({ from, to }: Span, wanted: ReadonlySet<string>): number {
    let at = from
    while (at < to && !wanted.has(this.syntax(at))) at = this.next(at)
    return Math.min(at, to)
  }

  /** Whether a table's name could stand here, or a placeholder for one. */
  isName(at: number): boolean {
    const { kind, syntax } = this.token(at)
    if (kind === "word") return !reserved.has(syntax)
    return kind === "name" || kind === "parameter" || syntax === "{" || syntax === "[" || syntax === "$"
  }

  /** The token after a dotted name. */
  afterName(at: number): number {
    let end = this.next(this.is(at, "$") ? at + 1 : at)
    while (this.is(end, ".")) end = this.is(end + 1, ".") ? end + 1 : this.next(end + 1)
    return end
  }

  startsStatement(at: number): boolean {
    if (!verbs.has(this.syntax(at)) || connectives.has(this.syntax(at - 1))) return false
    if (this.is(at, "IF")) return !this.is(at - 1, "*") && !this.is(at - 1, "/")
    if (this.is(at, "USE")) return !this.is(at + 1, "INDEX") && !this.is(at + 1, "KEY")
    return !this.is(at + 1, "=") && !this.is(at + 1, ",") && !this.is(at + 1, ".")
  }

  endsStatement(at: number): boolean {
    return this.is(at, ";") || this.is(at, ")") || this.startsStatement(at)
  }

  /** The rest of the statement, after the word here. */
  rest(at: number): Span {
    let to = this.next(at)
    while (!this.endsStatement(to)) to = this.next(to)
    return { from: at + 1, to }
  }

  /** Returns text that is equal for equal expressions. A long span gets unique text, which keeps the time linear. */
  normalized({ from, to }: Span): string {
    if (to - from > MAX_NORMALIZED_TOKENS) return `${from}-${to} `
    let normalized = ""
    for (let at = from; at < to; at++) {
      const { kind, syntax, value } = this.token(at)

      // Two positional placeholders are different values, so each gets its own index.
      if (kind === "parameter") normalized += value === "?" || value === "%s" ? `?${at} ` : `${value} `
      else normalized += kind === "string" ? `'${value}' ` : `${syntax || value.toUpperCase()} `
    }
    return normalized
  }
}
