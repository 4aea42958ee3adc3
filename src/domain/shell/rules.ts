import type { BuiltInRule } from "../policy/builtIn.ts"
import * as files from "./rules/files.ts"
import * as git from "./rules/git.ts"
import * as hosted from "./rules/hosted.ts"
import * as machine from "./rules/machine.ts"
import * as unread from "./rules/unread.ts"

export * from "./rules/files.ts"
export * from "./rules/git.ts"
export * from "./rules/machine.ts"
export * from "./rules/hosted.ts"
export * from "./rules/unread.ts"

export const shellRules: ReadonlyArray<BuiltInRule> = [files, machine, unread, git, hosted].flatMap((family) =>
  Object.values<BuiltInRule>(family)
)

/** The rules that say that a command could not be read, rather than what it does. */
export const unanalysable: ReadonlyArray<BuiltInRule> = [unread.computedCommand, unread.syntaxError, unread.tooComplex]
