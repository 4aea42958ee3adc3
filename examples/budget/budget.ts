/**
 * A Budget of your own, written against the public contract alone. Named accounts have fixed limits.
 *
 * It is written to be read. It keeps every entry in memory and adds them up at each call, so it suits hundreds of steps.
 * It writes no receipts.
 */
import {
  type Amount,
  Budget,
  BudgetExceeded,
  type Charge,
  type Dimension,
  GuardUnavailable,
  type HoldRequest,
  type Refusal,
  type Settlement,
  type Spender,
  StepLimitExceeded
} from "breakwater"
import { Effect, Layer } from "effect"
import { type Account, amountOf, charged, dimensions, type Entry, held, nothing, tallyOf, weigh } from "./journal.ts"

const unlimited = amountOf(() => Infinity)

const notOpen = () => new GuardUnavailable({ detail: "The Budget has no open account for this session." })

/** A reason has its figures in the unit of the limit, so money is in dollars. */
const reasonFor = ({ limits, name }: Account, dimension: Dimension, spent: number, needed: number) => {
  if (dimension === "steps") return new StepLimitExceeded({ max: limits.steps })
  const [limit, unit] = dimension === "nanoUsd" ? (["usd", 1e9] as const) : [dimension, 1]
  const figures = { max: limits[dimension] / unit, spent: spent / unit, needed: needed / unit }
  return new BudgetExceeded({ limit, ...figures, account: name })
}

/** A name that is not in `namedLimits` has no limit. */
export const makeJournalBudget = (namedLimits: Readonly<Record<string, Partial<Amount>>> = {}): Budget["Service"] => {
  const journal: Array<Entry> = []
  const openHolds = new Map<string, Entry>()
  /** For each open session: its own account, its ancestors' and its named ones. */
  const sessions = new Map<string, ReadonlyArray<Account>>()
  const namedAccounts = new Map<string, Account>()

  const namedAccount = (name: string): Account => {
    if (!namedAccounts.has(name)) namedAccounts.set(name, { name, limits: { ...unlimited, ...namedLimits[name] } })
    return namedAccounts.get(name)!
  }

  const entryFor = ({ account, inside }: Spender, worst: Amount, certain: Amount): Entry => ({
    accounts: sessions.get(account)!,
    outer: inside === undefined ? undefined : openHolds.get(inside),
    worst,
    own: held(worst, certain)
  })

  /** Where each of the spender's accounts stands, and where it would stand if this much more were spent. */
  const imagine = (spender: Spender, amount: Amount) => {
    const entry = entryFor(spender, amount, amount)
    return entry.accounts.map((account) => ({
      account,
      before: tallyOf(account, journal),
      after: tallyOf(account, [...journal, entry])
    }))
  }

  const refusalOf = (request: HoldRequest): Refusal | undefined => {
    if (!sessions.has(request.account)) return notOpen()
    let contended: Refusal | undefined
    for (const { account, before, after } of imagine(request, request.worst)) {
      const growth = (side: "spent" | "committed") => amountOf((each) => after[side][each] - before[side][each])
      const passed = (side: "spent" | "committed") =>
        dimensions.find((each) => growth(side)[each] > 0 && after[side][each] > account.limits[each])

      const [spent, dimension] = [passed("spent"), passed("committed")]
      if (spent)
        return { _tag: "Exceeded", reason: reasonFor(account, spent, before.spent[spent], growth("spent")[spent]) }
      if (dimension && dimension !== "steps")
        contended ??= {
          _tag: "Contended",
          account: { ...account, tally: before },
          dimension,
          needed: growth("committed")
        }
    }
    return contended
  }

  /** The judgement and `then` are one synchronous call, so no other fiber can come between them. */
  const ifItFits = (request: HoldRequest, then = () => {}) =>
    Effect.suspend(() => {
      const refusal = refusalOf(request)
      return refusal ? Effect.fail(refusal) : Effect.succeed(then())
    })

  /** Replaces what an entry holds with its charge, and says which limit that took an account past. */
  const book = (entry: Entry, charge: Charge): Settlement => {
    const spentOf = (account: Account) => tallyOf(account, journal).spent
    const certain = entry.own.spent
    const before = entry.accounts.map(spentOf)
    entry.own = charged(charge)
    const after = entry.accounts.map(spentOf)

    const overruns = entry.accounts.flatMap((account, index) =>
      dimensions.flatMap((dimension) => {
        const [was, is, limit] = [before[index]![dimension], after[index]![dimension], account.limits[dimension]]
        const atFault = charge.amount[dimension] > entry.worst[dimension]
        const isOverrun = is > was && is > limit && (atFault || was <= limit)
        return isOverrun ? { overrun: reasonFor(account, dimension, was, is - was), atFault } : []
      })
    )
    return {
      ...(overruns.find(({ atFault }) => atFault) ?? overruns[0] ?? { overrun: undefined, atFault: false }),
      added: amountOf((dimension) => after[0]![dimension] - before[0]![dimension] + certain[dimension]),
      totalNanoUsd: weigh(entry, journal).spent.nanoUsd
    }
  }

  return {
    open: Effect.fnUntraced(function* ({ id, parent, limits, named }) {
      const around = parent === undefined ? [] : sessions.get(parent)
      if (!around) return yield* notOpen()
      const ancestors = around.filter(({ name }) => name === undefined)
      yield* Effect.addFinalizer(() => Effect.sync(() => sessions.delete(id)))
      sessions.set(id, [{ id, limits }, ...ancestors, ...named.map(namedAccount)])
    }),

    check: (request) => ifItFits(request),

    setLimits: (id, limits) =>
      Effect.sync(() => {
        const [own] = sessions.get(id) ?? []
        if (own) own.limits = limits
      }),
    reserve: (request) =>
      ifItFits(request, () => {
        const entry = entryFor(request, request.worst, request.certain)
        journal.push(entry)
        openHolds.set(request.id, entry)
      }),

    settle: (id, charge) =>
      Effect.sync(() => {
        const entry = openHolds.get(id)
        openHolds.delete(id)
        return entry ? book(entry, charge) : { overrun: undefined, atFault: false, added: nothing, totalNanoUsd: 0 }
      }),

    record: (spender, charge) =>
      Effect.sync(() => {
        const entry = entryFor(spender, nothing, nothing)
        journal.push(entry)
        return book(entry, charge)
      }),

    // An enormous request uses up all that the holds around it have to spare. What it overshoots by gives the room.
    room: (spender) =>
      Effect.gen(function* () {
        if (!sessions.has(spender.account)) return yield* notOpen()
        const enormous = { ...amountOf(() => 2 ** 51), steps: 0 }
        const accounts = imagine(spender, enormous)
        const least = (figure: (each: (typeof accounts)[number], dimension: Dimension) => number) =>
          amountOf((dimension) => Math.min(...accounts.map((each) => figure(each, dimension))))
        return {
          free: least(({ account, after }, each) => account.limits[each] - (after.committed[each] - enormous[each])),
          left: least(({ account, after }, each) => account.limits[each] - (after.spent[each] - enormous[each])),
          whole: least(({ account }, each) => account.limits[each])
        }
      }),

    balances: (id) =>
      Effect.sync(() => (sessions.get(id) ?? []).map((account) => ({ ...account, tally: tallyOf(account, journal) })))
  }
}

export const layerJournalBudget = (namedLimits?: Readonly<Record<string, Partial<Amount>>>): Layer.Layer<Budget> =>
  Layer.sync(Budget, () => makeJournalBudget(namedLimits))
