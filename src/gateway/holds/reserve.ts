/** Places a client's hold, in the same commit as its receipt. */
import * as Effect from "effect/Effect"
import type { Key } from "../../domain/access/key.ts"
import { countDecision } from "../../domain/access/quota.ts"
import type { Amount } from "../../domain/amount.ts"
import { type Contended, contendedReason } from "../../domain/balance.ts"
import { killAmong, type NamedRefusal } from "../../domain/fleet/admission.ts"
import type { Client, ClientAccounts } from "../../domain/fleet/clientAccounts.ts"
import { holdName, type HoldRecord, tallyFrom } from "../../domain/fleet/holdRecord.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import { defaultReserveOptions } from "../../domain/hold.ts"
import type { DecisionDraft } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { toNanoUsd } from "../../domain/money.ts"
import { inQuotes } from "../../domain/util/text.ts"
import { reserveInTurn } from "../../programs/budget/reserveInTurn.ts"
import { WaitQueue } from "../../programs/budget/waitQueue.ts"
import type { AccountUpdates, ErrorBody } from "../../protocol/messages.ts"
import { errorBodyOf, Refused, refused } from "../../protocol/problems.ts"
import type { InputOf } from "../../protocol/routes.ts"
import { Clock } from "../../services/Clock.ts"
import type { Handlers } from "../handlers/handler.ts"
import type { GatewayBudget } from "./gatewayBudget.ts"

const DEFAULT_WAIT_SECONDS = 30
/** Each one is in its account's record, which every commit on that account reads. */
const MAX_LEASES = 5000

interface Reservation {
  readonly id: string
  readonly key: Key
  readonly client: Client
  readonly input: InputOf<"reserve">
  readonly worst: Amount
}

type Failure = typeof ErrorBody.Type
type Decided = Pick<HoldRecord, "receiptId" | "shadow"> | Failure

const tooManyLeases = {
  error: "RateLimited",
  message: `An account can have ${MAX_LEASES} leases open. Settle some, or let holds share one.`
}

const failureOf = (refusal: NamedRefusal): Failure => {
  if (refusal._tag === "Outdated") return { error: "Outdated", message: "The budget has changed. Size the step again." }
  if (refusal._tag === "Contended") return errorBodyOf(contendedReason(refusal))
  return errorBodyOf(refusal._tag === "Exceeded" ? refusal.reason : refusal)
}

export const killIn = ({ all }: ClientAccounts): Failure | undefined => {
  const killed = killAmong(all)
  return killed && errorBodyOf(killed)
}

const repeatOf = ({ ended, legs, receiptId, shadow }: HoldRecord, { id, client, input }: Reservation): Decided =>
  !ended &&
  legs.map(({ account }) => account).join("\n") === client.accounts.join("\n") &&
  tallyFrom(legs[0]!.own).committed.nanoUsd === toNanoUsd(input.maxUsd)
    ? { receiptId, shadow }
    : {
        error: "Conflict",
        message: `The hold ${inQuotes(id)} has ended, or was for another step. Give each step an id of its own.`
      }

/** A client may describe its step, but the gateway fills in the agent, the accounts and the hold. */
const receiptOf = ({
  client: { agent, accounts },
  input: { name, model, maxUsd, terms }
}: Reservation): DecisionDraft => {
  const others = accounts.length > 1 ? accounts.filter((each) => each !== agent) : undefined
  const own = { type: "decision", outcome: "allow", agent, accounts: others, holdUsd: maxUsd, by: undefined } as const
  return Object.assign({ id: newReceiptId(), name, model }, terms?.receipt, own)
}

/** `judge` gives why the hold cannot be placed, if it cannot. A refusal that will be waited out leaves no trace. */
const decide = <Waiting extends Contended>(
  request: Reservation,
  accounts: ClientAccounts,
  copy: WorkingCopy,
  judge: () => Failure | Waiting | undefined
): Decided | Waiting => {
  const { id, key, client, input, worst } = request
  const { model, terms } = input
  const placed = accounts.find(id)
  if (placed) return killIn(accounts) ?? repeatOf(placed, request)
  if (!accounts.all[0]!.lease && client.accounts.some((name) => copy.account(name).leases.length >= MAX_LEASES))
    return tooManyLeases

  const kind = terms?.receipt?.tool === undefined ? "others" : "toolHolds"
  const overQuota = countDecision(copy, key, kind, false)
  const failure = overQuota ? errorBodyOf(overQuota) : judge()
  if (failure && "_tag" in failure) return failure
  // Breakwater's own client asks again under a new id, so a stray copy of this request must not place a hold that nobody ends.
  if (terms && failure && !terms.checkOnly) accounts.cancel(id)
  // That client also writes the receipt of its own block.
  if (terms && (failure || terms.checkOnly)) return failure ?? { receiptId: undefined }

  // And its interpreter records what a budget in shadow mode would have stopped.
  const shadow = terms || failure ? undefined : accounts.shadowRefusal(worst)
  const receipt = { ...receiptOf(request), ...(shadow && { shadow: `block ${shadow._tag}` }) }
  copy.log.add(failure ? { ...receipt, outcome: "block", reason: failure.error, holdUsd: undefined } : receipt)
  if (failure) return failure
  countDecision(copy, key, kind)
  const modelCalls = Math.min(worst.modelCalls, terms?.certainModelCalls ?? Infinity)
  const decided = { receiptId: receipt.id, shadow }
  accounts.place(id, worst, { steps: 0, nanoUsd: 0, tokens: 0, modelCalls }, model, decided)
  return decided
}

