/** The built-in rules that one call breaks, gathered from the analyser for each kind of argument. */
import { posix } from "node:path"
import { judgeCode, judgeDatastore, judgePowerShell, judgeShell, judgeShellInText } from "../shell/judge.ts"
import { isScratch, isTemporary } from "../shell/places.ts"
import { notShell } from "../shell/rules.ts"
import type { Setting } from "../shell/shell.ts"
import { isSqlStatement, judgeSql, judgeSqlInText } from "../sql/judge.ts"
import type { BuiltInRule } from "./builtIn.ts"

/** A value that only its look marks as a command is one line. */
const LONGEST_GUESS = 1000

export type Command = string | ReadonlyArray<string>

export class Findings {
  readonly rules: Set<BuiltInRule>
  private readonly where: Setting

  constructor(where: Setting, rules = new Set<BuiltInRule>()) {
    this.where = where
    this.rules = rules
  }

  /** The same findings, for what runs in another folder. That is taken for the project, unless it is for scratch. */
  inFolder(folder: string): Findings {
    const { cwd, home } = this.where
    const path = home ? folder.replace(/^~(?=\/|$)/, home) : folder
    if (isTemporary(path) || isScratch(`/${posix.basename(path)}`))
      return new Findings({ ...this.where, start: path }, this.rules)
    return path.startsWith("/") || cwd
      ? new Findings({ ...this.where, start: undefined, cwd: posix.resolve(cwd ?? "/", path) }, this.rules)
      : this
  }

  shell(command: Command): void {
    this.add(judgeShell(command, this.where))
  }

  powerShell(source: string): void {
    this.add(judgePowerShell(source, this.where))
  }

  /** It may as well be English, which no shell could parse. */
  perhapsShell(command: Command): void {
    this.add(judgeShell(command, this.where).filter((rule) => !notShell.includes(rule)))
  }

  sql(text: string): void {
    this.add(judgeSql(text))
  }

  perhapsSql(text: string): void {
    if (isSqlStatement(text)) this.sql(text)
  }

  datastore(text: string): void {
    this.add(judgeDatastore(text))
  }

  code(text: string): void {
    this.add(judgeCode(text, this.where))
  }

  stackedSql(text: string): void {
    this.add(judgeSqlInText(text))
  }

  text(text: string): void {
    this.stackedSql(text)
    this.add(judgeShellInText(text, this.where))
  }

  /** Nothing but the value says what it is, so only a command that is never wanted counts. */
  anything(text: string): void {
    if (isSqlStatement(text)) return this.sql(text)
    this.text(text)
    if (text.length > LONGEST_GUESS || /[\n`]/.test(text)) return
    this.add(judgeShell(text, this.where).filter(({ outcome }) => outcome === "deny"))
  }

  private add(rules: ReadonlyArray<BuiltInRule>): void {
    for (const rule of rules) this.rules.add(rule)
  }
}
