/** The interface of a handler, which models one program for the shell analyser. */
import type { Shell } from "../shell.ts"

export interface Call {
  readonly name: string
  readonly args: ReadonlyArray<string>
  readonly stdin: string
  readonly shell: Shell
}

export interface Program {
  /** Flags the rules that a call breaks, and returns the call's output if anything is known about it. */
  (call: Call): string | undefined | void
  /** The program runs its arguments as a command, so a `--help` among them may belong to that command. */
  readonly runsArguments?: true
}

/** Handlers by program name. A key can list several names, separated by spaces. */
export type Programs = Readonly<Record<string, Program>>

export const runningArguments = (programs: Programs): Programs =>
  Object.fromEntries(
    Object.entries(programs).map(([names, program]) => [
      names,
      Object.assign((call: Call) => program(call), { runsArguments: true as const })
    ])
  )
