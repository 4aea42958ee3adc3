import * as Schema from "effect/Schema"
import { showMessage } from "../util/text.ts"

/** Verification failed, or the log cannot answer a request. The message gives the cause. */
export class AuditFailed extends Schema.TaggedError<AuditFailed>()("AuditFailed", {
  message: Schema.String,
  /** The log has no such receipt, or has pruned it. */
  notFound: Schema.optional(Schema.Boolean)
}) {}

showMessage(AuditFailed)

export const notFound = (message: string): AuditFailed => new AuditFailed({ message, notFound: true })

export const failed = (message: string): AuditFailed => new AuditFailed({ message })
