/** What stands between the child and its providers: the proxy, and the other end of its hook. */
import type { IncomingMessage, ServerResponse } from "node:http"
import * as Effect from "effect/Effect"
import { makeProxy } from "../../adapters/proxy/proxy.ts"
import type { ProxyRequest } from "../../adapters/proxy/request.ts"
import { LeftToHook } from "../../adapters/proxy/toolCalls/recovery.ts"
import type { BudgetExceeded, Reason } from "../../domain/reasons.ts"
import type { ReplyCall } from "../../domain/wire/toolCalls/toolCallFormat.ts"
import { Session } from "../../programs/state/Session.ts"
import type { Accounts } from "../../services/Accounts.ts"
import { makeHooks } from "./hooks.ts"
import type { Planned } from "./launch.ts"
import { makePause } from "./pause.ts"
import type { Routes } from "./routes.ts"
import type { Run } from "./state.ts"
import { AT_LIST_PRICES, formatDuration } from "./wording.ts"

export const HOOK_PATH = "/hook"

const isSubscription = (request: ProxyRequest): boolean =>
  request.header("chatgpt-account-id") !== undefined || /\boauth-/.test(request.header("anthropic-beta") ?? "")

/** Codex does not call its hook for what the model types into a program that is already running. */
const codexHookSees = ({ tool, args }: ReplyCall): boolean =>
  tool !== "write_stdin" && !(tool === "exec" && JSON.stringify(args).includes("write_stdin"))

export const makeGuard = Effect.fnUntraced(function* (run: Run, { hook, isAttended }: Planned, routes: Routes) {
  const { options, notices, totals, wording } = run
  const current = yield* Session

  const onStop = (reason: Reason) => (totals.addStop(reason), wording.explain(reason))
  const showPause = (reason: BudgetExceeded) =>
    notices.show(`${wording.cap(reason)} It waits ${formatDuration(options.pauseMillis)} for ${wording.raise(reason)}.`)
  const pauseAtCap = makePause(options.pauseMillis, showPause)
  const hooks = hook && (yield* makeHooks({ codingAgent: hook, isAttended, notices, onStop }))

  const proxy = yield* makeProxy<Accounts>({
    upstreams: routes.upstreams,
    sessionOf: (request) => {
      if (!wording.isSubscription && isSubscription(request)) {
        wording.isSubscription = true
        notices.tell(AT_LIST_PRICES)
      }
      return Effect.succeed(current)
    },
    explain: ({ reason }) => `Breakwater: ${onStop(reason)}`,
    hasHook: (request) => hook !== "codex" && hooks?.covers(request) === true,
    review: (request, call) => {
      const reply = pauseAtCap(call)
      return hook === "codex" && hooks?.covers(request)
        ? Effect.provideService(reply, LeftToHook, codexHookSees)
        : reply
    }
  })

  return (incoming: IncomingMessage, response: ServerResponse, path: string): void =>
    hooks && path === HOOK_PATH
      ? hooks.handle(incoming, response)
      : proxy(incoming, response, routes.pathFor(path, incoming.headers))
})
