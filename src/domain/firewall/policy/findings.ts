/** The built-in rules that one call breaks, gathered from the analyser for each kind of argument. */
import { posix } from "node:path"
import { judgeCode, judgeDatastore, judgePowerShell, judgeShell, judgeShellInText } from "../shell/judge.ts"
import { MAX_WORK } from "../shell/limits.ts"
import { isScratch, isTemporary } from "../shell/places.ts"
import { notShell } from "../shell/rules.ts"
import type { Setting } from "../shell/shell.ts"
import { mayStack } from "../shell/text.ts"
import { isSqlStatement, judgeSql, judgeSqlInText } from "../sql/judge.ts"
import type { BuiltInRule } from "./builtIn.ts"
import { callTooComplex } from "./catalogue.ts"

/** A value that only its look marks as a command is one line. */
const LONGEST_GUESS = 1000

/** Each analyser bounds one value. These costs bound all the values of a call together, in the shell's unit of work. */
const WORK_OF_A_VALUE = 160
const WORK_OF_A_SQL_CHARACTER = 5

export type Command = string | ReadonlyArray<string>

interface Tally {
  readonly rules: Set<BuiltInRule>
  work: number
}

export class Findings {
  readonly tally: Tally
  private readonly where: Setting

  constructor(where: Setting, tally: Tally = { rules: new Set(), work: 0 }) {
    this.where = { ...where, onWork: (work) => void (tally.work += work) }
    this.tally = tally
  }

  /** The same findings, for what runs in another folder. That is taken for the project, unless it is for scratch. */
  inFolder(folder: string): Findings {
    const { cwd, home } = this.where
    const path = home ? folder.replace(/^~(?=\/|$)/, home) : folder
    if (isTemporary(path) || isScratch(`/${posix.basename(path)}`))
      return new Findings({ ...this.where, start: path }, this.tally)
    return path.startsWith("/") || cwd
      ? new Findings({ ...this.where, start: undefined, cwd: posix.resolve(cwd ?? "/", path) }, this.tally)
      : this
  }

  shell(command: Command): void {
    this.add(() => judgeShell(command, this.where))
  }

  powerShell(source: string): void {
    this.add(() => judgePowerShell(source, this.where))
  }

  /** It may as well be English, which no shell could parse. */
  perhapsShell(command: Command): void {
    this.add(() => judgeShell(command, this.where).filter((rule) => !notShell.includes(rule)))
  }

  sql(text: string): void {
    this.add(() => judgeSql(text), text)
  }

  perhapsSql(text: string): void {
    if (this.affords() && isSqlStatement(text)) this.sql(text)
  }

  datastore(text: string): void {
    this.add(() => judgeDatastore(text))
  }

  code(text: string): void {
    this.add(() => judgeCode(text, this.where))
  }

  stackedSql(text: string): void {
    this.add(() => judgeSqlInText(text))
  }

  text(text: string): void {
    if (mayStack.test(text)) this.add(() => [...judgeSqlInText(text), ...judgeShellInText(text, this.where)])
  }

  /** Nothing but the value says what it is, so only a command that is never wanted counts. */
  anything(text: string): void {
    if (!this.affords()) return
    if (isSqlStatement(text)) return this.sql(text)
    this.text(text)
    if (text.length > LONGEST_GUESS || /[\n`]/.test(text)) return
    this.add(() => judgeShell(text, this.where).filter(({ outcome }) => outcome === "deny"))
  }

  /** Whether one more value can be read. If not, the call is too complex. */
  affords(work = WORK_OF_A_VALUE): boolean {
    const isSpent = this.tally.work > MAX_WORK
    if (isSpent) this.tooComplex()
    this.tally.work += work
    return !isSpent
  }

  tooComplex(): void {
    this.tally.rules.add(callTooComplex)
  }

  private add(judge: () => ReadonlyArray<BuiltInRule>, sql = ""): void {
    if (!this.affords(WORK_OF_A_VALUE + WORK_OF_A_SQL_CHARACTER * sql.length)) return
    for (const rule of judge()) this.tally.rules.add(rule)
  }
}
