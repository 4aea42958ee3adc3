/** This process's one copy of each named account, and the listeners for its kill. */
import * as Effect from "effect/Effect"
import { type Killable, killedReason } from "../../domain/fleet/admission.ts"
import { killNotice } from "../../domain/fleet/notices.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import type { Halt, KillSwitch } from "../../services/KillSwitch.ts"
import type { Notifier } from "../notices/notifier.ts"

const MAX_REMEMBERED_KILLS = 100_000

/** How often watched accounts are checked for a kill. An account that was loaded more recently counts as current. */
export const KILL_POLL_MILLIS = 100

interface Watch {
  readonly listeners: Set<(reason: Halt) => void>
  /** The serial number of the last kill that these listeners need not be told of. */
  killSerial: number
  /** The fleet's count of changes when the account was last polled. */
  seenChanges?: number
}

/** `State` is what a store or a gateway says of an account. */
interface Cached<State> extends Killable {
  update(state: State): void
}

export class AccountCache<Account extends Cached<State>, State extends { readonly name: string }> {
  /** Identifies this layer in the store. */
  readonly writer = crypto.randomUUID()
  readonly watches = new Map<Account, Watch>()
  /** How many listeners keep the process alive. */
  foregroundListeners = 0
  private readonly make: (name: string, writer: string) => Account
  // Weak, since a server may meet a million customers. An account that is still in use is never made a second time.
  private readonly byName = new Map<string, WeakRef<Account>>()
  private readonly collected = new FinalizationRegistry<string>((name) => {
    if (!this.byName.get(name)?.deref()) this.byName.delete(name)
  })
  private readonly loadedAtMillis = new WeakMap<Account, number>()
  private readonly announced = new BoundedMap<string, number>(MAX_REMEMBERED_KILLS)
  private readonly notifier: Notifier
  private readonly startedAtMillis: number

  constructor(make: (name: string, writer: string) => Account, notifier: Notifier, startedAtMillis: number) {
    this.make = make
    this.notifier = notifier
    this.startedAtMillis = startedAtMillis
  }

  of(name: string): Account {
    let account = this.byName.get(name)?.deref()
    if (account) return account
    account = this.make(name, this.writer)
    this.byName.set(name, new WeakRef(account))
    this.collected.register(account, name)
    return account
  }

  /** How long ago the account was last loaded. */
  ageMillis(account: Account): number {
    return performance.now() - (this.loadedAtMillis.get(account) ?? -Infinity)
  }

  /** Updates a cached account from a read, or from a write that did not go through the commit loop. */
  update(state: State): void {
    const account = this.byName.get(state.name)?.deref()
    account?.update(state)
    if (account) this.afterLoad(account)
  }

  /** Tells the listeners of a new kill. One that has already been lifted still ends the work that was running. */
  afterLoad(account: Account): void {
    this.loadedAtMillis.set(account, performance.now())
    const { kill } = account
    if (!kill) return
    const watch = this.watches.get(account)
    const stopsWork = watch !== undefined && (kill.active || kill.serial > watch.killSerial)
    if (stopsWork || (kill.active && kill.atMillis >= this.startedAtMillis)) this.announce(account)
    if (!stopsWork) return
    watch.killSerial = kill.serial
    this.halt(watch, killedReason(account))
  }

  /** A listener that throws is logged, and holds up neither the others nor the commit. */
  halt({ listeners }: Watch, reason: Halt): void {
    for (const listener of Array.from(listeners))
      Effect.sync(() => listener(reason)).pipe(Effect.ignoreCause({ log: true }), Effect.runFork)
  }

  /**
   * Makes `KillSwitch.watch`. The built-in Budget has just loaded the account, so `load` is called only under another
   * Budget. `onChange` is called whenever a listener is added or removed.
   */
  watcher(
    load: (account: Account) => Effect.Effect<unknown, GuardUnavailable>,
    onChange: () => void
  ): KillSwitch["Service"]["watch"] {
    return Effect.fnUntraced(
      { self: this },
      function* (name: string, onKill: (reason: Halt) => void, { inBackground = false } = {}) {
        const account = this.of(name)
        if (!this.watches.has(account) && this.ageMillis(account) > KILL_POLL_MILLIS) yield* load(account)
        this.loadedAtMillis.delete(account)
        const add = Effect.sync(() => {
          if (!inBackground) this.foregroundListeners++
          if (account.kill?.active) return onKill(killedReason(account))
          const watch = this.watches.get(account) ?? { listeners: new Set(), killSerial: account.kill?.serial ?? 0 }
          this.watches.set(account, watch)
          watch.listeners.add(onKill)
          onChange()
        })
        yield* Effect.acquireRelease(add, () =>
          Effect.sync(() => {
            if (!inBackground) this.foregroundListeners--
            const listeners = this.watches.get(account)?.listeners
            if (listeners?.delete(onKill) && listeners.size === 0) this.watches.delete(account)
            onChange()
          })
        )
      }
    )
  }

  /** Calls the option `onKill`, once for each kill. */
  announce({ name, kill }: Killable): void {
    if (!kill || this.announced.get(name) === kill.serial) return
    this.announced.set(name, kill.serial)
    this.notifier.call(killNotice(name, kill))
  }
}
