/**
 * Carries a stop through an SDK. SDKs retry a fetch that throws, some for minutes, but give up at once on a 402. Only the
 * error's message reaches the caller through all of them, so it ends in an id by which `stopOf` finds the stop.
 */
import type { Stop } from "../domain/errors.ts"
import { BoundedMap } from "../domain/util/boundedMap.ts"

/** `stopOf` finds only this many of the latest stops by their ids. */
const MAX_REMEMBERED = 20_000

const stops = new BoundedMap<string, Stop>(MAX_REMEMBERED)

export const stopResponse = (stop: Stop): Response => {
  const id = crypto.randomUUID()
  // Until it is read, a stack trace keeps its frames alive, and with them the whole request.
  void [stop.stack, stop.reason.stack]
  stops.set(id, stop)
  const message = `${stop.message} [breakwater ${id}]`
  const error = { type: "breakwater_stop", code: stop.reason._tag, message }
  // A client that cannot read the body by its provider's schema shows the status text, which can hold only ASCII.
  const statusText = `Payment Required: ${message.replace(/[^ -~]/gu, "?")}`
  // AWS's clients look for the message at the top, and the others under `error`.
  return Response.json(
    { type: "error", message, error },
    { status: 402, statusText, headers: { "x-should-retry": "false" } }
  )
}

export const stopNamedIn = (text: string): Stop | undefined =>
  stops.get(/\[breakwater ([\da-f-]{36})\]/.exec(text)?.[1] ?? "")
