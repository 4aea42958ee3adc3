import type { Script } from "./script.ts"
import { words } from "./token.ts"

const joiners = words("|| +")
const assignments = words("= := += DEFAULT")
const assigners = words("SET SELECT DECLARE LET ,")
const runners = words(`
  SP_EXECUTESQL SP_MSFOREACHTABLE SP_MSFOREACHDB DBLINK DBLINK_EXEC EXEC_DDL_STATEMENT OPENQUERY
`)
const formatSlot = /%(?:\d+\$)?[sIL]/g
const maxAssembledCharacters = 100_000
const maxDeclarationTokens = 4

/** Finds the SQL that a script builds from strings and then runs. A part that is not known becomes a made-up name. */
export class DynamicSql {
  readonly #script: Script
  readonly #run: (sql: string) => void
  readonly #variables = new Map<string, string>()
  /** No expression is put together twice, which keeps time linear. */
  #readUpTo = 0

  constructor(script: Script, run: (sql: string) => void) {
    this.#script = script
    this.#run = run
  }

  visit(at: number): void {
    if (at < this.#readUpTo) return
    const script = this.#script
    const { kind, syntax, value } = script.token(at)
    if (kind === "parameter" && assigners.has(script.syntax(at - 1))) this.#assign(at)
    else if (syntax === ":=") this.#assignBefore(at)
    else if (syntax === "EXEC" || syntax === "EXECUTE") this.#runAt(script.is(at + 1, "IMMEDIATE") ? at + 2 : at + 1)
    else if (syntax === "DO") this.#runAt(script.is(at + 1, "LANGUAGE") ? at + 3 : at + 1)
    else if (syntax === "PREPARE" && script.is(at + 2, "FROM")) this.#runAt(at + 3)
    else if (runners.has(kind === "name" ? value.toUpperCase() : syntax)) this.#runArguments(at + 1)
  }

  #assign(variable: number): void {
    const script = this.#script
    let at = variable + 1
    for (let seen = 0; !assignments.has(script.syntax(at)); at = script.next(at))
      if (++seen > maxDeclarationTokens || script.is(at, ",") || script.endsStatement(at)) return
    const name = script.token(variable).value.toUpperCase()
    const before = script.is(at, "+=") ? (this.#variables.get(name) ?? "") : ""
    this.#variables.set(name, before + this.#expression(at + 1))
  }

  /** `name := …`, or a declaration with a type between the two. */
  #assignBefore(sign: number): void {
    const script = this.#script
    const text = this.#expression(sign + 1)
    const last = script.is(sign - 1, ")") ? sign - 4 : sign - 1
    for (const at of [last, last - 1])
      if (script.isName(at)) this.#variables.set(script.token(at).value.toUpperCase(), text)
  }

  #runAt(at: number): void {
    const { kind, value } = this.#script.token(at)
    const isProcedure = kind === "word" && !this.#script.is(at + 1, "(") && !this.#variables.has(value.toUpperCase())
    if (!isProcedure && !runners.has(value.toUpperCase())) this.#run(this.#expression(at))
  }

  #runArguments(first: number): void {
    const script = this.#script
    let at = script.is(first, "(") ? first + 1 : first
    do {
      this.#run(this.#expression(script.is(at + 1, "=") ? at + 2 : at))
      at = this.#readUpTo + 1
    } while (script.is(at - 1, ","))
  }

  #expression(from: number, depth = 0): string {
    const script = this.#script
    let text = ""
    let at = from
    for (;;) {
      const part = this.#operand(at, depth)
      if (script.token(at).kind === "string" || text.length + part.length <= maxAssembledCharacters) text += part
      at = script.is(at, "(") ? script.next(at) : script.afterName(at)
      if (script.is(at, "(") && script.isName(at - 1)) at = script.next(at)
      if (joiners.has(script.syntax(at))) at++
      else if (script.token(at).kind !== "string") break
    }
    this.#readUpTo = at
    return text
  }

  #operand(at: number, depth: number): string {
    const script = this.#script
    const { kind, syntax, value } = script.token(at)
    // MySQL's strings can be in double quotes.
    if (kind === "string" || kind === "number" || (kind === "name" && value.includes(" "))) return value
    if (depth < 8) {
      if (syntax === "(") return this.#expression(at + 1, depth + 1)
      if (syntax === "CONCAT" && script.is(at + 1, "(")) return this.#arguments(at + 1, depth).join("")
      if (syntax === "FORMAT" && script.is(at + 1, "(")) {
        const [template = "", ...values] = this.#arguments(at + 1, depth)
        let used = 0
        return template.replace(formatSlot, () => values[used++] ?? `unknown_${used}`)
      }
    }
    return this.#variables.get(value.toUpperCase()) ?? `unknown_${at}`
  }

  #arguments(bracket: number, depth: number): Array<string> {
    const values = [this.#expression(bracket + 1, depth + 1)]
    let length = 0
    while (this.#script.is(this.#readUpTo, ",") && length < maxAssembledCharacters) {
      const value = this.#expression(this.#readUpTo + 1, depth + 1)
      length += value.length
      values.push(value)
    }
    return values
  }
}
