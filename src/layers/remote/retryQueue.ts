/** Delivers what has already happened, such as a cost. Each request is safe to repeat, and is kept until it is answered. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { visible } from "../../domain/util/text.ts"
import type { InputOf, RouteName } from "../../protocol/routes.ts"
import { StoreError } from "../../services/Store.ts"
import type { Connection, Reply } from "./connection.ts"

const RETRY_MILLIS = 250
const AT_ONCE = 64

type Request = Effect.Effect<unknown, StoreError>

export class RetryQueue {
  private readonly connection: Connection
  /** Those whose first try failed. */
  private readonly kept = new Set<Request>()
  private timer: NodeJS.Timeout | undefined

  constructor(connection: Connection) {
    this.connection = connection
  }

  get backlog(): number {
    return this.kept.size
  }

  /** Fails at the first setback, since the caller has a step's value to deliver. `onReply` hears the answer whenever it comes. */
  deliver<Name extends RouteName>(
    name: Name,
    input: InputOf<Name>,
    onReply: (reply: Reply<Name>) => void = () => {}
  ): Effect.Effect<Reply<Name>, GuardUnavailable> {
    const { connection } = this
    const attempt = Effect.flatMap(connection.send(name, input), (reply): Effect.Effect<Reply<Name>, StoreError> => {
      // The cost is still unwritten, and closing must say so.
      if (Result.isFailure(reply) && reply.failure.error === "Unauthorized")
        return Effect.fail(new StoreError({ problem: `refused: ${reply.failure.message}`, transient: false }))
      onReply(reply)
      // A hold that is not found was ended by an earlier try, long ago.
      if (Result.isSuccess(reply) || reply.failure.error === "NotFound") return Effect.succeed(reply)
      const warning = `Breakwater: The gateway refused a report, so its copy lack it. ${visible(reply.failure.message)}`
      return Effect.as(Effect.logWarning(warning), reply)
    })
    return Effect.tapError(connection.once(attempt), () => Effect.sync(() => this.keep(attempt)))
  }

  /** Fails if anything is left. */
  get flush(): Effect.Effect<void, GuardUnavailable> {
    return this.retry((request) => this.connection.run(request))
  }

  close(): void {
    this.kept.clear()
    clearTimeout(this.timer)
  }

  /** The first goes alone, to find out whether the gateway is back. */
  private retry(
    send: (request: Request) => Effect.Effect<unknown, GuardUnavailable>
  ): Effect.Effect<void, GuardUnavailable> {
    const one = (request: Request) =>
      this.kept.has(request) ? Effect.map(send(request), () => this.kept.delete(request)) : Effect.void
    return Effect.suspend(() => {
      const [first, ...rest] = this.kept
      return first
        ? Effect.andThen(one(first), Effect.forEach(rest, one, { concurrency: AT_ONCE, discard: true }))
        : Effect.void
    })
  }

  /** The timer does not keep the process alive. */
  private keep(request?: Request): void {
    if (request) this.kept.add(request)
    if (this.timer || this.kept.size === 0) return
    this.timer = setTimeout(() => {
      Effect.runFork(this.retry((request) => this.connection.once(request))).addObserver(() => {
        this.timer = undefined
        this.keep()
      })
    }, RETRY_MILLIS).unref()
  }
}
