/** Sessions' own accounts are in this process, and named ones are behind the gateway. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { least, nothing } from "../../domain/amount.ts"
import { outdated } from "../../domain/fleet/admission.ts"
import * as Ledger from "../../domain/ledger.ts"
import type { OutcomeDraft } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { toNanoUsd } from "../../domain/money.ts"
import { MAX_COUNT, MAX_NAME_LENGTH } from "../../domain/options/validation.ts"
import { BudgetExceeded } from "../../domain/reasons.ts"
import { type ModelCharge, noCharge } from "../../domain/tally.ts"
import { fromLimits, toCost } from "../../protocol/amounts.ts"
import type { Problem, Settled } from "../../protocol/messages.ts"
import { errorFrom } from "../../protocol/problems.ts"
import type { Budget, Refusal } from "../../services/Budget.ts"
import { ifItFits } from "../fleet/ownLimits.ts"
import type { GatewayClient } from "./client.ts"
import type { Reply } from "./connection.ts"
import type { Lease } from "./lease.ts"
import type { RemoteAccount } from "./remoteAccount.ts"

interface RemoteHold extends Ledger.Hold {
  readonly id?: string
}

const namedOf = ({ named }: Ledger.Account) => named as ReadonlyArray<RemoteAccount>

const spenderOf = ({ account, enclosing }: Ledger.Place) => ({
  agent: Ledger.agentOf(account),
  accounts: account.named.map(({ name }) => name),
  enclosing: (enclosing as RemoteHold | undefined)?.id
})

/** Whatever is done with an agent's key answers to that agent's budget and kill. */
const withKeyAgent = (names: Ledger.Names, parent: Ledger.Account | undefined, keyAgent: string | undefined) =>
  keyAgent === undefined
    ? names
    : { agent: names.agent ?? parent?.agent ?? keyAgent, accounts: [...(names.accounts ?? []), keyAgent] }

export const chargeOf = ({ amount, confirmed, model }: ModelCharge) => ({
  ...toCost(amount),
  tokens: Math.min(amount.tokens, MAX_COUNT),
  confirmed,
  model: model?.slice(0, MAX_NAME_LENGTH)
})

export const overrunIn = ({ overrun }: Pick<typeof Settled.Type, "overrun">): BudgetExceeded | undefined =>
  [overrun && errorFrom(overrun)].find((reason) => reason instanceof BudgetExceeded)

/** The first limit at which the step is at fault stands. */
const withVerdict = (own: Ledger.Settlement, remote: Pick<typeof Settled.Type, "overrun" | "atFault"> | undefined) =>
  remote?.overrun && !own.atFault ? { added: own.added, overrun: overrunIn(remote), atFault: remote.atFault } : own

