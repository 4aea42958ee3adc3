/** Runs the child with this process's terminal and signals. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { constants } from "node:os"
import * as Effect from "effect/Effect"
import { inQuotes } from "../../domain/util/text.ts"
import { Failure } from "../exit.ts"
import type { Variables } from "./clients/client.ts"
import { endTree, isInForeground } from "./processTree.ts"

const passedOn = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR2"] as const

/** A terminal sends these to the child itself, and a second Ctrl-C would make an agent quit. */
const fromKeyboard: ReadonlyArray<NodeJS.Signals> = ["SIGINT", "SIGQUIT"]

/** From now on the signal does not end this process, so a late Ctrl-C cannot cut off the books or the report. */
const takeSignal = (signal: NodeJS.Signals, handle: () => void): void => {
  const before = process.listeners(signal)
  process.on(signal, handle)
  for (const listener of before) process.off(signal, listener)
}

const cannotStart = (program: string, { code }: NodeJS.ErrnoException): Failure =>
  code === "ENOENT"
    ? new Failure({ exit: "notFound", message: `There is no program named ${inQuotes(program)}.` })
    : new Failure({ exit: "cannotRun", message: `${inQuotes(program)} cannot be run (${code}).` })

export const startChild = Effect.fnUntraced(function* (
  [program, ...args]: ReadonlyArray<string>,
  env: Variables,
  runName: string
) {
  const failed = (error: unknown) => cannotStart(program!, error as NodeJS.ErrnoException)
  const child = yield* Effect.try({
    try: () => spawn(program!, args, { env: { ...env, BREAKWATER_RUN: runName }, stdio: "inherit" }),
    catch: failed
  })
  // As in a shell, a child that a signal ended has 128 plus the signal's number.
  const exited = new Promise<number>((resolve) =>
    child.on("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal!]))
  )
  const spawned = once(child, "spawn")
  for (const signal of passedOn)
    takeSignal(signal, () => (fromKeyboard.includes(signal) && isInForeground()) || child.kill(signal))
  yield* Effect.tryPromise({ try: () => spawned, catch: failed })
  return {
    exitCode: Effect.promise(() => exited),
    end: Effect.promise(() => endTree(child.pid!, `BREAKWATER_RUN=${runName}`))
  }
})
