import { type Amount, plus, unlimited } from "../../domain/amount.ts"
import type { Kill } from "../../domain/fleet/record.ts"
import type { NamedAccount } from "../../domain/ledger.ts"
import { toNanoUsd } from "../../domain/money.ts"
import { empty, type Tally } from "../../domain/tally.ts"
import { fromCost, fromLimits } from "../../protocol/amounts.ts"
import type { AccountView } from "../../protocol/messages.ts"

/** A named account, as the gateway last reported it. */
export class RemoteAccount implements NamedAccount {
  readonly name: string
  limits: Amount = unlimited
  shadowLimits: Amount | undefined
  tally: Tally = empty
  refused = false
  renewsAtMillis: number | undefined
  windows: AccountView["windows"]
  holdsEnded = 0
  kill: Kill | null = null
  private revision = 0

  constructor(name: string) {
    this.name = name
  }

  /** Replies can arrive out of order, so an older revision is ignored unless it has a newer kill. */
  update(view: AccountView): void {
    if (view.revision < this.revision && (view.kill?.atMillis ?? 0) <= (this.kill?.atMillis ?? 0)) return
    const spent = fromCost(view.spent)
    this.revision = view.revision
    this.limits = fromLimits(view.limits)
    this.shadowLimits = view.shadowLimits && fromLimits(view.shadowLimits)
    this.tally = {
      committed: plus(spent, fromCost(view.held)),
      spent,
      confirmedNanoUsd: spent.nanoUsd - toNanoUsd(view.unconfirmedUsd)
    }
    this.refused = view.refused
    this.renewsAtMillis = view.renewsAtMillis ?? undefined
    this.windows = view.windows
    this.holdsEnded = view.holdsEnded
    this.kill = view.kill
  }
}
