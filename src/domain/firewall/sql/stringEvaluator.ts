import { wordSet } from "../../util/wordSet.ts"
import type { Script } from "./script.ts"

const joiners = wordSet("|| +")
const aggregates = wordSet("STRING_AGG GROUP_CONCAT LISTAGG")
const formatSlot = /%(?:\d+\$)?[sIL]/g
const MAX_DEPTH = 16

/** The value of a string expression, and the index of the token after it. */
interface Evaluated {
  readonly text: string
  readonly end: number
}

/** Evaluates string expressions. An unknown operand is replaced by a generated name. */
export class StringEvaluator {
  readonly #script: Script
  readonly #addWork: (characters: number) => boolean
  readonly #variables = new Map<string, string>()

  constructor(script: Script, addWork: (characters: number) => boolean) {
    this.#script = script
    this.#addWork = addWork
  }

  lookUp(variable: number): string | undefined {
    return this.#variables.get(this.#nameOf(variable))
  }

  assign(variable: number, text: string): void {
    this.#variables.set(this.#nameOf(variable), text)
  }

  expression(from: number, depth = 0): Evaluated {
    const script = this.#script
    let text = ""
    let at = from
    while (!script.is(at, ";")) {
      text += this.#operand(at, depth)
      at = script.afterName(at)
      if (script.is(at, "(") && script.isName(at - 1)) at = script.next(at)
      if (joiners.has(script.syntax(at))) at++
      else if (script.token(at).kind !== "string") break
    }
    return { text, end: at }
  }

  /** Evaluates a comma-separated list of expressions. In T-SQL each may be named, as in `@command = '…'`. */
  list(from: number, depth = 0): Array<Evaluated> {
    const items: Array<Evaluated> = []
    for (let at = from; ; at++) {
      const item = this.expression(this.#script.is(at + 1, "=") ? at + 2 : at, depth)
      items.push(item)
      at = item.end
      if (!this.#script.is(at, ",")) return items
    }
  }

  #operand(at: number, depth: number): string {
    const script = this.#script
    const { kind, syntax, value } = script.token(at)
    // MySQL's and BigQuery's strings can be in double quotes.
    if (kind === "string" || kind === "number" || (kind === "name" && value.includes(" "))) return value
    if (depth < MAX_DEPTH && syntax === "(") return this.expression(at + 1, depth + 1).text
    const known = depth < MAX_DEPTH && script.is(at + 1, "(") ? this.#call(at, depth + 1) : this.lookUp(at)
    // Repeated concatenation can double a variable's length each time, so each use counts against the work limit.
    return known !== undefined && this.#addWork(known.length) ? known : `unknown_${at}`
  }

  #call(at: number, depth: number): string | undefined {
    const name = this.#script.syntax(at)
    if (aggregates.has(name)) return this.expression(at + 2, depth).text
    if (name !== "CONCAT" && name !== "FORMAT") return undefined
    const [first = "", ...others] = this.list(at + 2, depth).map(({ text }) => text)
    if (name === "CONCAT") return first + others.join("")
    let used = 0
    return first.replace(formatSlot, () => others[used++] ?? `unknown_${used}`)
  }

  /** Snowflake sets `a` and reads it as `$a` or `:a`. */
  #nameOf(variable: number): string {
    return this.#script.token(variable).value.replace(/^[$:]/, "").toUpperCase()
  }
}
