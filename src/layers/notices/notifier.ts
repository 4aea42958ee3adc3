/** Delivers alerts and kills to the callbacks and the webhook. Neither can fail or hold up a step. */
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Schedule from "effect/Schedule"
import * as Semaphore from "effect/Semaphore"
import type { Notice, Posted } from "../../domain/fleet/notices.ts"
import { inRealTime } from "../realTime.ts"
import type { Settings } from "../settings.ts"
import { isWebhookSecret, SECRET_FORM, signatureHeaders } from "./webhookSecret.ts"

export interface Notifier {
  readonly call: (notice: Notice) => void
  readonly post: (notice: Posted) => void
  readonly warn: (message: string) => void
}

const POST_TIMEOUT = "5 seconds"
const POST_RETRIES = 3
const POSTS_AT_ONCE = 8
const CLOSE_TIMEOUT = "2 seconds"

/** Chat services show `text`, and would take `<!channel>` in a name for a command. */
const bodyOf = (notice: Posted): string =>
  JSON.stringify({
    ...notice,
    text: notice.message.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")
  })

// A webhook's URL is a secret, and an error's text may hold it, so that text is never logged.
const send = Effect.fnUntraced(
  function* ({ url, fetch }: NonNullable<Settings["webhook"]>, secret: string | undefined, id: string, body: string) {
    if (secret !== undefined && !isWebhookSecret(secret))
      return yield* Effect.fail({ why: `was not posted, since its secret is not ${SECRET_FORM}`, lasting: true })
    const headers = { "content-type": "application/json", ...signatureHeaders(secret, id, body) }
    const request = { method: "POST", headers, body }
    const { ok, status } = yield* Effect.tryPromise({
      try: async (signal) => {
        const response = await fetch(url, { ...request, redirect: "manual", signal })
        await response.body?.cancel()
        return response
      },
      catch: () => ({ why: "could not be reached", lasting: false })
    })
    if (!ok) return yield* Effect.fail({ why: `answered ${status}`, lasting: status < 500 && status !== 429 })
  },
  Effect.timeoutOrElse({
    duration: POST_TIMEOUT,
    orElse: () => Effect.fail({ why: "gave no answer", lasting: false })
  }),
  Effect.retry({ times: POST_RETRIES, until: ({ lasting }) => lasting, schedule: Schedule.exponential("250 millis") })
)

export const makeNotifier = Effect.fnUntraced(function* (
  { onAlert, onKill, webhook, webhookSecret }: Settings,
  storedSecret: Effect.Effect<string | undefined, unknown> = Effect.undefined
) {
  let knownSecret = webhookSecret
  // An alert matters most when the store is in trouble, so it is then sent unsigned rather than lost.
  const secret = Effect.suspend(() => (knownSecret ? Effect.succeed(knownSecret) : storedSecret)).pipe(
    Effect.map((found) => (knownSecret = found)),
    Effect.orElseSucceed(() => undefined)
  )
  const deliveries = yield* FiberSet.make()
  const fork = yield* FiberSet.runtime(deliveries)()
  const posting = Semaphore.makeUnsafe(POSTS_AT_ONCE)
  yield* Effect.addFinalizer(() => inRealTime(Effect.timeoutOption(FiberSet.awaitEmpty(deliveries), CLOSE_TIMEOUT)))

  const missed = (notice: Posted, why: string) => Effect.logWarning(`Breakwater: ${why}. ${notice.message}`)

  return {
    warn: (message) => void fork(Effect.logWarning(`Breakwater: ${message}`)),
    call: (notice) => {
      if (!(notice.type === "alert" ? onAlert : onKill)) return
      const called = Promise.resolve().then(() => (notice.type === "alert" ? onAlert?.(notice) : onKill?.(notice)))
      const name = notice.type === "alert" ? "onAlert" : "onKill"
      fork(
        Effect.catch(
          Effect.tryPromise(() => called),
          () => missed(notice, `The ${name} callback threw`)
        )
      )
    },
    post: (notice) => {
      if (!webhook) return
      const id = `msg_${crypto.randomUUID()}`
      const posted = Effect.flatMap(secret, (secret) =>
        posting.withPermit(send(webhook, secret, id, bodyOf(notice)))
      ).pipe(
        Effect.catch(({ why }) => missed(notice, `The webhook ${why}`)),
        Effect.onInterrupt(() => missed(notice, "The webhook had not answered when the program closed"))
      )
      fork(inRealTime(posted))
    }
  } satisfies Notifier
})
