import * as Schema from "effect/Schema"
import { showMessage } from "../util/text.ts"

/** Evidence that does not verify, or something that the log cannot give. The message names what is wrong. */
export class AuditFailed extends Schema.TaggedError<AuditFailed>()("AuditFailed", { message: Schema.String }) {}

showMessage(AuditFailed)

export const failed = (message: string): AuditFailed => new AuditFailed({ message })
