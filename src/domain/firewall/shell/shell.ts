/** `Shell` is the state of one simulated shell process. `Analysis` is the state that all of them share. */
import type { Function as FunctionNode } from "unbash"
import { type Action, ruleFor } from "../actions/action.ts"
import type { BuiltInRule, Surroundings } from "../builtIn.ts"
import { MAX_DEPTH, MAX_WORK, TooComplex } from "./limits.ts"
import { resolve } from "./paths.ts"
import { FOLDER, UNKNOWN } from "./placeholders.ts"
import { notShell, tooComplex } from "./rules.ts"

/** Lets a program's handler run other commands. It is injected to avoid an import cycle. */
export interface Interpreter {
  readonly run: (argv: ReadonlyArray<string>, shell: Shell, stdin: string) => string
  readonly runSource: (source: string, shell: Shell, stdin: string) => string
}

export interface ShellFunction {
  readonly body: FunctionNode["body"]
  readonly definedIn: Shell
  state: "uncalled" | "running" | "called"
}

export interface AnalysisOptions extends Surroundings {
  /** The folder to start in. Unlike `cwd`, it does not change which folder counts as the project. */
  readonly start?: string | undefined
  /** Called with the amount of work that each analysis took. */
  readonly onWork?: ((work: number) => void) | undefined
}

const SOME_PROJECT = `/${FOLDER}`.repeat(4)

export class Analysis {
  readonly found: Array<BuiltInRule> = []
  readonly interpreter: Interpreter
  readonly home: string
  readonly project: string
  readonly ownFiles: ReadonlyArray<string>
  /** The files that the command has written, by path. A folder that it created has empty content. */
  files: Map<string, string> | undefined
  /** The paths whose existence the command has tested. */
  tested: Set<string> | undefined
  functions: Map<string, ShellFunction> | undefined
  walkedLoops: Set<object> | undefined
  /** The text that the positions of the script being walked refer to. */
  source = ""
  loopIterations = 0
  depth = 0
  work = 0

  constructor(interpreter: Interpreter, { cwd, home, ownFiles = [] }: Surroundings) {
    this.interpreter = interpreter
    this.home = home ? resolve("/", home) : `/home/${FOLDER}`
    this.project = cwd ? resolve("/", cwd) : SOME_PROJECT
    this.ownFiles = ownFiles
  }
}

export class Shell {
  readonly analysis: Analysis
  readonly parent: Shell | undefined
  variables: Map<string, string> | undefined
  cwd: string
  /** The working directory if an earlier, unchecked `cd` failed. */
  cwdOnFailure: string | undefined
  exitsOnError: boolean
  refusesUnset: boolean
  /** Whether this shell runs in a pipeline or in the background. */
  isConcurrent: boolean
  /** Whether the source was extracted from prose or another language. If so, syntax errors are not reported. */
  isSpeculative: boolean
  /** Whether this shell runs on a machine that is thrown away afterwards. */
  isSandbox: boolean

  constructor(analysis: Analysis, parent?: Shell) {
    this.analysis = analysis
    this.parent = parent
    this.cwd = parent?.cwd ?? analysis.project
    this.cwdOnFailure = parent?.cwdOnFailure
    this.exitsOnError = parent?.exitsOnError ?? false
    this.refusesUnset = parent?.refusesUnset ?? false
    this.isConcurrent = parent?.isConcurrent ?? false
    this.isSpeculative = parent?.isSpeculative ?? false
    this.isSandbox = parent?.isSandbox ?? false
  }

  fork(): Shell {
    return new Shell(this.analysis, this)
  }

  forkSpeculative(): Shell {
    return Object.assign(this.fork(), { isSpeculative: true })
  }

  /** A child on another host or in another container, where the sandbox preset does not apply. */
  forkRemote(folder: string | undefined = this.analysis.home): Shell {
    return Object.assign(this.forkIn(folder), { isSandbox: false })
  }

  /** A child that starts in another folder, as after `env -C`. */
  forkIn(folder: string | undefined): Shell {
    const child = this.fork()
    if (folder === undefined) return child
    child.cwd = this.resolve(folder)
    child.cwdOnFailure = undefined
    return child
  }

  get(name: string): string | undefined {
    return this.variables?.get(name) ?? this.parent?.get(name)
  }

  set(name: string, value: string): void {
    this.variables ??= new Map()
    this.variables.set(name, value)
  }

  resolve(path: string): string {
    this.addWork(this.cwd.length + path.length)
    return resolve(this.cwd, path)
  }

  read(path: string): string | undefined {
    return this.analysis.files?.get(this.resolve(path))
  }

  write(path: string, content: string): void {
    this.analysis.files ??= new Map()
    this.analysis.files.set(this.resolve(path), content)
  }

  flag(rule: BuiltInRule | undefined): void {
    if (!rule || (this.isSpeculative && notShell.includes(rule)) || (this.isSandbox && rule.isLocal)) return
    if (!this.analysis.found.includes(rule)) this.analysis.found.push(rule)
  }

  judge(action: Action | undefined): void {
    this.flag(ruleFor(action))
  }

  flagAll(rules: ReadonlyArray<BuiltInRule>): void {
    for (const rule of rules) this.flag(rule)
  }

  addWork(work: number): void {
    if ((this.analysis.work += work) > MAX_WORK) throw new TooComplex()
  }

  /**
   * Runs `walk` at a deeper level. Past the depth limit it flags the command and skips `walk`, but analysis goes on.
   */
  nested(walk: () => string, levels = 1): string {
    if (this.analysis.depth >= MAX_DEPTH) {
      this.flag(tooComplex)
      return UNKNOWN
    }
    this.analysis.depth += levels
    const output = walk()
    this.analysis.depth -= levels
    return output
  }

  run(argv: ReadonlyArray<string>, stdin = ""): string {
    return this.nested(() => this.analysis.interpreter.run(argv, this, stdin))
  }

  runSource(source: string, stdin = ""): string {
    return this.analysis.interpreter.runSource(source, this, stdin)
  }
}
