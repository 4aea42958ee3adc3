/** Delivers what has already happened, such as a cost. Each request is safe to repeat, and is kept until it is answered. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { visible } from "../../domain/util/text.ts"
import type { InputOf, RouteName } from "../../protocol/routes.ts"
import { StoreError } from "../../services/Store.ts"
import { makeRepeater } from "../repeater.ts"
import type { Connection, Reply } from "./connection.ts"

const RETRY_MILLIS = 250
const AT_ONCE = 64

type Request = Effect.Effect<unknown, StoreError>

export class RetryQueue {
  private readonly connection: Connection
  /** The requests whose first try failed. */
  private readonly failed = new Set<Request>()
  private readonly retries = makeRepeater(
    this.resend((request) => this.connection.once(request)),
    { everyMillis: RETRY_MILLIS, isNeeded: () => this.failed.size > 0 }
  )
  /** Sends the requests that have failed, now. It fails if the gateway is still out of reach. */
  readonly flush = this.resend((request) => this.connection.retry(request))
  readonly close = this.retries.close

  constructor(connection: Connection) {
    this.connection = connection
  }

  get backlog(): number {
    return this.failed.size
  }

  /** Fails if the first try does, since the caller has a step's value to return. `onReply` gets the reply whenever it comes. */
  deliver<Name extends RouteName>(
    name: Name,
    input: InputOf<Name>,
    onReply: (reply: Reply<Name>) => void = () => {}
  ): Effect.Effect<Reply<Name>, GuardUnavailable> {
    const { connection } = this
    const attempt = Effect.flatMap(connection.send(name, input), (reply): Effect.Effect<Reply<Name>, StoreError> => {
      // The cost is still unwritten, so the request is kept, and closing warns of it.
      if (Result.isFailure(reply) && reply.failure.error === "Unauthorized")
        return Effect.fail(new StoreError({ problem: `refused: ${reply.failure.message}`, transient: false }))
      onReply(reply)
      // A hold that is not found was ended by an earlier try, long ago.
      if (Result.isSuccess(reply) || reply.failure.error === "NotFound") return Effect.succeed(reply)
      const warning = `Breakwater: The gateway refused a report, so it is not recorded. ${visible(reply.failure.message)}`
      return Effect.as(Effect.logWarning(warning), reply)
    })
    const keep = Effect.sync(() => {
      this.failed.add(attempt)
      this.retries.start()
    })
    return connection.track(Effect.tapError(connection.once(attempt), () => keep))
  }

  /** The first request goes alone, to find out whether the gateway is back. */
  private resend(send: (request: Request) => Effect.Effect<unknown, GuardUnavailable>) {
    const one = (request: Request) =>
      this.failed.has(request) ? Effect.map(send(request), () => this.failed.delete(request)) : Effect.void
    return Effect.suspend((): Effect.Effect<void, GuardUnavailable> => {
      const [first, ...rest] = this.failed
      return first
        ? Effect.andThen(one(first), Effect.forEach(rest, one, { concurrency: AT_ONCE, discard: true }))
        : Effect.void
    })
  }
}
