import { styleText } from "node:util"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { GuardUnavailable } from "../../domain/reasons.ts"
import { root, storeLabel, toJson } from "../root.ts"

const CLEAR_SCREEN = "\u001B[H\u001B[J"

const isOutage = (error: unknown): error is GuardUnavailable => error instanceof GuardUnavailable

/**
 * Polls `read` for `--watch`, and prints the result when it changes. On a terminal it redraws the screen. After the
 * first result, an outage is reported and polling continues.
 */
export const printOnChange = Effect.fnUntraced(function* <A, E, R>(
  read: Effect.Effect<A, E, R>,
  render: (value: A) => string,
  dataOf: (value: A) => unknown = (value) => value
) {
  const [{ json }, label] = [yield* root, yield* storeLabel]
  const isScreen = process.stdout.isTTY && !json
  let shown: string | undefined

  const show = (text: string, write: typeof Console.log) => {
    if (text === shown) return Effect.void
    shown = text
    if (!isScreen) return write(json ? text : `${text}\n`)
    const lines = text.split("\n")
    const fitting = lines.slice(0, Math.max(1, (process.stdout.rows || Infinity) - 3))
    const cut = lines.length > fitting.length ? `${lines.length - fitting.length} more lines. ` : ""
    return Console.log(
      `${CLEAR_SCREEN}${fitting.join("\n")}\n\n${styleText("dim", `${cut}Watching ${label}. Ctrl-C ends it.`)}`
    )
  }

  const once = read.pipe(
    Effect.flatMap((value) => show(json ? toJson(dataOf(value)) : render(value), Console.log)),
    Effect.catch((error) =>
      isOutage(error) && shown !== undefined ? show(error.detail, Console.error) : Effect.fail(error)
    )
  )
  const outputClosed = Effect.callback<void>((resume) => void process.stdout.once("error", () => resume(Effect.void)))
  yield* Effect.raceFirst(outputClosed, Effect.repeat(once, Schedule.spaced("500 millis")))
})
