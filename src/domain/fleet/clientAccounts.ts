/**
 * A client's accounts within one of a gateway's transactions. It loads them from the store, applies the same budget rules
 * as a local process, and saves them. The gateway remembers nothing in between.
 */
import { type Amount, minus, most, nothing } from "../amount.ts"
import { boundless, narrow, probe, type Room, type ChargeVerdict, withinLimits } from "../balance.ts"
import type { ReserveOptions } from "../hold.ts"
import { withCost, type OutcomeDraft } from "../log/receipt.ts"
import { BudgetExceeded } from "../reasons.ts"
import { type Charge, empty, holding } from "../tally.ts"
import { type NamedRefusal, refusalOf } from "./admission.ts"
import { holdIn, holdName, type HoldRecord, storedAccountHold, tallyFrom } from "./holdRecord.ts"
import { type AccountHold, netOfEnclosing, storable } from "./holdTotals.ts"
import { LocalAccount } from "./localAccount.ts"
import { type Notice, takeNotices } from "./notices.ts"
import { clientWriter, lapsedName } from "./record.ts"
import { DAY_MILLIS } from "./window.ts"
import type { WorkingCopy } from "./workingCopy.ts"

/** A hold can be settled late for this long. An ended one is kept only to answer a repeat. */
const OPEN_MILLIS = 30 * DAY_MILLIS
const ENDED_MILLIS = 600_000

/** The owner of some holds, and the accounts that they are on. */
export interface Client extends Pick<HoldRecord, "agent" | "lease" | "leaseMillis" | "around"> {
  readonly owner: string
  readonly accounts: ReadonlyArray<string>
  /** The model that a hold was placed for. */
  readonly model?: string | undefined
}

export const clientOf = (owner: string, { agent, lease, leaseMillis, around, legs }: HoldRecord): Client => ({
  owner,
  agent,
  lease,
  leaseMillis,
  around,
  accounts: legs.map(({ account }) => account),
  model: legs[0]?.model || undefined
})

/** An id can be used again once it has been forgotten, so what a gateway remembers of one is checked. */
export const isOf = ({ lease, accounts, around }: Client, hold: HoldRecord): boolean =>
  hold.lease === lease &&
  hold.around[0] === around[0] &&
  hold.legs.length === accounts.length &&
  hold.legs.every(({ account }, index) => account === accounts[index])

/** The items that a transaction must read for some of a client's holds. */
export const namesFor = ({ owner, lease, accounts, around }: Client, ids: ReadonlyArray<string>): Array<string> =>
  accounts
    .map((account) => lapsedName(clientWriter(owner, lease), account))
    .concat(ids.concat(around).map((id) => holdName(owner, id)))

/** A hold that has been read or placed, with its part on each account. */
interface LoadedHold {
  readonly record: HoldRecord
  readonly parts: Map<string, AccountHold>
  ended: HoldRecord["ended"]
}

/** The part of a charge that neither the holds inside this one nor those around it have already been charged. */
const addedBy = ({ amount }: Charge, hold: AccountHold | undefined): Amount => {
  const beyondInner = most(nothing, minus(amount, hold?.inner.spent ?? nothing))
  return netOfEnclosing(hold?.enclosing, holding(beyondInner, beyondInner), 0).spent
}

export class ClientAccounts {
  readonly all: ReadonlyArray<LocalAccount>
  private readonly copy: WorkingCopy
  private readonly client: Client
  private readonly holds = new Map<string, LoadedHold>()

  constructor(copy: WorkingCopy, client: Client) {
    this.copy = copy
    this.client = client
    this.all = client.accounts.map((name) => LocalAccount.resume(copy, name, clientWriter(client.owner, client.lease)))
    for (const id of client.around.toReversed()) this.load(id)
  }

  find(id: string): HoldRecord | undefined {
    return (this.holds.get(id) ?? this.load(id))?.record
  }

  room(): Room {
    return this.all.reduce(
      (room, account) => narrow(room, account, account.netOfEnclosing(this.enclosingOn(account), probe)),
      boundless
    )
  }

