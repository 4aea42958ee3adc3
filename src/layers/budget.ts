/** The Budget. Sessions' accounts are in this process, and named accounts are in a store or behind a gateway. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import { type Amount, minus, nothing, plus } from "../domain/amount.ts"
import { type Balance, balanceOf, judgeCharge, type Room, shortfallAt, type ChargeVerdict } from "../domain/balance.ts"
import { defaultReserveOptions, nothingSettled, type ReserveOptions, type Settlement } from "../domain/hold.ts"
import * as Ledger from "../domain/ledger.ts"
import type { OutcomeDraft } from "../domain/log/receipt.ts"
import { GuardUnavailable } from "../domain/reasons.ts"
import { add, type Charge, charged, empty, holding } from "../domain/tally.ts"
import type { Budget, HoldRequest, Refusal, Reserved, Spender } from "../services/Budget.ts"
import { Clock } from "../services/Clock.ts"

/** A charge that the sessions' accounts have taken, on its way to the named ones. */
export interface NamedCharge<Named> {
  /** For a charge that had no hold, this is an empty one that was never reserved. */
  readonly hold: Ledger.Hold<Named>
  readonly charge: Charge
  readonly own: Settlement
  readonly receipt: OutcomeDraft | undefined
  /** Called once the named accounts include the charge, however late that is. */
  readonly onBooked?: () => void
}

/** What a store or a gateway does for the requests that involve named accounts. */
export interface NamedAccounts<Named> extends Pick<Budget["Service"], "requiredAgent"> {
  readonly get: (name: string) => Named
  readonly refresh: (accounts: ReadonlyArray<Named>) => Effect.Effect<unknown, GuardUnavailable>
  readonly check: (request: Ledger.Request<Named>, options: ReserveOptions) => Effect.Effect<void, Refusal>
  /** Places the hold in the ledger too. */
  readonly reserve: (
    request: Ledger.Request<Named>,
    options: ReserveOptions
  ) => Effect.Effect<Ledger.Hold<Named> & Reserved, Refusal>
  /** If this fails, the charge is still booked once the store is back. */
  readonly charge: (charge: NamedCharge<Named>) => Effect.Effect<ChargeVerdict, GuardUnavailable>
  /** `limited` is those of the spender's named accounts that can narrow its room, or could but for shadow mode. */
  readonly room: (
    spender: Ledger.Spender<Named>,
    limited: ReadonlyArray<Named>
  ) => Effect.Effect<Room, GuardUnavailable>
}

// Every layer in the process shares these, since a session of one shield can be inside a session of another.
const openAccounts = new Map<string, Ledger.Account>()
const openHolds = new Map<string, Ledger.Hold>()

const notOpen = () => new GuardUnavailable({ detail: "The Budget has no open account for this session." })

