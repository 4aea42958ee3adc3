/** This process's one tab for each named account, and who is to hear of its kill. */
import { killNotice } from "../../domain/fleet/notices.ts"
import type { AccountRecord } from "../../domain/fleet/record.ts"
import { Tab } from "../../domain/fleet/tab.ts"
import { Killed } from "../../domain/reasons.ts"
import { Recent } from "../../domain/recent.ts"
import type { Notifier } from "./notifier.ts"

const MAX_REMEMBERED_KILLS = 100_000

export interface Watch {
  readonly listeners: Set<(reason: Killed) => void>
  /** The last kill that came before these listeners. */
  killSerial: number
  /** The fleet's count of changes when the account was last polled. */
  polledAt: number | undefined
}

export const killedReason = ({ name, kill }: Tab): Killed =>
  new Killed({ agent: name, note: kill?.reason ?? "", receiptId: kill?.receiptId })

export class Tabs {
  /** Names this process, or rather this layer, in the store. */
  readonly writer = crypto.randomUUID()
  readonly watches = new Map<Tab, Watch>()
  // Weak, since a server may meet a million customers, and sure never to make a second tab while the first is in use.
  private readonly byName = new Map<string, WeakRef<Tab>>()
  private readonly collected = new FinalizationRegistry<string>((name) => {
    if (!this.byName.get(name)?.deref()) this.byName.delete(name)
  })
  private readonly announced = new Recent<string, number>(MAX_REMEMBERED_KILLS)
  private readonly notifier: Notifier
  private readonly sinceMillis: number

  constructor(notifier: Notifier, sinceMillis: number) {
    this.notifier = notifier
    this.sinceMillis = sinceMillis
  }

  of(name: string): Tab {
    let tab = this.byName.get(name)?.deref()
    if (tab) return tab
    tab = new Tab(name, this.writer)
    this.byName.set(name, new WeakRef(tab))
    this.collected.register(tab, name)
    return tab
  }

  /** Takes in a record that was read or written outside a tab's own transaction. */
  see(record: AccountRecord): void {
    const tab = this.byName.get(record.name)?.deref()
    tab?.see(record)
    if (tab) this.passOnKill(tab)
  }

  /** A kill that was lifted before this process looked still ends the work that was running at the time. */
  passOnKill(tab: Tab): void {
    const { kill } = tab
    if (!kill) return
    const watch = this.watches.get(tab)
    const cuts = watch !== undefined && (kill.active || kill.serial > watch.killSerial)
    if (cuts || (kill.active && kill.atMillis >= this.sinceMillis)) this.announce(tab)
    if (!cuts) return
    watch.killSerial = kill.serial
    const [reason, listeners] = [killedReason(tab), [...watch.listeners]]
    for (const listener of listeners) listener(reason)
  }

  /** Calls `onKill`, once for each kill. */
  announce({ name, kill }: Pick<AccountRecord, "name" | "kill">): void {
    if (!kill || this.announced.get(name) === kill.serial) return
    this.announced.set(name, kill.serial)
    this.notifier.call(killNotice(name, kill))
  }
}