  refusal(
    worst: Amount,
    options: ReserveOptions,
    willPlace: boolean,
    step = options.receipt?.id
  ): NamedRefusal | undefined {
    return refusalOf(
      { step, accounts: this.all, worst, enclosingOn: (account) => this.enclosingOn(account) },
      options,
      willPlace
    )
  }

  /** Why a budget in shadow mode would have refused the hold. */
  shadowRefusal(worst: Amount): BudgetExceeded | undefined {
    return this.all.map((account) => account.shadowRefusal(worst, this.enclosingOn(account))).find(Boolean)
  }

  /** Places a hold whether or not it fits. */
  place(
    id: string,
    worst: Amount,
    certain: Amount,
    model = "",
    decided?: Pick<HoldRecord, "receiptId" | "shadow">
  ): void {
    const { agent, lease, leaseMillis, around } = this.client
    const partOn = (account: LocalAccount) =>
      account.place(worst, certain, this.enclosingOn(account), agent, storable(model))
    const record = { agent, lease, leaseMillis, around, legs: [], ...decided }
    this.holds.set(id, {
      record,
      parts: new Map(this.all.map((account) => [account.name, partOn(account)])),
      ended: undefined
    })
  }

  /** Ends a hold, or repeats the result if it has already ended. */
  settle(id: string, charge: Charge, receipt: OutcomeDraft): ChargeVerdict & { readonly nanoUsd: number } {
    const hold = this.holds.get(id) ?? this.load(id)!
    const { ended } = hold
    if (ended)
      return { ...ended, overrun: ended.overrun ? new BudgetExceeded(ended.overrun as BudgetExceeded) : undefined }

    const added = addedBy(charge, hold.parts.get(hold.record.agent))
    const model = charge.model && storable(charge.model)
    const verdict = this.all.reduce(
      (verdict, account) => account.settle(hold.parts.get(account.name)!, charge, model, verdict),
      withinLimits
    )
    this.copy.log.add(withCost(receipt, charge, added))
    return (hold.ended = { overrun: verdict.overrun, atFault: verdict.atFault, nanoUsd: added.nanoUsd })
  }

  /** Makes sure that a request for this hold, which may still be on its way, is refused. */
  cancel(id: string): void {
    const { agent, lease, leaseMillis } = this.client
    const record = { agent, lease, leaseMillis, around: [], legs: [] }
    this.holds.set(id, { record, parts: new Map(), ended: { nanoUsd: 0, atFault: false } })
  }

  /** Saves everything, which also renews the lease. Gives the notices that have come due. */
  finish(): Array<Notice> {
    const { copy, client } = this
    this.holds.forEach(({ record: { agent, lease, leaseMillis, around, receiptId, shadow }, parts, ended }, id) => {
      const legs = [...parts].map(([account, part]) => storedAccountHold(account, part))
      // The holds inside one can outlast it, and spend that had no hold has no other guard against a repeat.
      const isNeeded = !ended || (receiptId === undefined && legs.length > 0) || legs.some(({ inner }) => inner)
      const record: HoldRecord = { agent, lease, leaseMillis, around, legs, receiptId, shadow, ended }
      const forgetAtMillis = copy.nowMillis + (isNeeded ? OPEN_MILLIS : ENDED_MILLIS)
      copy.items.put(holdName(client.owner, id), JSON.stringify(record), { forgetAtMillis })
    })
    return this.all.flatMap((account) => {
      account.finish(copy, client.leaseMillis)
      return takeNotices(copy.account(account.name), copy.nowMillis)
    })
  }

  private enclosingOn({ name }: Pick<LocalAccount, "name">, around = this.client.around): AccountHold | undefined {
    return around[0] === undefined ? undefined : this.holds.get(around[0])?.parts.get(name)
  }

  private load(id: string) {
    const record = holdIn(this.copy.items, holdName(this.client.owner, id))
    if (!record) return undefined
    const parts = record.legs.map(({ account, bucket, model, own, inner, passing }): [string, AccountHold] => [
      account,
      {
        slot: { bucket, agent: record.agent, model },
        enclosing: this.enclosingOn({ name: account }, record.around),
        own: tallyFrom(own),
        inner: inner ? tallyFrom(inner) : empty,
        passing
      }
    ])
    this.holds.set(id, { record, parts: new Map(parts), ended: record.ended })
    return this.holds.get(id)
  }
}
