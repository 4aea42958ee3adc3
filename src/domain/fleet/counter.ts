/**
 * A gateway's side of the books. It remembers nothing between transactions: it takes a client's tabs up from the store,
 * works on them as that client would on its own, and puts them back.
 */
import { type Amount, nothing } from "../amount.ts"
import { boundless, narrow, probe, type Room, type Verdict, withinLimits } from "../balance.ts"
import type { Terms } from "../ledger.ts"
import { costed, type Ending } from "../log/receipt.ts"
import { BudgetExceeded } from "../reasons.ts"
import { empty, type ModelCharge } from "../tally.ts"
import { type NamedRefusal, refusalOf } from "./admission.ts"
import type { Books } from "./books.ts"
import { holdIn, holdName, type HoldRecord, storedLeg, tallyFrom } from "./holdRecord.ts"
import { type Notice, takeNotices } from "./notices.ts"
import { type Leg, storable } from "./position.ts"
import { clientWriter, lapsedName } from "./record.ts"
import { Tab } from "./tab.ts"
import { DAY_MILLIS } from "./window.ts"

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
  readonly legs: Map<string, Leg>
  ended: HoldRecord["ended"]
}

export class Counter {
  readonly tabs: ReadonlyArray<Tab>
  private readonly books: Books
  private readonly client: Client
  private readonly holds = new Map<string, Held>()

  constructor(books: Books, client: Client) {
    this.books = books
    this.client = client
    this.tabs = client.accounts.map((name) => Tab.resume(books, name, clientWriter(client.owner, client.lease)))
    for (const id of client.around.toReversed()) this.load(id)
  }

  find(id: string): HoldRecord | undefined {
    return (this.holds.get(id) ?? this.load(id))?.record
  }

  room(): Room {
    return this.tabs.reduce((room, tab) => narrow(room, tab, tab.reaching(this.enclosingOn(tab), probe)), boundless)
  }

  refusal(worst: Amount, terms: Terms, willPlace: boolean): NamedRefusal | undefined {
    return refusalOf({ tabs: this.tabs, worst, enclosingOn: (tab) => this.enclosingOn(tab) }, terms, willPlace)
  }

  /** Places a hold whether or not it fits. */
  place(id: string, worst: Amount, certain: Amount, model = "", receiptId?: string): void {
    const { agent, lease, leaseMillis, around } = this.client
    const legOn = (tab: Tab) => tab.place(worst, certain, this.enclosingOn(tab), agent, storable(model))
    const record = { agent, lease, leaseMillis, around, legs: [], receiptId }
    this.holds.set(id, { record, legs: new Map(this.tabs.map((tab) => [tab.name, legOn(tab)])), ended: undefined })
  }

  /** Ends a hold, or says again what its end came to. */
  settle(id: string, charge: ModelCharge, receipt: Ending): Verdict & { readonly nanoUsd: number } {
    const hold = this.holds.get(id) ?? this.load(id)!
    const { ended } = hold
    if (ended)
      return { ...ended, overrun: ended.overrun ? new BudgetExceeded(ended.overrun as BudgetExceeded) : undefined }

    const model = charge.model && storable(charge.model)
    const verdict = this.tabs.reduce((so, tab) => tab.settle(hold.legs.get(tab.name)!, charge, model, so), withinLimits)
    const inner = hold.legs.get(hold.record.agent)?.inner.spent ?? nothing
    const net = (figure: "nanoUsd" | "tokens") => Math.max(0, charge.amount[figure] - inner[figure])
    const added = { steps: 0, nanoUsd: net("nanoUsd"), tokens: net("tokens"), modelCalls: 0 }
    this.books.log.add(costed(receipt, charge, added))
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
    const { books, client } = this
    this.holds.forEach(({ record: { agent, lease, leaseMillis, around, receiptId }, legs: byAccount, ended }, id) => {
      const legs = [...byAccount].map(([account, leg]) => storedLeg(account, leg))
      // The holds inside one can outlast it, and spend that had no hold has no other guard against a repeat.
      const isNeeded = !ended || (receiptId === undefined && legs.length > 0) || legs.some(({ inner }) => inner)
      const record: HoldRecord = { agent, lease, leaseMillis, around, legs, receiptId, ended }
      const forgetAtMillis = books.nowMillis + (isNeeded ? OPEN_MILLIS : ENDED_MILLIS)
      books.items.put(holdName(client.owner, id), JSON.stringify(record), { forgetAtMillis })
    })
    return this.tabs.flatMap((tab) => {
      tab.finish(books, client.leaseMillis)
      return takeNotices(books.account(tab.name), books.nowMillis)
    })
  }

  private enclosingOn({ name }: Pick<Tab, "name">, around = this.client.around): Leg | undefined {
    return around[0] === undefined ? undefined : this.holds.get(around[0])?.legs.get(name)
  }

  private load(id: string) {
    const record = holdIn(this.books.items, holdName(this.client.owner, id))
    if (!record) return undefined
    const legs = record.legs.map(({ account, bucket, model, own, inner }): [string, Leg] => [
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
