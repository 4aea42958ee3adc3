import type * as Effect from "effect/Effect"
import type { JsonText } from "../../../domain/wire/json.ts"
import type { Session } from "../../state/Session.ts"
import type { HttpReply } from "./reply.ts"

/** One HTTP request, as an adapter hands it to the guard. */
export interface Exchange<E, R, Reply extends HttpReply = HttpReply> {
  /** The name of its step, for events and receipts. */
  readonly name?: string | undefined
  readonly method: string
  /** The host is known by this, so a proxy gives the address of its upstream. */
  readonly url: URL
  /** `name` is in lower case. */
  readonly header: (name: string) => string | undefined
  /** It is asked for only where the guard must read it, and a form counts as empty. */
  readonly body: Effect.Effect<JsonText, E>
  /** The value of `body`, if the adapter has already parsed it. The guard may change it. */
  readonly parsed?: (() => unknown) | undefined
  /** How far the guard may read a stream ahead of the caller. */
  readonly readAheadBytes?: number | undefined
  /** Sends free traffic, just as it came. */
  readonly pass: Effect.Effect<Reply, E, R>
  /** Sends the request once inside its step, with `body` in place of its own if given. An interruption aborts it. */
  readonly send: (body?: JsonText) => Effect.Effect<Reply, E, R | Session>
  /** Posts another body to a free endpoint of the same provider, with this request's credentials. */
  readonly post: (url: URL, body: string) => Effect.Effect<Reply, E, R>
  /** The adapter's error for a connection that was lost while the reply was being read. */
  readonly lost: (cause: unknown) => E
  /** Other calls are likely to start beside it, so it must leave them room even if it is alone for now. */
  readonly expectsOthers?: boolean | undefined
  /** The receipt of the blocked tool call that this request asks the model to revise. */
  readonly retryOf?: string | undefined
  /** The caller's way of giving up, at any point until the reply has been read. */
  readonly signal?: AbortSignal | undefined
}
