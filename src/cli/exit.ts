/** Exit codes and error output. Errors go to standard error, so that standard output holds only the result. */
import * as Cause from "effect/Cause"
import * as CliError from "effect/cli/CliError"
import * as CliOutput from "effect/cli/CliOutput"
import * as Console from "effect/Console"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { InvalidPolicy } from "../domain/firewall/policy/errors.ts"
import { AuditFailed } from "../domain/log/errors.ts"
import { InvalidOptions } from "../domain/options/validation.ts"
import { GuardUnavailable } from "../domain/reasons.ts"
import { visible } from "../domain/util/text.ts"

const exitCodes = { fault: 1, usage: 2, unknown: 3, store: 4, check: 5, download: 6, cannotRun: 126, notFound: 127 }

export class Failure extends Data.TaggedError("Failure")<{
  readonly exit: keyof typeof exitCodes
  readonly message: string
}> {}

export const usage = (message: string): Failure => new Failure({ exit: "usage", message })

export const presenter: CliOutput.Presenter = {
  present: (event) => {
    if (event._tag !== "InvalidInvocation") return CliOutput.defaultPresenter.present(event)
    const problems = event.errors.flatMap(({ message }) => message.split("\n").map(visible))
    return Console.error([...problems, `See \`${event.commandPath.join(" ")} --help\`.`].join("\n"))
  }
}

const failureOf = (cause: Cause.Cause<unknown>): Failure | undefined => {
  const error = Cause.squash(cause)
  if (error instanceof Failure) return error
  if (error instanceof InvalidOptions || error instanceof InvalidPolicy) return usage(error.message)
  if (error instanceof AuditFailed) return new Failure({ exit: "check", message: error.message })
  if (error instanceof GuardUnavailable) return new Failure({ exit: "store", message: error.detail })
  // The presenter has already printed the problem or the help.
  if (error instanceof CliError.ShowHelp) return error.errors.length > 0 ? usage("") : undefined
  return new Failure({ exit: "fault", message: Cause.pretty(cause) })
}

/** Sets the exit code and lets the process end by itself, because `process.exit` could truncate long output. */
export const exitWith = (cause: Cause.Cause<unknown>): Effect.Effect<void> =>
  Effect.suspend(() => {
    const failure = failureOf(cause)
    if (failure) process.exitCode = exitCodes[failure.exit]
    return failure?.message ? Console.error(failure.message) : Effect.void
  })