/** The result of an effect if it has one at once, as on the memory store. Otherwise it goes on in the background. */
const atOnce = <A, E>(effect: Effect.Effect<A, E>, otherwise: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.flatMap(Effect.forkDetach(effect, { startImmediately: true }), (fiber) =>
    fiber.pollUnsafe() ? Fiber.join(fiber) : otherwise
  )

export const makeBudget = <Named extends Ledger.NamedAccount>(named: NamedAccounts<Named>): Budget["Service"] => {
  // Inside a session that has named accounts, every session uses that session's Budget. So they are all of one kind.
  const accounts = openAccounts as Map<string, Ledger.Account<Named>>
  const holds = openHolds as Map<string, Ledger.Hold<Named>>
  /** Spend that was recorded here, and that the store has not taken yet. */
  const unbooked = new WeakMap<Named, Amount>()
  /** The accounts for which a check is on its way to the store. */
  const checking = new WeakSet<Ledger.Account<Named>>()

  const lastSeen = (account: Named): Balance => {
    const amount = unbooked.get(account)
    const { committed, spent, confirmedNanoUsd } = amount
      ? add(account.tally, charged({ amount, confirmed: true }))
      : account.tally
    // A store does not count steps.
    const tally = { committed: { ...committed, steps: 0 }, spent: { ...spent, steps: 0 }, confirmedNanoUsd }
    return balanceOf(account, tally)
  }

  const lookUp = ({ account: id, inside }: Spender, worst = nothing, certain = nothing) => {
    const account = accounts.get(id)
    return account && { account, enclosing: inside === undefined ? undefined : holds.get(inside), worst, certain }
  }

  /** A request that the sessions' own limits refuse need not go to the store. */
  const ifItFits = <A>(given: HoldRequest, take: (request: Ledger.Request<Named>) => Effect.Effect<A, Refusal>) =>
    Effect.suspend(() => {
      const request = lookUp(given, given.worst, given.certain)
      const refusal = request ? Ledger.shortfallOf(request) : notOpen()
      return refusal ? Effect.fail(refusal) : take(request!)
    })

  /** Other processes' holds may have ended since they were seen, so only what is spent in this window refuses here. */
  const checkLastSeen = Effect.fnUntraced(function* ({ account, enclosing, worst }: Ledger.Request<Named>) {
    const clock = yield* Effect.serviceOption(Clock)
    const nowMillis = Option.isSome(clock) ? yield* clock.value.wallMillis : Date.now()
    for (const each of account.named) {
      const balance = lastSeen(each)
      const current = nowMillis < (each.renewsAtMillis ?? Infinity) ? balance : { ...balance, tally: empty }
      const shortfall = shortfallAt(current, Ledger.reachingNamed(enclosing, each, holding(worst, worst)))
      if (shortfall?._tag === "Exceeded") return yield* Effect.fail<Refusal>(shortfall)
    }
  })

  /** Asking the store also brings the accounts up to date for the next check. */
  const checkNamed = (request: Ledger.Request<Named>, options: ReserveOptions) => {
    if (checking.has(request.account)) return checkLastSeen(request)
    checking.add(request.account)
    const checked = Effect.sync(() => checking.delete(request.account))
    return atOnce(Effect.ensuring(named.check(request, options), checked), checkLastSeen(request))
  }

  /** With the store away, the sessions' own limits give the verdict. */
  const chargeNamed = (charge: NamedCharge<Named>): Effect.Effect<Settlement> =>
    Effect.match(named.charge(charge), {
      onSuccess: ({ overrun, atFault }) => ({ ...charge.own, overrun, atFault }),
      onFailure: () => charge.own
    })

  const record = (request: Ledger.Request<Named>, charge: Charge, receipt: OutcomeDraft | undefined) => {
    const shares = request.account.named.map((account) => ({
      account,
      amount: Ledger.reachingNamed(request.enclosing, account, charged(charge)).spent
    }))
    const hold = Ledger.place(request)
    const own = Ledger.settle(hold, charge)
    if (shares.length === 0) return Effect.succeed(own)

    let verdict: ChargeVerdict = own
    for (const { account, amount } of shares) {
      unbooked.set(account, plus(unbooked.get(account) ?? nothing, amount))
      verdict = judgeCharge(verdict, lastSeen(account), amount, charge.amount, nothing)
    }
    const onBooked = () => {
      for (const { account, amount } of shares.splice(0)) unbooked.set(account, minus(unbooked.get(account)!, amount))
    }
    return atOnce(chargeNamed({ hold, charge, own, receipt, onBooked }), Effect.succeed({ ...own, ...verdict }))
  }

  return {
    ...(named.requiredAgent && { requiredAgent: named.requiredAgent }),
    open: Effect.fnUntraced(function* ({ id, limits, agent, ...request }) {
      const parent = request.parent === undefined ? undefined : accounts.get(request.parent)
      if (request.parent !== undefined && !parent) return yield* notOpen()
      const account = { id, parent, limits, agent, named: request.named.map(named.get), tally: empty }
      const added = account.named.filter((each) => !parent?.named.includes(each))
      if (added.length > 0) yield* named.refresh(added)
      yield* Effect.acquireRelease(
        Effect.sync(() => accounts.set(id, account)),
        () => Effect.sync(() => accounts.delete(id))
      )
    }),
    setLimits: (id, limits) => Effect.sync(() => void Object.assign(accounts.get(id) ?? {}, { limits })),
    reserve: (given, options = defaultReserveOptions) =>
      ifItFits<Reserved | void>(given, (request) => {
        if (request.account.named.length === 0) return (holds.set(given.id, Ledger.place(request)), Effect.void)
        return Effect.map(named.reserve(request, options), (hold) => {
          holds.set(given.id, hold)
          return { receiptId: hold.receiptId }
        })
      }),
    settle: (id, charge, receipt) =>
      Effect.suspend(() => {
        const hold = holds.get(id)
        if (!hold) return Effect.succeed(nothingSettled)
        holds.delete(id)
        const own = Ledger.settle(hold, charge)
        return hold.request.account.named.length > 0 ? chargeNamed({ hold, charge, own, receipt }) : Effect.succeed(own)
      }),
    room: (given) =>
      Effect.suspend(() => {
        const spender = lookUp(given)
        if (!spender) return Effect.fail(notOpen())
        const limited = spender.account.named.filter(
          ({ limits, shadowLimits }) => shadowLimits || Math.min(limits.nanoUsd, limits.tokens) < Infinity
        )
        return limited.length > 0 ? named.room(spender, limited) : Effect.succeed(Ledger.roomFor(spender))
      }),
    check: (given, options = defaultReserveOptions) =>
      ifItFits(given, (request) => (request.account.named.length > 0 ? checkNamed(request, options) : Effect.void)),
    record: (given, charge, receipt) =>
      Effect.suspend(() => {
        const request = lookUp(given)
        return request ? record(request, charge, receipt) : Effect.die(notOpen())
      }),
    balances: (id) =>
      Effect.sync(() => {
        const own = accounts.get(id)
        const balances = []
        for (let account = own; account; account = account.parent) balances.push(balanceOf(account))
        return own?.named.length ? balances.concat(own.named.map(lastSeen)) : balances
      })
  }
}
