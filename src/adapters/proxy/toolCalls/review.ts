/** What the reviews of a whole reply and of a streamed one share. */
import * as Effect from "effect/Effect"
import type { Stop } from "../../../domain/errors.ts"
import { isPolicyStop } from "../../../domain/firewall/block.ts"
import type { JsonObject } from "../../../domain/wire/json.ts"
import { type OnNewId, type ToolCallFormat, unparsed } from "../../../domain/wire/toolCalls/toolCallFormat.ts"
import { delegateCall } from "../../../programs/plans/delegatedCall.ts"
import type { Session } from "../../../programs/state/Session.ts"
import { ProxyError } from "../ProxyError.ts"
import type { Reply } from "../reply.ts"
import type { Retry } from "./recovery.ts"

export type Reviewed<A> = Effect.Effect<A, Stop | ProxyError, Session>

/** Makes one guarded model call: the client's own, or a retry of it. */
export type Call = (retry?: Retry) => Reviewed<Reply>

export interface Review {
  readonly format: ToolCallFormat
  /** The client's request. Most replies do not need it parsed. */
  readonly request: () => JsonObject
  readonly call: Call
  readonly onNewId: OnNewId
}

export const isOk = ({ status }: Pick<Reply, "status">): boolean => status < 300

/** The provider will never take the retry. After any other failure, the client does best to ask again. */
export const isInvalid = ({ status }: Reply): boolean => status === 400 || status === 413 || status === 422

/** Calls that cannot be read are put to the policy as one such call, so that shadow mode or an exception lets them pass. */
export const refuseUnreadable = (why: string): Reviewed<unknown> =>
  Effect.catchIf(delegateCall({ tool: "unknown", args: unparsed("") }), isPolicyStop, () => {
    const message = `${why} To let such calls through unjudged, give the policy an exception to call.unreadable for the tool "unknown".`
    return Effect.fail(new ProxyError({ status: 400, message }))
  })
