/** The HTTP status of each error, and conversions between errors and response bodies. */
import * as Data from "effect/Data"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { NotPending } from "../domain/approvals/request.ts"
import { UnknownAgent } from "../domain/fleet/errors.ts"
import { AuditFailed } from "../domain/log/errors.ts"
import { Reason } from "../domain/reasons.ts"
import type { ErrorBody, AccountUpdates } from "./messages.ts"

export const statuses = {
  InvalidOptions: 400,
  Unauthorized: 401,
  BudgetExceeded: 402,
  QuotaExceeded: 402,
  Forbidden: 403,
  NotFound: 404,
  UnknownAgent: 404,
  AuditFailed: 409,
  BudgetContended: 409,
  Conflict: 409,
  NotPending: 409,
  Outdated: 409,
  TooLarge: 413,
  Killed: 423,
  RateLimited: 429,
  Failed: 500,
  GuardUnavailable: 503
} as const

/** An error from the gateway itself, or a stop's reason together with the updated accounts. */
export class Refused extends Data.TaggedError("Refused")<typeof ErrorBody.Type & AccountUpdates> {}

export const refused = (error: keyof typeof statuses, message: string): Refused => new Refused({ error, message })

export const errorBodyOf = (error: { readonly _tag: string; readonly message: string }): typeof ErrorBody.Type => {
  const { _tag, ...details } = error
  return { error: _tag, message: error.message, details }
}

const Typed = Schema.Union([...Reason.members, UnknownAgent, NotPending, AuditFailed])

export type TypedError = typeof Typed.Type

const decode = Schema.decodeUnknownOption(Typed)

export const errorFrom = ({ error, message, details }: typeof ErrorBody.Type): TypedError | undefined =>
  Option.getOrUndefined(decode({ message, ...(details as object), _tag: error }))
