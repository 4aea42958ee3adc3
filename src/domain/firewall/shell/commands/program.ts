import type { Shell } from "../shell.ts"

export interface Call {
  readonly name: string
  readonly args: ReadonlyArray<string>
  readonly stdin: string
  readonly shell: Shell
}

export interface Program {
  /** Flags the rules that a call breaks, and returns its output where something is known of it. */
  (call: Call): string | undefined | void
  /** A `--help` among its arguments may belong to another command. */
  readonly runsArguments?: true
}

/** Each key lists the names of one program, with spaces between them. */
export type Programs = Readonly<Record<string, Program>>

export const runningArguments = (programs: Programs): Programs =>
  Object.fromEntries(
    Object.entries(programs).map(([names, program]) => [
      names,
      Object.assign((call: Call) => program(call), { runsArguments: true as const })
    ])
  )
