import * as Schema from "effect/Schema"
import { inQuotes, showMessage } from "../util/text.ts"

/** The store has no agent or shared account of that name. */
export class UnknownAgent extends Schema.TaggedError<UnknownAgent>()("UnknownAgent", { agent: Schema.String }) {
  override get message(): string {
    return `There is no agent named ${inQuotes(this.agent)}.`
  }
}

showMessage(UnknownAgent)
