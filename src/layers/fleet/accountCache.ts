/** This process's one tab for each named account, and who is to hear of its kill. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Killable, killedReason } from "../../domain/fleet/admission.ts"
import { killNotice } from "../../domain/fleet/notices.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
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
  update(seen: Seen): void
}

export class AccountCache<LocalAccount extends View<Seen>, Seen extends { readonly name: string }> {
  /** Names this process, or rather this layer, in the store. */
  readonly writer = crypto.randomUUID()
  private readonly make: (name: string, writer: string) => LocalAccount
  readonly watches = new Map<LocalAccount, Watch>()
  // Weak, since a server may meet a million customers, and sure never to make a second tab while the first is in use.
  private readonly byName = new Map<string, WeakRef<LocalAccount>>()
  private readonly collected = new FinalizationRegistry<string>((name) => {
    if (!this.byName.get(name)?.deref()) this.byName.delete(name)
  })
  private readonly announced = new BoundedMap<string, number>(MAX_REMEMBERED_KILLS)
  private readonly notifier: Notifier
  private readonly sinceMillis: number

  constructor(make: (name: string, writer: string) => LocalAccount, notifier: Notifier, sinceMillis: number) {
    this.make = make
    this.notifier = notifier
    this.sinceMillis = sinceMillis
  }

  of(name: string): LocalAccount {
    let localAccount = this.byName.get(name)?.deref()
    if (localAccount) return localAccount
    localAccount = this.make(name, this.writer)
    this.byName.set(name, new WeakRef(localAccount))
    this.collected.register(localAccount, name)
    return localAccount
  }

  /** Takes in a record that was read or written outside a tab's own transaction. */
  update(record: Seen): void {
    const localAccount = this.byName.get(record.name)?.deref()
    localAccount?.update(record)
    if (localAccount) this.passOnKill(localAccount)
  }

  /** A kill that was lifted before this process looked still ends the work that was running at the time. */
  passOnKill(localAccount: LocalAccount): void {
    const { kill } = localAccount
    if (!kill) return
    const watch = this.watches.get(localAccount)
    const cuts = watch !== undefined && (kill.active || kill.serial > watch.killSerial)
    if (cuts || (kill.active && kill.atMillis >= this.sinceMillis)) this.announce(localAccount)
    if (!cuts) return
    watch.killSerial = kill.serial
    const [reason, listeners] = [killedReason(localAccount), [...watch.listeners]]
    for (const listener of listeners) listener(reason)
  }

  /** Listens for a kill for as long as the scope lasts. `onChange` hears of each listener that comes or goes. */
  watch(name: string, onKill: (reason: Halt) => void, onChange: () => void): Effect.Effect<void, never, Scope.Scope> {
    return Effect.suspend(() => {
      const localAccount = this.of(name)
      if (localAccount.kill?.active) return Effect.sync(() => onKill(killedReason(localAccount)))
      const watch = this.watches.get(localAccount) ?? {
        listeners: new Set(),
        killSerial: localAccount.kill?.serial ?? 0,
        polledAt: undefined
      }
      this.watches.set(localAccount, watch)
      watch.listeners.add(onKill)
      onChange()
      return Effect.addFinalizer(() =>
        Effect.sync(() => {
          if (watch.listeners.delete(onKill) && watch.listeners.size === 0) this.watches.delete(localAccount)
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
