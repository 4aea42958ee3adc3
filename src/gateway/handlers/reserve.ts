/** Places a client's hold, in the same commit as its receipt. */
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { Key } from "../../domain/access/key.ts"
import { countDecision } from "../../domain/access/quota.ts"
import { contendedReason } from "../../domain/balance.ts"
import { killAmong, type NamedRefusal } from "../../domain/fleet/admission.ts"
import type { Client, ClientAccounts } from "../../domain/fleet/clientAccounts.ts"
import { type HoldRecord, tallyFrom } from "../../domain/fleet/holdRecord.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import { defaultReserveOptions } from "../../domain/ledger.ts"
import type { DecisionDraft } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { toNanoUsd } from "../../domain/money.ts"
import { quote } from "../../domain/util/text.ts"
import type { ErrorBody } from "../../protocol/messages.ts"
import { errorBodyOf, Refused, refused } from "../../protocol/problems.ts"
import type { InputOf } from "../../protocol/routes.ts"
import type { GatewayBudget } from "../gatewayBudget.ts"
import type { Handlers } from "./handler.ts"

const DEFAULT_WAIT_SECONDS = 30
/** Each one is in its account's record, which every commit on that account reads. */
const MAX_LEASES = 5000

const whileWaiting = Schedule.jittered(
  Schedule.min([Schedule.exponential("20 millis", 1.5), Schedule.spaced("250 millis")])
)

interface Request {
  readonly id: string
  readonly key: Key
  readonly client: Client
  readonly input: InputOf<"reserve">
  /** Until then, by this process's clock, it waits for money that is only held. */
  readonly untilMillis: number
}

type Decided = { readonly receiptId: string | undefined } | typeof ErrorBody.Type | "waiting"

const tooManyLeases = {
  error: "RateLimited",
  message: `An account can have ${MAX_LEASES} leases open. Settle some, or let holds share one.`
}

const faultFor = (refusal: NamedRefusal): typeof ErrorBody.Type => {
  if (refusal._tag === "Outdated") return { error: "Outdated", message: "The budget has changed. Size the step again." }
  if (refusal._tag === "Contended") return errorBodyOf(contendedReason(refusal, refusal.account.tally))
  return errorBodyOf(refusal._tag === "Exceeded" ? refusal.reason : refusal)
}

export const killIn = ({ localAccounts }: ClientAccounts): typeof ErrorBody.Type | undefined => {
  const killed = killAmong(localAccounts)
  return killed && errorBodyOf(killed)
}

const repeatOf = ({ ended, legs, receiptId }: HoldRecord, { id, client, input }: Request): Decided =>
  !ended &&
  legs.map(({ account }) => account).join("\n") === client.accounts.join("\n") &&
  tallyFrom(legs[0]!.own).committed.nanoUsd === toNanoUsd(input.maxUsd)
    ? { receiptId }
    : {
        error: "Conflict",
        message: `The hold ${quote(id)} has ended, or was for another step. Give each step an id of its own.`
      }

/** Whatever a client says of its step, whose it is and what it holds are the gateway's word. */
const receiptOf = ({ client: { agent, accounts }, input: { name, model, maxUsd, terms } }: Request): DecisionDraft => {
  const others = accounts.length > 1 ? accounts.filter((each) => each !== agent) : undefined
  const own = { type: "decision", outcome: "allow", agent, accounts: others, holdUsd: maxUsd, by: undefined } as const
  return Object.assign({ id: newReceiptId(), name, model }, terms?.receipt, own)
}

const decide = (request: Request, clientAccounts: ClientAccounts, copy: WorkingCopy): Decided => {
  const { id, key, client, input } = request
  const { model, maxTokens: tokens = 0, modelCalls = model === undefined ? 0 : 1, terms } = input
  const placed = clientAccounts.find(id)
  if (placed) return killIn(clientAccounts) ?? repeatOf(placed, request)
  if (
    !clientAccounts.localAccounts[0]!.lease &&
    client.accounts.some((name) => copy.account(name).leases.length >= MAX_LEASES)
  )
    return tooManyLeases

  const worst = { steps: 0, nanoUsd: toNanoUsd(input.maxUsd), tokens, modelCalls }
  const kind = terms?.receipt?.tool === undefined ? "others" : "toolHolds"
  const overQuota = countDecision(copy, key, kind, false)
  const refusal = overQuota
    ? undefined
    : clientAccounts.refusal(worst, terms ?? defaultReserveOptions, !terms?.checkOnly)
  const fault = overQuota ? errorBodyOf(overQuota) : refusal && faultFor(refusal)
  // Its own client asks again under a new id, so a stray copy of this request must not place a hold that nobody ends.
  if (terms && fault && !terms.checkOnly) clientAccounts.cancel(id)
  // Breakwater's own client waits for itself, and writes the receipt of its own stop.
  if (terms && (fault || terms.checkOnly)) return fault ?? { receiptId: undefined }
  if (refusal?._tag === "Contended" && performance.now() < request.untilMillis) return "waiting"

  const receipt = receiptOf(request)
  copy.log.add(fault ? { ...receipt, outcome: "block", reason: fault.error, holdUsd: undefined } : receipt)
  if (fault) return fault
  countDecision(copy, key, kind)
  const certain = {
    steps: 0,
    nanoUsd: 0,
    tokens: 0,
    modelCalls: Math.min(modelCalls, terms?.certainModelCalls ?? modelCalls)
  }
  clientAccounts.place(id, worst, certain, model, receipt.id)
  return { receiptId: receipt.id }
}

export const reserveHandler = (budget: GatewayBudget): Handlers<"reserve">["reserve"] =>
  Effect.fnUntraced(function* (input, key) {
    const { id = newReceiptId(), terms, waitSeconds = DEFAULT_WAIT_SECONDS } = input
    const client = yield* budget.clientFor(key, id, input)
    // Breakwater's own client sizes a step to the accounts that it knows of.
    if (terms && key.agent !== undefined && !input.accounts?.includes(key.agent))
      return yield* refused("Forbidden", `This key spends only inside a session of ${quote(key.agent)}.`)

    const request = { id, key, client, input, untilMillis: performance.now() + waitSeconds * 1000 }
    const attempt = budget.run(key, client, [id], terms !== undefined, (clientAccounts, copy) =>
      decide(request, clientAccounts, copy)
    )
    const first = yield* attempt
    const { result, news } =
      first.result !== "waiting"
        ? first
        : yield* Effect.repeat(attempt, { while: ({ result }) => result === "waiting", schedule: whileWaiting })
    if (result === "waiting" || "error" in result)
      return yield* new Refused({ ...(result as typeof ErrorBody.Type), ...news })
    if (result.receiptId !== undefined) budget.remember(id, client)
    return { id, receiptId: result.receiptId, accounts: news.accounts, notices: news.notices }
  })