/** Breakwater's own client runs the interpreter, and so has done its queueing itself. */
const reserveOnce = (budget: GatewayBudget, request: Reservation, terms: NonNullable<Reservation["input"]["terms"]>) =>
  budget.run(request.key, request.client, [request.id], true, (accounts, copy) =>
    decide<never>(request, accounts, copy, () => {
      const refusal = accounts.refusal(request.worst, terms, !terms.checkOnly)
      return refusal && failureOf(refusal)
    })
  )

/** Any other client waits here, in the same kind of queue as a step. */
const reserveQueued = Effect.fnUntraced(function* (budget: GatewayBudget, request: Reservation) {
  const { id, key, client, worst, input } = request
  const run = <A>(work: (accounts: ClientAccounts, copy: WorkingCopy) => A) =>
    budget.run(key, client, [id], false, work)
  const clock = yield* Clock
  const waitMillis = (input.waitSeconds ?? DEFAULT_WAIT_SECONDS) * 1000
  // A hold inside another gets queues of its own, since those ahead of it may be waiting for the outer hold to end.
  const isNested = client.around.length > 0
  const queues = yield* Effect.forEach(client.accounts, (name) =>
    isNested ? Effect.succeed(new WaitQueue({ name })) : budget.queueFor(name)
  )
  const options = { ...defaultReserveOptions, patient: !isNested && waitMillis > 0 }

  let answer: { readonly result: Decided; readonly updates: AccountUpdates } | undefined
  const attempt = run((accounts, copy) =>
    decide(request, accounts, copy, () => {
      for (const account of accounts.all) account.waiterId = budget.waiterId
      const refusal = accounts.refusal(worst, options, true, id)
      return refusal?._tag === "Contended" ? refusal : refusal && failureOf(refusal)
    })
  )
  const isWorthWaiting = run((accounts) => {
    const refusal = accounts.refusal(worst, defaultReserveOptions, false)
    return !accounts.find(id) && (!refusal || refusal._tag === "Contended")
  })
  const quote = Effect.succeed({
    worst,
    mayWaitFor: () => true,
    isWorthWaiting: () => Effect.map(isWorthWaiting, ({ result }) => result),
    reserve: () =>
      Effect.map(attempt, ({ result, updates }) => ("_tag" in result ? result : void (answer = { result, updates })))
  })
  const deadlineMillis = (yield* clock.monotonicMillis) + waitMillis
  return yield* reserveInTurn({
    id: holdName(client.owner, id),
    queues,
    clock,
    timeoutMillis: Infinity,
    deadlineMillis,
    quote
  }).pipe(
    Effect.map(() => answer!),
    Effect.catchTag("BudgetContended", (reason) => {
      const failure = { ...errorBodyOf(reason), message: `${reason.figures} Try again later, or raise waitSeconds.` }
      return run((accounts, copy) => decide<never>(request, accounts, copy, () => failure))
    })
  )
}, Effect.scoped)

export const reserveHandler = (budget: GatewayBudget): Handlers<"reserve">["reserve"] =>
  Effect.fnUntraced(function* (input, key) {
    const { id = newReceiptId(), terms, maxUsd, maxTokens = 0, modelCalls = input.model === undefined ? 0 : 1 } = input
    const client = yield* budget.clientFor(key, id, input)
    // Breakwater's own client sizes a step to the accounts that it knows of.
    if (terms && key.agent !== undefined && !input.accounts?.includes(key.agent))
      return yield* refused("Forbidden", `This key spends only inside a session of ${inQuotes(key.agent)}.`)

    const request = {
      id,
      key,
      client,
      input,
      worst: { steps: 0, nanoUsd: toNanoUsd(maxUsd), tokens: maxTokens, modelCalls }
    }
    const { result, updates } = yield* terms ? reserveOnce(budget, request, terms) : reserveQueued(budget, request)
    if ("error" in result) return yield* new Refused({ ...result, ...updates })
    if (result.receiptId !== undefined) budget.remember(id, client)
    const shadow = result.shadow && errorBodyOf(result.shadow)
    return { id, receiptId: result.receiptId, shadow, accounts: updates.accounts, notices: updates.notices }
  })
