import { type Failure, usage } from "../../exit.ts"
import type { CodingAgent } from "../../hook/messages.ts"
import type { Routes } from "../routes.ts"

export type Variables = Readonly<Record<string, string | undefined>>

/** What the user asked to run, and what the run offers it. */
export interface Start {
  readonly args: ReadonlyArray<string>
  readonly env: Variables
  readonly cwd: string
  readonly routes: Routes
  readonly hookUrl: string
  /** The longest that a call can wait for a person. */
  readonly waitMillis: number
  /** A call whose cost has no bound would be refused. */
  readonly needsBounds: boolean
  /** Writes a file that only this user can read and that is removed when the run ends, and gives its path. */
  readonly writeFile: (name: string, text: string) => string
}

/** How to start it so that it goes through the proxy. */
export interface Launch {
  readonly args: ReadonlyArray<string>
  /** Added to the child's variables. */
  readonly env: Variables
  /** The kind of hook that it was given. */
  readonly hook?: CodingAgent
  /** It is a coding agent that would take over a terminal and read prompts from it. */
  readonly isInteractive?: boolean
  /** What the user should know before it starts. */
  readonly notes?: ReadonlyArray<string>
}

/** It throws if the client is set up to go around the proxy. */
export type Client = (start: Start) => Launch

export const goesAround = (cause: string, remedy: string): Failure =>
  usage(`${cause}, so its calls would go around the proxy and no limit would hold. ${remedy}`)
