import * as Schema from "effect/Schema"
import { quote, showMessage } from "../util/text.ts"

/** The store has no agent or shared account of that name. */
export class UnknownAgent extends Schema.TaggedError<UnknownAgent>()("UnknownAgent", { agent: Schema.String }) {
  override get message(): string {
    return `There is no agent named ${quote(this.agent)}.`
  }
}

showMessage(UnknownAgent)
