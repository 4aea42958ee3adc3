/** Finds the handler for a program by its name. */
import { builtins } from "./builtins.ts"
import { databases } from "./databases.ts"
import { files } from "./files.ts"
import { find } from "./find.ts"
import { git } from "./git.ts"
import { interpreters } from "./interpreters.ts"
import { machine } from "./machine.ts"
import { network } from "./network.ts"
import { outputs } from "./outputs.ts"
import { type Program, runningArguments } from "./program.ts"
import { remotes } from "./remotes.ts"
import { secretOutputs } from "./secretOutputs.ts"
import { shells } from "./shells.ts"
import { subcommands } from "./subcommands.ts"
import { windows } from "./windows.ts"
import { wrappers } from "./wrappers.ts"
import { xargsAndParallel } from "./xargs.ts"

const tables = [
  // A later entry for the same program overrides an entry in this table.
  subcommands,
  { git, ...builtins, ...databases, ...files, ...machine, ...network, ...outputs, ...secretOutputs, ...windows },
  runningArguments({ "find gfind": find, ...interpreters, ...remotes, ...xargsAndParallel, ...shells, ...wrappers })
]

const programs = new Map(
  tables
    .flatMap((table) => Object.entries(table))
    .flatMap(([names, program]) => names.split(" ").map((name): [string, Program] => [name, program]))
)

/** Also finds `python3.12`, `mkfs.ext4`, `prisma@latest` and `RM.exe`. */
export const programNamed = (name: string): Program | undefined =>
  programs.get(name) ??
  programs.get(
    name.toLowerCase().replace(/(?<=^python|^pypy)[\d.]+$|(?<=^mkfs|^newfs)[._].*|@.*|\.(exe|cmd|com)$/s, "")
  )
