/** This process's one tab for each named account, and who is to hear of its kill. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Killable, killedReason } from "../../domain/fleet/admission.ts"
import { killNotice } from "../../domain/fleet/notices.ts"
import { Recent } from "../../domain/recent.ts"
import type { Halt } from "../../services/KillSwitch.ts"
import type { Notifier } from "./notifier.ts"

const MAX_REMEMBERED_KILLS = 100_000

export interface Watch {
  readonly listeners: Set<(reason: Halt) => void>
  /** The last kill that came before these listeners. */
  killSerial: number
  /** The fleet's count of changes when the account was last polled. */
  polledAt: number | undefined
}

/** This process's view of an account, which takes in what the store or a gateway says of it. */
interface View<Seen> extends Killable {
  see(seen: Seen): void
}

export class Tabs<Tab extends View<Seen>, Seen extends { readonly name: string }> {
  /** Names this process, or rather this layer, in the store. */
  readonly writer = crypto.randomUUID()
  private readonly make: (name: string, writer: string) => Tab
  readonly watches = new Map<Tab, Watch>()
  // Weak, since a server may meet a million customers, and sure never to make a second tab while the first is in use.
  private readonly byName = new Map<string, WeakRef<Tab>>()
  private readonly collected = new FinalizationRegistry<string>((name) => {
    if (!this.byName.get(name)?.deref()) this.byName.delete(name)
  })
  private readonly announced = new Recent<string, number>(MAX_REMEMBERED_KILLS)
  private readonly notifier: Notifier
  private readonly sinceMillis: number

  constructor(make: (name: string, writer: string) => Tab, notifier: Notifier, sinceMillis: number) {
    this.make = make
    this.notifier = notifier
    this.sinceMillis = sinceMillis
  }

  of(name: string): Tab {
    let tab = this.byName.get(name)?.deref()
    if (tab) return tab
    tab = this.make(name, this.writer)
    this.byName.set(name, new WeakRef(tab))
    this.collected.register(tab, name)
    return tab
  }

  /** Takes in a record that was read or written outside a tab's own transaction. */
  see(record: Seen): void {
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

  /** Listens for a kill for as long as the scope lasts. `onChange` hears of each listener that comes or goes. */
  watch(name: string, onKill: (reason: Halt) => void, onChange: () => void): Effect.Effect<void, never, Scope.Scope> {
    return Effect.suspend(() => {
      const tab = this.of(name)
      if (tab.kill?.active) return Effect.sync(() => onKill(killedReason(tab)))
      const watch = this.watches.get(tab) ?? {
        listeners: new Set(),
        killSerial: tab.kill?.serial ?? 0,
        polledAt: undefined
      }
      this.watches.set(tab, watch)
      watch.listeners.add(onKill)
      onChange()
      return Effect.addFinalizer(() =>
        Effect.sync(() => {
          if (watch.listeners.delete(onKill) && watch.listeners.size === 0) this.watches.delete(tab)
          onChange()
        })
      )
    })
  }

  /** Calls `onKill`, once for each kill. */
  announce({ name, kill }: Killable): void {
    if (!kill || this.announced.get(name) === kill.serial) return
    this.announced.set(name, kill.serial)
    this.notifier.call(killNotice(name, kill))
  }
}