export const remoteBudget = (gateway: GatewayClient, lease: Lease): Budget["Service"] => {
  const { connection, retryQueue } = gateway

  const hear = (reply: Reply<"reserve" | "settle" | "usage">) => gateway.applyUpdates(Result.merge(reply))

  const refusalOf = (problem: Problem, { account }: Ledger.Claim): Refusal => {
    // A conflict is an earlier try that was refused, and whose answer was lost.
    if (problem.error === "Outdated" || problem.error === "Conflict") return outdated
    const reason = gateway.errorOf(problem, ["BudgetExceeded", "BudgetContended", "Killed", "QuotaExceeded"])
    if (reason._tag === "BudgetExceeded") return { _tag: "Exceeded", reason }
    if (reason._tag !== "BudgetContended") return reason
    const dimension = reason.limit === "usd" ? "nanoUsd" : reason.limit
    const needed = { ...nothing, [dimension]: dimension === "nanoUsd" ? toNanoUsd(reason.needed) : reason.needed }
    const short = account.named.find(({ name }) => name === reason.account)
    return short ? { _tag: "Contended", account: short, dimension, needed } : gateway.errorOf(problem, [])
  }

  const ask = (
    claim: Ledger.Claim,
    { model, receipt, ...terms }: Ledger.ReserveOptions,
    id: string,
    checkOnly: boolean
  ) => {
    const { usd: maxUsd, tokens: maxTokens, modelCalls } = toCost(claim.worst)
    const figures = { maxUsd, maxTokens, modelCalls, model: model?.slice(0, MAX_NAME_LENGTH) }
    const own = { ...terms, receipt, checkOnly, certainModelCalls: claim.certain.modelCalls }
    let tries = 0
    const attempt = Effect.suspend(
      () => (tries++, connection.send("reserve", { id, ...spenderOf(claim), ...lease.fields, ...figures, terms: own }))
    )
    // A try whose answer was lost may have placed the hold, or may yet.
    const cancel = Effect.sync(() => {
      if (receipt) gateway.receiptsInDoubt.set(receipt.id, true)
      if (!checkOnly) Effect.runFork(retryQueue.deliver("settle", { id, outcome: "not-started" }))
    })
    return connection.run(attempt).pipe(
      Effect.tapError(() => cancel),
      Effect.flatMap((reply) => {
        hear(reply)
        if (Result.isSuccess(reply) && reply.success.id === id) return Effect.void
        const refusal = Result.isFailure(reply)
          ? refusalOf(reply.failure, claim)
          : connection.failure("answered about another hold")
        return Effect.andThen(tries > 1 ? cancel : Effect.void, Effect.fail(refusal))
      })
    )
  }

  /** The session's own hold comes first, since it is the one that can be taken back for nothing. */
  const reserve = (claim: Ledger.Claim, terms: Ledger.ReserveOptions): Effect.Effect<RemoteHold, Refusal> => {
    const hold = Ledger.place(claim)
    if (claim.account.named.length === 0) return Effect.succeed(hold)
    const id = newReceiptId()
    const receipt = terms.receipt && gateway.withFreeId(terms.receipt)
    return ask(claim, { ...terms, receipt }, id, false).pipe(
      Effect.onError(() => Effect.sync(() => Ledger.settle(hold, noCharge))),
      Effect.map(() => (lease.countHold(claim.account.named, 1), Object.assign(hold, { id, receiptId: receipt?.id })))
    )
  }

  /** With the gateway away, the session's own limits give the verdict, and the named accounts are charged later. */
  const settle = (hold: RemoteHold, charge: ModelCharge, receipt?: OutcomeDraft): Effect.Effect<Ledger.Settlement> => {
    const { id, open, claim } = hold
    const own = Ledger.settle(hold, charge)
    if (!open || id === undefined) return Effect.succeed(own)
    let isCounted = true
    const told = retryQueue.deliver("settle", { id, charge: chargeOf(charge), receipt }, (reply) => {
      if (isCounted) lease.countHold(claim.account.named, -1)
      isCounted = false
      hear(reply)
    })
    return Effect.match(Effect.andThen(lease.flush, told), {
      onFailure: () => own,
      onSuccess: (reply) => withVerdict(own, Result.getOrUndefined(reply))
    })
  }

  const record = (place: Ledger.Place, charge: ModelCharge, receipt?: OutcomeDraft) => {
    const own = Ledger.settle(Ledger.place({ ...place, worst: nothing, certain: nothing }), charge)
    if (place.account.named.length === 0) return Effect.succeed(own)
    const entry = { id: newReceiptId(), ...spenderOf(place), charge: chargeOf(charge), receipt }
    return Effect.match(retryQueue.deliver("usage", { entries: [entry] }, hear), {
      onFailure: () => own,
      onSuccess: (reply) => withVerdict(own, Result.getOrUndefined(reply)?.entries[0])
    })
  }

  return {
    isSynchronous: ({ named }) => named.length === 0,
    open: Effect.fnUntraced(function* (limits, parent, given = {}) {
      const names = withKeyAgent(given, parent, yield* gateway.keyAgent)
      const { named, added } = Ledger.namedFor(parent, names, (name) => gateway.accounts.of(name))
      if (added.length > 0) yield* gateway.refresh(added)
      return Ledger.openAccount(limits, parent, named, names.agent)
    }),
    check: (claim, terms = Ledger.defaultReserveOptions) =>
      ifItFits(claim, () => (claim.account.named.length > 0 ? ask(claim, terms, newReceiptId(), true) : Effect.void)),
    reserve: (claim, terms = Ledger.defaultReserveOptions) => ifItFits(claim, () => reserve(claim, terms)),
    settle: (hold, charge, receipt) => Effect.suspend(() => settle(hold, charge, receipt)),
    record: (place, charge, receipt) => Effect.suspend(() => record(place, charge, receipt)),
    room: (place) => {
      const limited = namedOf(place.account).filter(
        ({ limits }) => Math.min(limits.nanoUsd, limits.tokens) !== Infinity
      )
      if (limited.length === 0) return Effect.sync(() => Ledger.roomFor(place))
      return Effect.map(gateway.refresh(limited, spenderOf(place).enclosing), ({ room }) => {
        const own = Ledger.roomFor(place)
        const within = (side: keyof typeof own) => least(own[side], fromLimits(room[side]))
        return { free: within("free"), left: within("left"), whole: within("whole") }
      })
    },
    tally: (account) => Effect.sync(() => account.tally)
  }
}
