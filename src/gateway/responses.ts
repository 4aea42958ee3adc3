/** Maps each error to its HTTP response. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { HttpApiSchemaError } from "effect/http-api/HttpApiError"
import * as HttpServerResponse from "effect/http/HttpServerResponse"
import * as Predicate from "effect/Predicate"
import * as SchemaIssue from "effect/SchemaIssue"
import { isStop } from "../domain/errors.ts"
import { InvalidOptions } from "../domain/options/validation.ts"
import { visible } from "../domain/util/text.ts"
import type { Problem } from "../protocol/messages.ts"
import { errorBodyOf, Refused, statuses } from "../protocol/problems.ts"

const extraHeaders: Readonly<Record<string, Record<string, string>>> = {
  Unauthorized: { "www-authenticate": "Bearer" },
  RateLimited: { "retry-after": "1" },
  TooLarge: { connection: "close" }
}

const statusOf = ({ error, details }: Problem): number =>
  Predicate.hasProperty(details, "notFound") && details.notFound
    ? statuses.NotFound
    : (statuses[error as keyof typeof statuses] ?? statuses.Conflict)

export const problemResponse = (problem: Problem) =>
  HttpServerResponse.jsonUnsafe(problem, {
    status: statusOf(problem),
    headers: extraHeaders[problem.error]
  })

const format = SchemaIssue.makeFormatterStandardSchemaV1()

const problemOf = (error: unknown): Problem | undefined => {
  if (error instanceof Refused) {
    const { error: tag, message, details, accounts, notices } = error
    return { error: tag, message, details, accounts, notices }
  }
  if (error instanceof InvalidOptions) return { error: error._tag, message: error.message }
  if (isStop(error)) return errorBodyOf(error.reason)
  if (HttpApiSchemaError.is(error)) {
    if (error.kind === "Body") return undefined
    const { path, message } = format(error.cause.issue).issues[0]!
    return {
      error: "InvalidOptions",
      message: `Invalid ${[error.kind === "Payload" ? "body" : "query", ...(path ?? [])].map(String).join(".").slice(0, 200)}: ${message.slice(0, 500)}.`
    }
  }
  return error instanceof Error && Predicate.hasProperty(error, "_tag") && String(error._tag) in statuses
    ? errorBodyOf(error as Error & { _tag: string })
    : undefined
}

/** An unexpected error is logged here, and the caller gets only a generic 500 response. */
export const respondTo = (cause: Cause.Cause<unknown>): Effect.Effect<HttpServerResponse.HttpServerResponse> => {
  if (Cause.hasInterruptsOnly(cause)) return Effect.interrupt
  const problem = problemOf(Cause.squash(cause))
  if (problem) return Effect.succeed(problemResponse(problem))
  return Effect.as(
    Effect.logError(`A request failed. ${Cause.pretty(cause).split("\n").map(visible).join("\n")}`),
    problemResponse({ error: "Failed", message: "The gateway has a fault. Its log says more." })
  )
}
