import type { BuiltInRule } from "../builtIn.ts"
import * as files from "./rules/files.ts"
import * as git from "./rules/git.ts"
import * as hosted from "./rules/hosted.ts"
import * as machine from "./rules/machine.ts"
import * as unanalysable from "./rules/unanalysable.ts"

export * from "./rules/files.ts"
export * from "./rules/git.ts"
export * from "./rules/machine.ts"
export * from "./rules/hosted.ts"
export * from "./rules/unanalysable.ts"

export const shellRules: ReadonlyArray<BuiltInRule> = [files, machine, unanalysable, git, hosted].flatMap((family) =>
  Object.values<BuiltInRule>(family)
)

/** These rules mean only that a text is not valid shell, which is true of most English. */
export const notShell: ReadonlyArray<BuiltInRule> = [unanalysable.computedCommand, unanalysable.syntaxError]
