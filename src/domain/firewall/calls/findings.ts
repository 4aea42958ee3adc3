/** Runs the shell and SQL analysers on a call's arguments, and collects the built-in rules that the call breaks. */
import { posix } from "node:path"
import type { BuiltInRule } from "../builtIn.ts"
import { callTooComplex } from "../catalogue.ts"
import { mayStack } from "../shell/freeText.ts"
import {
  judgeCode,
  judgeDatastore,
  judgePowerShell,
  judgeSentFiles,
  judgeShell,
  judgeShellInText
} from "../shell/judge.ts"
import { MAX_WORK } from "../shell/limits.ts"
import { hasScratchName, isTemporary } from "../shell/protectedPaths.ts"
import { notShell } from "../shell/rules.ts"
import type { AnalysisOptions } from "../shell/shell.ts"
import { isSqlStatement, judgeSql, judgeSqlInText } from "../sql/judge.ts"

/** A value of unknown kind is tried as a shell command only if it is one line of at most this length. */
const MAX_GUESSED_COMMAND_LENGTH = 1000

/** Each analyser limits its work on one value. These costs, in the unit of `MAX_WORK`, limit a whole call. */
const WORK_PER_VALUE = 160
const WORK_PER_SQL_CHARACTER = 5

/** Alone, each of these makes a shell print its variables. In any other tool, it is the name of an operation. */
const commonVerbs = new Set(["set", "export", "declare"])

export type Command = string | ReadonlyArray<string>

interface Totals {
  readonly rules: Set<BuiltInRule>
  work: number
}

export class Findings {
  readonly totals: Totals
  private readonly where: AnalysisOptions

  constructor(where: AnalysisOptions, totals: Totals = { rules: new Set(), work: 0 }) {
    this.where = { ...where, onWork: (work) => void (totals.work += work) }
    this.totals = totals
  }

  /** Returns a view for commands that run in another folder. That folder counts as the project unless it is scratch. */
  inFolder(folder: string): Findings {
    const { cwd, home } = this.where
    const path = home ? folder.replace(/^~(?=\/|$)/, home) : folder
    if (isTemporary(path, home ?? "/") || hasScratchName(`/${posix.basename(path)}`))
      return new Findings({ ...this.where, start: path }, this.totals)
    return path.startsWith("/") || cwd
      ? new Findings({ ...this.where, start: undefined, cwd: posix.resolve(cwd ?? "/", path) }, this.totals)
      : this
  }

  shell(command: Command): void {
    this.add(() => judgeShell(command, this.where))
  }

  powerShell(source: string): void {
    this.add(() => judgePowerShell(source, this.where))
  }

  /** Checks a value that may be English rather than shell, so syntax errors and computed commands are ignored. */
  perhapsShell(command: Command): void {
    if (typeof command === "string" && commonVerbs.has(command.trim())) return
    this.add(() => judgeShell(command, this.where).filter((rule) => !notShell.includes(rule)))
  }

  sql(text: string): void {
    this.add(() => judgeSql(text), text)
  }

  perhapsSql(text: string): void {
    if (this.tryAddWork() && isSqlStatement(text)) this.sql(text)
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

  /** Checks a value of unknown kind. As a shell command it is only a guess, so only `deny` rules count. */
  anything(text: string): void {
    if (!this.tryAddWork()) return
    if (isSqlStatement(text)) return this.sql(text)
    this.text(text)
    if (text.length > MAX_GUESSED_COMMAND_LENGTH || /[\n`]/.test(text)) return
    this.add(() => judgeShell(text, this.where).filter(({ outcome }) => outcome === "deny"))
  }

  /** Checks the paths of files that a tool sends elsewhere. */
  sent(paths: ReadonlyArray<string>): void {
    this.add(() => judgeSentFiles(paths, this.where))
  }

  flag(rule: BuiltInRule | undefined): void {
    if (rule) this.totals.rules.add(rule)
  }

  /** Counts work against the call's limit. If the limit has already been passed, it flags the call and returns false. */
  tryAddWork(work = WORK_PER_VALUE): boolean {
    const isOverLimit = this.totals.work > MAX_WORK
    if (isOverLimit) this.tooComplex()
    this.totals.work += work
    return !isOverLimit
  }

  tooComplex(): void {
    this.flag(callTooComplex)
  }

  private add(judge: () => ReadonlyArray<BuiltInRule>, sql = ""): void {
    if (!this.tryAddWork(WORK_PER_VALUE + WORK_PER_SQL_CHARACTER * sql.length)) return
    for (const rule of judge()) this.totals.rules.add(rule)
  }
}
