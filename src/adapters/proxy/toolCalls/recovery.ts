/** Challenge, revise and retry, for a client that can be told nothing but a model's reply. */
import { isDeepStrictEqual } from "node:util"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Stop } from "../../../domain/errors.ts"
import { Block, isPolicyStop } from "../../../domain/firewall/block.ts"
import { outcomes } from "../../../domain/firewall/policy/decision.ts"
import type { Positions } from "../../../domain/firewall/policy/history.ts"
import { inQuotes } from "../../../domain/util/text.ts"
import type { JsonObject } from "../../../domain/wire/json.ts"
import type { ReplyCall, ToolCallFormat } from "../../../domain/wire/toolCalls/toolCallFormat.ts"
import { decideIn } from "../../../programs/decide.ts"
import { delegateCall } from "../../../programs/plans/delegatedCall.ts"
import { Session } from "../../../programs/state/Session.ts"

const MAX_RETRIES = 3

const NOT_RUN =
  "This call was not run, only because another call of the same turn was stopped. Make it again if you still need it."

/** A model call in place of the client's own, and the receipt of any block that led to it. */
export interface Retry {
  readonly body: string
  readonly retryOf?: string
}

/** A reply that the client must not get. `note` is what it is told instead, unless a retry gives a better reply. */
export interface Refused {
  readonly note: string
  readonly retry: Retry | undefined
}

/** The calls that a hook in the client will judge, where it sees only some. */
export const LeftToHook = Context.Reference<(call: ReplyCall) => boolean>("breakwater/LeftToHook", {
  defaultValue: () => () => false
})

interface Blocked {
  readonly call: ReplyCall
  readonly block: Block
}

/**
 * The calls that the policy would stop come first. So nobody is asked about a call, and no receipt allows one, that a
 * denial would take back anyway. This only orders them: each is still judged as a step.
 */
const strictestFirst = Effect.fnUntraced(function* (calls: ReadonlyArray<ReplyCall>) {
  if (calls.length < 2) return calls.map((call) => ({ call, outcome: "allow" as const }))
  const { session } = yield* Session
  const expected = yield* Effect.forEach(calls, (call) =>
    Effect.match(decideIn(session, call), {
      onSuccess: ({ outcome }) => ({ call, outcome }),
      onFailure: () => ({ call, outcome: "deny" as const })
    })
  )
  return expected.toSorted((a, b) => outcomes.indexOf(b.outcome) - outcomes.indexOf(a.outcome))
})

/**
 * Gives the judge of the replies to one request of a client. It gives nothing for a reply whose calls may all run, and waits
 * while a person is asked. A turn is handed on whole or not at all, since the model needs a result for each of its calls.
 */
export const makeRecovery = (format: ToolCallFormat, firstRequest: () => JsonObject) => {
  let request: JsonObject | undefined
  let retries = 0
  let lastBlocked: ReadonlyArray<Blocked> = []
  /** Calls that a person approved in a turn that was then taken back. Each may be made once more. */
  const approvedEarlier: Array<ReplyCall> = []

  const blocksIn = Effect.fnUntraced(function* (calls: ReadonlyArray<ReplyCall>) {
    const blocked: Array<Blocked> = []
    const approved: Array<ReplyCall> = []
    const allowed: Array<Positions | undefined> = []
    for (const { call, outcome } of yield* strictestFirst(calls)) {
      if (blocked.length > 0 && outcome !== "deny") break
      const earlier = approvedEarlier.findIndex((each) => isDeepStrictEqual(each, call))
      if (earlier >= 0) {
        approved.push(...approvedEarlier.splice(earlier, 1))
        continue
      }
      const retried = lastBlocked.find((each) => each.call.tool === call.tool) ?? lastBlocked[0]
      yield* delegateCall({ ...call, retryOf: retried?.block.receiptId }, { waitsForApproval: true }).pipe(
        Effect.map(({ outcome, remembered }) => (outcome === "ask" ? approved.push(call) : allowed.push(remembered))),
        Effect.catchIf(isPolicyStop, (stop) => Effect.succeed(blocked.push({ call, block: new Block(stop) })))
      )
    }
    approvedEarlier.push(...approved)
    // The calls of a turn that is taken back never run, so the policy must not remember them.
    const { history } = (yield* Session).session
    if (blocked.length > 0) yield* Effect.forEach(allowed, (positions) => history.forget(positions))
    return blocked
  })

  return Effect.fnUntraced(function* (
    calls: ReadonlyArray<ReplyCall>,
    reply: () => JsonObject
  ): Effect.fn.Return<Refused | undefined, Stop, Session> {
    const isLeftToHook = yield* LeftToHook
    lastBlocked = yield* blocksIn(calls.filter((call) => !isLeftToHook(call)))
    if (lastBlocked.length === 0) return undefined

    const { call, block } = lastBlocked[0]!
    const errors = calls.map((each) => lastBlocked.find((blocked) => blocked.call === each)?.block.challenge ?? NOT_RUN)
    request = ++retries <= MAX_RETRIES ? format.retry(request ?? firstRequest(), reply(), errors) : undefined
    if (request && retries === MAX_RETRIES) request = format.lastRetry?.(request) ?? request
    return {
      note: `Breakwater stopped a call of ${inQuotes(call.tool)}. ${block.challenge}`,
      retry: request && { body: JSON.stringify(request), retryOf: block.receiptId }
    }
  })
}
