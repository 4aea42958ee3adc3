/** Named accounts behind a gateway. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { least, nothing } from "../../domain/amount.ts"
import { balanceOf, type ChargeVerdict } from "../../domain/balance.ts"
import { outdated, type ReserveOptions } from "../../domain/hold.ts"
import * as Ledger from "../../domain/ledger.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { toNanoUsd } from "../../domain/money.ts"
import { MAX_COUNT, MAX_NAME_LENGTH } from "../../domain/options/validation.ts"
import { BudgetExceeded } from "../../domain/reasons.ts"
import { type Charge, noCharge } from "../../domain/tally.ts"
import { fromLimits, toCost } from "../../protocol/amounts.ts"
import type { Problem, Settled } from "../../protocol/messages.ts"
import { errorFrom } from "../../protocol/problems.ts"
import type { Refusal } from "../../services/Budget.ts"
import type { NamedAccounts, NamedCharge } from "../budget.ts"
import type { GatewayClient } from "./client.ts"
import type { Reply } from "./connection.ts"
import type { Lease } from "./lease.ts"
import type { RemoteAccount } from "./remoteAccount.ts"

type Request = Ledger.Request<RemoteAccount>

interface Hold extends Ledger.Hold<RemoteAccount> {
  /** The gateway's id for it. Each request has a new one, since a gateway never places a hold that it has refused. */
  readonly remoteId?: string
}

type RemoteVerdict = Pick<typeof Settled.Type, "overrun" | "atFault">

const spenderOf = ({ account, enclosing }: Ledger.Spender<RemoteAccount>) => ({
  agent: account.agent,
  accounts: account.named.map(({ name }) => name),
  enclosing: (enclosing as Hold | undefined)?.remoteId
})

export const chargeOf = ({ amount, confirmed, model }: Charge) => ({
  ...toCost(amount),
  tokens: Math.min(amount.tokens, MAX_COUNT),
  confirmed,
  model: model?.slice(0, MAX_NAME_LENGTH)
})

export const overrunIn = ({ overrun }: Pick<RemoteVerdict, "overrun">): BudgetExceeded | undefined =>
  [overrun && errorFrom(overrun)].find((reason) => reason instanceof BudgetExceeded)

/** Keeps the first limit at which the step is at fault. */
const combine = (own: ChargeVerdict, remote: RemoteVerdict | undefined): ChargeVerdict =>
  remote?.overrun && !own.atFault ? { overrun: overrunIn(remote), atFault: remote.atFault } : own

export const remoteNamedAccounts = (gateway: GatewayClient, lease: Lease): NamedAccounts<RemoteAccount> => {
  const { connection, retryQueue } = gateway

  const applyUpdates = (reply: Reply<"reserve" | "settle" | "usage">) => gateway.applyUpdates(Result.merge(reply))

  const refusalOf = (problem: Problem, { account }: Request): Refusal => {
    // A conflict means that an earlier try was refused, and that its answer was lost.
    if (problem.error === "Outdated" || problem.error === "Conflict") return outdated
    const reason = gateway.errorOf(problem, ["BudgetExceeded", "BudgetContended", "Killed", "QuotaExceeded"])
    if (reason._tag === "BudgetExceeded") return { _tag: "Exceeded", reason }
    if (reason._tag !== "BudgetContended") return reason
    const dimension = reason.limit === "usd" ? "nanoUsd" : reason.limit
    const needed = { ...nothing, [dimension]: dimension === "nanoUsd" ? toNanoUsd(reason.needed) : reason.needed }
    const short = account.named.find(({ name }) => name === reason.account)
    return short ? { _tag: "Contended", account: balanceOf(short), dimension, needed } : gateway.errorOf(problem, [])
  }

  const send = (request: Request, { model, receipt, ...options }: ReserveOptions, id: string, checkOnly: boolean) => {
    const { usd: maxUsd, tokens: maxTokens, modelCalls } = toCost(request.worst)
    const figures = { maxUsd, maxTokens, modelCalls, model: model?.slice(0, MAX_NAME_LENGTH) }
    const terms = { ...options, receipt, checkOnly, certainModelCalls: request.certain.modelCalls }
    let tries = 0
    const attempt = Effect.suspend(() => {
      tries++
      return connection.send("reserve", { id, ...spenderOf(request), ...lease.fields, ...figures, terms })
    })
    // A try whose answer was lost may have placed the hold, or may yet.
    const cancel = Effect.sync(() => {
      if (receipt) gateway.receiptsInDoubt.set(receipt.id, true)
      if (!checkOnly) Effect.runFork(retryQueue.deliver("settle", { id, outcome: "not-started" }))
    })
    return connection.run(attempt).pipe(
      Effect.tapError(() => cancel),
      Effect.flatMap((reply) => {
        applyUpdates(reply)
        if (Result.isSuccess(reply) && reply.success.id === id) return Effect.void
        const refusal = Result.isFailure(reply)
          ? refusalOf(reply.failure, request)
          : connection.failure("answered about another hold")
        return Effect.andThen(tries > 1 ? cancel : Effect.void, Effect.fail(refusal))
      })
    )
  }

  const settle = (id: string, { hold, charge, own, receipt }: NamedCharge<RemoteAccount>) => {
    let isCounted = true
    const delivered = retryQueue.deliver("settle", { id, charge: chargeOf(charge), receipt }, (reply) => {
      if (isCounted) lease.countHold(hold.request.account.named, -1)
      isCounted = false
      applyUpdates(reply)
    })
    return Effect.map(Effect.andThen(lease.flush, delivered), (reply) => combine(own, Result.getOrUndefined(reply)))
  }

  const record = ({ hold, charge, own, receipt, onBooked }: NamedCharge<RemoteAccount>) => {
    const entry = { id: newReceiptId(), ...spenderOf(hold.request), charge: chargeOf(charge), receipt }
    const delivered = retryQueue.deliver("usage", { entries: [entry] }, (reply) => {
      onBooked?.()
      applyUpdates(reply)
    })
    return Effect.map(delivered, (reply) => combine(own, Result.getOrUndefined(reply)?.entries[0]))
  }

  return {
    requiredAgent: gateway.keyAgent,
    get: (name) => gateway.accounts.of(name),
    refresh: (accounts) => gateway.refresh(accounts),
    check: (request, options) => send(request, options, newReceiptId(), true),
    reserve: (request, options) => {
      // The sessions' own hold comes first, since it can be taken back for nothing.
      const hold = Ledger.place(request)
      const remoteId = newReceiptId()
      const receipt = options.receipt && gateway.withFreeId(options.receipt)
      return send(request, { ...options, receipt }, remoteId, false).pipe(
        Effect.onError(() => Effect.sync(() => Ledger.settle(hold, noCharge))),
        Effect.map(() => {
          lease.countHold(request.account.named, 1)
          return Object.assign(hold, { remoteId, receiptId: receipt?.id })
        })
      )
    },
    charge: (charge) => {
      const { remoteId }: Hold = charge.hold
      return remoteId === undefined ? record(charge) : settle(remoteId, charge)
    },
    room: (spender, limited) =>
      Effect.map(gateway.refresh(limited, spenderOf(spender).enclosing), ({ room }) => {
        const own = Ledger.roomFor(spender)
        const within = (side: keyof typeof own) => least(own[side], fromLimits(room[side]))
        return { free: within("free"), left: within("left"), whole: within("whole") }
      })
  }
}
