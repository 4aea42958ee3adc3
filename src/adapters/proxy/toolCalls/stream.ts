/** Judges the tool calls of a streamed reply, while its text flows on. */
import * as Effect from "effect/Effect"
import { Holdback, MAX_HELD_MIB } from "../../../domain/wire/toolCalls/holdback.ts"
import { Splice } from "../../../domain/wire/toolCalls/splice.ts"
import type { Session } from "../../../programs/state/Session.ts"
import { ProxyError } from "../ProxyError.ts"
import type { Reply } from "../reply.ts"
import { makeRecovery } from "./recovery.ts"
import { isInvalid, isOk, refuseUnreadable, type Review, type Reviewed } from "./review.ts"

const UNREADABLE = `The reply's tool calls cannot be judged, because they were cut short, are not JSON or take more than ${MAX_HELD_MIB} MiB.`

const failedRetry = ({ status }: Reply) =>
  new ProxyError({
    status: isOk({ status }) ? 502 : status,
    message: `A tool call was stopped, and the provider answered the retry with status ${status} and no event stream.`
  })

/** The body that the client reads. Leaving it ends whatever it waits for: the provider, a person or a retry. */
export const reviewStream = Effect.fnUntraced(function* (
  { format, request, call, onNewId }: Review,
  first: AsyncIterable<Uint8Array>
): Effect.fn.Return<AsyncIterable<Uint8Array>, never, Session> {
  const context = yield* Effect.context<Session>()
  const leaving = new AbortController()
  let source = first[Symbol.asyncIterator]()

  const run = <A>(effect: Reviewed<A>): Promise<A> => {
    const { signal } = leaving
    return Effect.runPromiseWith(context)(signal.aborted ? Effect.interrupt : effect, { signal })
  }

  async function* attempts(): AsyncGenerator<Uint8Array> {
    const judge = makeRecovery(format, request)
    // Until there is a retry, the client gets the provider's very bytes.
    let splice: Splice | undefined
    const spliced = (events: Uint8Array) => splice?.push(events) ?? events

    for (;;) {
      const holdback = new Holdback(format, request)
      for await (const chunk of { [Symbol.asyncIterator]: () => source }) {
        const passing = spliced(holdback.push(chunk))
        if (passing.length > 0) yield passing
        if (!holdback.isUnreadable) continue
        await run(refuseUnreadable(UNREADABLE))
        yield spliced(holdback.letThrough())
      }

      const { calls } = holdback
      const refused = calls.length > 0 && (await run(judge(calls, () => holdback.read())))
      if (!refused) {
        if (holdback.isHolding) yield spliced(holdback.release())
        return
      }

      if (splice) splice.restart()
      else splice = new Splice(format, holdback.passed, onNewId)
      const next = refused.retry && (await run(call(refused.retry)))
      if (!next || isInvalid(next)) return yield splice.endWith(holdback.read(), refused.note)
      if (!isStream(next)) throw failedRetry(next)
      source = next.body[Symbol.asyncIterator]()
      if (leaving.signal.aborted) return void (await source.return?.())
    }
  }

  const chunks = attempts()
  const leave = async () => {
    leaving.abort()
    await source.return?.()
    return { done: true, value: undefined } as const
  }
  return { [Symbol.asyncIterator]: () => ({ next: () => chunks.next(), return: leave }) }
})

/** Some servers give a stream no content type. */
export const isStream = (reply: Reply): reply is Reply & { readonly body: AsyncIterable<Uint8Array> } =>
  isOk(reply) && !(reply.body instanceof Uint8Array) && !/json/i.test(String(reply.headers["content-type"]))
