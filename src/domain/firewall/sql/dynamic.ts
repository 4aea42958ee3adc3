import { wordSet } from "../../util/wordSet.ts"
import type { Script } from "./script.ts"
import { StringEvaluator } from "./stringEvaluator.ts"

const assignments = wordSet("= := += DEFAULT")
const declarers = wordSet("SET DECLARE LET")
const runsFirstArgument = wordSet("SP_EXECUTESQL EXEC_DDL_STATEMENT")
const runsAnyArgument = wordSet("SP_MSFOREACHTABLE SP_MSFOREACHDB DBLINK DBLINK_EXEC OPENQUERY")
const MAX_TYPE_TOKENS = 4

export interface Runner {
  /** Queues SQL that the script would run, so that it is judged too. */
  readonly run: (sql: string) => void
  /** Counts characters against the work limit, and returns false once the limit is exceeded. */
  readonly addWork: (characters: number) => boolean
}

/** Follows the strings that a script builds, and reports those that it runs as SQL. */
export class DynamicSql {
  readonly #script: Script
  readonly #runner: Runner
  readonly #strings: StringEvaluator
  /** The first column of the last SELECT, which INTO stores and psql's `\gexec` runs. */
  #selected: number | undefined
  /** The end of the last evaluated expression. No token is evaluated twice, which keeps the time linear. */
  #readUpTo = 0

  constructor(script: Script, runner: Runner) {
    this.#script = script
    this.#runner = runner
    this.#strings = new StringEvaluator(script, runner.addWork)
  }

  visit(at: number): void {
    const script = this.#script
    const { kind, syntax, value } = script.token(at)
    const word = kind === "name" ? value.toUpperCase() : syntax
    if (at < this.#readUpTo) return
    if (runsFirstArgument.has(word) || runsAnyArgument.has(word)) this.#runArguments(at, runsAnyArgument.has(word))
    else if (this.#isDeclared(at)) this.#assignAfter(at)
    else if (syntax === ":=") this.#assignBefore(at)
    else if (syntax === "EXEC" || syntax === "EXECUTE") this.#runAt(script.is(at + 1, "IMMEDIATE") ? at + 2 : at + 1)
    else if (syntax === "DO") this.#runAt(script.is(at + 1, "LANGUAGE") ? at + 3 : at + 1)
    else if (syntax === "PREPARE" && script.is(at + 2, "FROM")) this.#runAt(at + 3)
    else if (syntax === "SELECT" && !script.is(at - 1, "(")) this.#selected = at + 1
    else if (syntax === "INTO" && this.#selected !== undefined) this.#strings.assign(at + 1, this.#takeSelected())
    else if (syntax === "GEXEC") this.#runner.run(this.#takeSelected())
  }

  #isDeclared(at: number): boolean {
    const before = this.#script.syntax(at - 1)
    if (declarers.has(before)) return this.#script.isName(at)
    return this.#script.token(at).kind === "parameter" && (before === "SELECT" || before === ",")
  }

  #read(at: number): string {
    const { text, end } = this.#strings.expression(at)
    this.#readUpTo = Math.max(this.#readUpTo, end)
    return text
  }

  #takeSelected(): string {
    const column = this.#selected
    this.#selected = undefined
    return column === undefined ? "" : this.#read(column)
  }

  #assignAfter(variable: number): void {
    const script = this.#script
    let at = variable + 1
    for (let seen = 0; !assignments.has(script.syntax(at)); at = script.next(at))
      if (++seen > MAX_TYPE_TOKENS || script.is(at, ",") || script.endsStatement(at)) return
    const before = script.is(at, "+=") ? (this.#strings.lookUp(variable) ?? "") : ""
    this.#strings.assign(variable, before + this.#read(at + 1))
  }

  /** Handles `name := …`, where a type such as `text` or `varchar(99)` may follow the name. */
  #assignBefore(sign: number): void {
    const text = this.#read(sign + 1)
    const last = this.#script.is(sign - 1, ")") ? sign - 4 : sign - 1
    for (const at of [last, last - 1]) if (this.#script.isName(at)) this.#strings.assign(at, text)
  }

  #runAt(at: number): void {
    const script = this.#script
    const isText = script.token(at).kind === "string" || script.token(at).value.includes(" ")
    const isExpression = script.is(at, "(") || (script.is(at + 1, "(") && script.isName(at))
    if (isText || isExpression || this.#strings.lookUp(at) !== undefined) this.#runner.run(this.#read(at))
  }

  #runArguments(procedure: number, all: boolean): void {
    const items = this.#strings.list(procedure + (this.#script.is(procedure + 1, "(") ? 2 : 1))
    for (const { text } of all ? items : items.slice(0, 1)) this.#runner.run(text)
    this.#readUpTo = items.at(-1)?.end ?? procedure
  }
}
