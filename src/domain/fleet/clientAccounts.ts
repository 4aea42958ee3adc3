/**
 * A gateway's side of the books. It remembers nothing between transactions: it takes a client's tabs up from the store,
 * works on them as that client would on its own, and puts them back.
 */
import { type Amount, nothing } from "../amount.ts"
import { boundless, narrow, probe, type Room, type Verdict, withinLimits } from "../balance.ts"
import type { ReserveOptions } from "../ledger.ts"
import { withCost, type OutcomeDraft } from "../log/receipt.ts"
import { BudgetExceeded } from "../reasons.ts"
import { empty, type ModelCharge } from "../tally.ts"
import { type NamedRefusal, refusalOf } from "./admission.ts"
import { holdIn, holdName, type HoldRecord, storedAccountHold, tallyFrom } from "./holdRecord.ts"
import { type AccountHold, storable } from "./holdTotals.ts"
import { LocalAccount } from "./localAccount.ts"
import { type Notice, takeNotices } from "./notices.ts"
import { clientWriter, lapsedName } from "./record.ts"
import { DAY_MILLIS } from "./window.ts"
import type { WorkingCopy } from "./workingCopy.ts"

/** A hold can be settled late for this long. An ended one is kept only to answer a repeat. */
const OPEN_MILLIS = 30 * DAY_MILLIS
const ENDED_MILLIS = 600_000

/** Whose holds, on which accounts. */
export interface Client extends Pick<HoldRecord, "agent" | "lease" | "leaseMillis" | "around"> {
  readonly owner: string
  readonly accounts: ReadonlyArray<string>
  /** The one that a hold was placed for. */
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

/** A hold that has been read or placed, with its legs by account. */
interface Held {
  readonly record: HoldRecord
  readonly legs: Map<string, AccountHold>
  ended: HoldRecord["ended"]
}

export class ClientAccounts {
  readonly localAccounts: ReadonlyArray<LocalAccount>
  private readonly copy: WorkingCopy
  private readonly client: Client
  private readonly holds = new Map<string, Held>()

  constructor(copy: WorkingCopy, client: Client) {
    this.copy = copy
    this.client = client
    this.localAccounts = client.accounts.map((name) =>
      LocalAccount.resume(copy, name, clientWriter(client.owner, client.lease))
    )
    for (const id of client.around.toReversed()) this.load(id)
  }

  find(id: string): HoldRecord | undefined {
    return (this.holds.get(id) ?? this.load(id))?.record
  }

  room(): Room {
    return this.localAccounts.reduce(
      (room, localAccount) =>
        narrow(room, localAccount, localAccount.netOfEnclosing(this.enclosingOn(localAccount), probe)),
      boundless
    )
  }

  refusal(worst: Amount, terms: ReserveOptions, willPlace: boolean): NamedRefusal | undefined {
    return refusalOf(
      { localAccounts: this.localAccounts, worst, enclosingOn: (localAccount) => this.enclosingOn(localAccount) },
      terms,
      willPlace
    )
  }

  /** Places a hold whether or not it fits. */
  place(id: string, worst: Amount, certain: Amount, model = "", receiptId?: string): void {
    const { agent, lease, leaseMillis, around } = this.client
    const legOn = (localAccount: LocalAccount) =>
      localAccount.place(worst, certain, this.enclosingOn(localAccount), agent, storable(model))
    const record = { agent, lease, leaseMillis, around, legs: [], receiptId }
    this.holds.set(id, {
      record,
      legs: new Map(this.localAccounts.map((localAccount) => [localAccount.name, legOn(localAccount)])),
      ended: undefined
    })
  }

  /** Ends a hold, or says again what its end came to. */
  settle(id: string, charge: ModelCharge, receipt: OutcomeDraft): Verdict & { readonly nanoUsd: number } {
    const hold = this.holds.get(id) ?? this.load(id)!
    const { ended } = hold
    if (ended)
      return { ...ended, overrun: ended.overrun ? new BudgetExceeded(ended.overrun as BudgetExceeded) : undefined }

    const model = charge.model && storable(charge.model)
    const verdict = this.localAccounts.reduce(
      (so, localAccount) => localAccount.settle(hold.legs.get(localAccount.name)!, charge, model, so),
      withinLimits
    )
    const inner = hold.legs.get(hold.record.agent)?.inner.spent ?? nothing
    const net = (figure: "nanoUsd" | "tokens") => Math.max(0, charge.amount[figure] - inner[figure])
    const added = { steps: 0, nanoUsd: net("nanoUsd"), tokens: net("tokens"), modelCalls: 0 }
    this.copy.log.add(withCost(receipt, charge, added))
    return (hold.ended = { overrun: verdict.overrun, atFault: verdict.atFault, nanoUsd: added.nanoUsd })
  }

  /** Shuts out a request for this hold that may still be on its way. */
  cancel(id: string): void {
    const { agent, lease, leaseMillis } = this.client
    const record = { agent, lease, leaseMillis, around: [], legs: [] }
    this.holds.set(id, { record, legs: new Map(), ended: { nanoUsd: 0, atFault: false } })
  }

  /** Puts everything back, which also renews the lease. Gives the notices that have come due. */
  finish(): Array<Notice> {
    const { copy, client } = this
    this.holds.forEach(({ record: { agent, lease, leaseMillis, around, receiptId }, legs: byAccount, ended }, id) => {
      const legs = [...byAccount].map(([account, accountHold]) => storedAccountHold(account, accountHold))
      // The holds inside one can outlast it, and spend that had no hold has no other guard against a repeat.
      const isNeeded = !ended || (receiptId === undefined && legs.length > 0) || legs.some(({ inner }) => inner)
      const record: HoldRecord = { agent, lease, leaseMillis, around, legs, receiptId, ended }
      const forgetAtMillis = copy.nowMillis + (isNeeded ? OPEN_MILLIS : ENDED_MILLIS)
      copy.items.put(holdName(client.owner, id), JSON.stringify(record), { forgetAtMillis })
    })
    return this.localAccounts.flatMap((localAccount) => {
      localAccount.finish(copy, client.leaseMillis)
      return takeNotices(copy.account(localAccount.name), copy.nowMillis)
    })
  }

  private enclosingOn({ name }: Pick<LocalAccount, "name">, around = this.client.around): AccountHold | undefined {
    return around[0] === undefined ? undefined : this.holds.get(around[0])?.legs.get(name)
  }

  private load(id: string) {
    const record = holdIn(this.copy.items, holdName(this.client.owner, id))
    if (!record) return undefined
    const legs = record.legs.map(({ account, bucket, model, own, inner }): [string, AccountHold] => [
      account,
      {
        slot: { bucket, agent: record.agent, model },
        enclosing: this.enclosingOn({ name: account }, record.around),
        own: tallyFrom(own),
        inner: inner ? tallyFrom(inner) : empty
      }
    ])
    this.holds.set(id, { record, legs: new Map(legs), ended: record.ended })
    return this.holds.get(id)
  }
}
