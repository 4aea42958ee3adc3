import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import { isStop, type StepOverran, type Stop } from "../domain/errors.ts"
import { stopNamedIn } from "./stopResponse.ts"

/** Where SDKs and frameworks keep the error that they wrap. */
const errorKeys = ["cause", "error", "lastError", "errors", "reason"]

/** Where they keep a stop's response, or its text. The request is never searched, since it may quote an earlier stop. */
const responseKeys = ["message", "description", "http", "response", "statusText", "body", "responseBody", "data"]

const wrappingKeys = [...errorKeys, ...responseKeys]

const MAX_ERRORS_SEARCHED = 10_000

/** The guard's stop inside any caught error, however it was wrapped, or `undefined` if the guard is not the cause. */
export const stopOf = (error: unknown): Stop | undefined => {
  const found = new Set([error])
  for (const candidate of found) {
    const stop = Predicate.isString(candidate) ? stopNamedIn(candidate) : candidate
    if (isStop(stop)) return stop
    if (!Predicate.isObject(candidate) || found.size > MAX_ERRORS_SEARCHED) continue
    for (const inner of wrappingKeys.flatMap((key) => candidate[key])) found.add(inner)
  }
  return undefined
}

/** What a step that overran returned. The error keeps it hidden, so that logging the error leaks nothing. */
export const paidValueOf = (stop: StepOverran): unknown => Redacted.value(stop.value)
