/** Every service that a session needs, ready-made. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { hostLookup } from "../domain/hosts/lookup.ts"
import * as Check from "../domain/options/validation.ts"
import { Accounts } from "../services/Accounts.ts"
import { Approvals } from "../services/Approvals.ts"
import { Audit } from "../services/Audit.ts"
import { Budget } from "../services/Budget.ts"
import { Clock } from "../services/Clock.ts"
import { Histories } from "../services/Histories.ts"
import { Hosts } from "../services/Hosts.ts"
import type { Services } from "../services/index.ts"
import { KillSwitch } from "../services/KillSwitch.ts"
import { Policy } from "../services/Policy.ts"
import { Store } from "../services/Store.ts"
import { Telemetry } from "../services/Telemetry.ts"
import { makeApprovals } from "./approvals/approvals.ts"
import { approvalStore } from "./approvals/approvalStore.ts"
import { makeAudit } from "./audit/audit.ts"
import { layerBackground } from "./background/background.ts"
import { makeBudget } from "./budget.ts"
import { effectClock } from "./clock.ts"
import { makeAccounts } from "./fleet/accounts.ts"
import { storedHistory } from "./fleet/histories.ts"
import { makeKillSwitch } from "./fleet/killSwitch.ts"
import { storedAccounts } from "./fleet/namedAccounts.ts"
import { FleetParts, makeFleetParts } from "./fleet/parts.ts"
import { layerCircuit } from "./memory/circuit.ts"
import { layerDetector } from "./memory/detector.ts"
import { layerProviderMemory } from "./memory/providerMemory.ts"
import { overridable, unlessProvided } from "./overridable.ts"
import { layerPricing } from "./pricing/pricing.ts"
import * as Settings from "./settings.ts"
import { makeStoreClock } from "./store/clock.ts"
import type { lazyStore } from "./store/lazy.ts"
import type { StoreLocation } from "./store/location.ts"

const silent = { enabled: false, emit: () => {} }

const layerFleet = (settings: Settings.Settings<StoreLocation>, openStore?: typeof lazyStore) =>
  Layer.effectContext(
    Effect.gen(function* () {
      const clock = yield* makeStoreClock
      const fleet = yield* makeFleetParts(settings, clock, openStore)
      return Context.make(FleetParts, fleet).pipe(
        Context.add(Budget, makeBudget(storedAccounts(fleet))),
        Context.add(Policy, settings.policy),
        Context.add(Histories, (key) => storedHistory(fleet, key)),
        Context.add(KillSwitch, makeKillSwitch(fleet)),
        Context.add(Accounts, makeAccounts(fleet)),
        Context.add(Audit, makeAudit(fleet)),
        Context.add(Approvals, makeApprovals(approvalStore(fleet), settings, clock))
      )
    })
  )

const withTheRest = <Stateful>(stateful: Layer.Layer<Stateful, never, Clock>, { prices, hosts }: Settings.Settings) =>
  Layer.mergeAll(
    // Each closes before the one after it, so work in the background is charged while the store is still open.
    layerBackground.pipe(
      Layer.provideMerge(stateful),
      Layer.provideMerge(Layer.merge(unlessProvided(Clock, effectClock), unlessProvided(Telemetry, silent)))
    ),
    layerCircuit,
    layerDetector,
    layerProviderMemory,
    hosts.value ? Layer.succeed(Hosts, hostLookup(hosts.value)) : Layer.empty,
    layerPricing(prices)
  )

/** Also provides `FleetParts`, with which a gateway works on the store directly. */
export const layerOnStore = (settings: Settings.Settings<StoreLocation>, openStore?: typeof lazyStore) =>
  withTheRest(layerFleet(settings, openStore), settings)

const layerAt = (settings: Settings.Settings): Layer.Layer<Services> => {
  const { location } = settings
  if (location.kind !== "gateway") return layerOnStore({ ...settings, location })
  const load = Effect.promise(() => import("./remote/layer.ts"))
  return withTheRest(
    Layer.unwrap(Effect.map(load, ({ layerRemote }) => layerRemote({ ...settings, location }))),
    settings
  )
}

/** Unless the options name a store, one that is provided under the layer takes the place of the default. */
export const layerOf = (settings: Settings.Settings): Layer.Layer<Services> =>
  settings.store === undefined
    ? Layer.unwrap(
        Effect.map(Effect.serviceOption(Store), (store) =>
          layerAt(store._tag === "Some" ? Settings.withStore(settings, store.value) : settings)
        )
      )
    : layerAt(settings)

const checkMemoryOptions = Check.validator("layer options", Settings.memoryFields)
export const checkStoreOptions = Check.validator("layer options", Settings.storeFields)

/** `layerMemory` with options. */
export const layerMemoryWith = (options: Settings.MemoryOptions): Layer.Layer<Services> =>
  overridable(() => {
    checkMemoryOptions(options)
    return layerOf(Settings.memorySettings(options))
  })

/** Every service in memory, with list prices, and telemetry off. */
export const layerMemory: Layer.Layer<Services> = layerMemoryWith({})

/** `layerMemory`, with agents and shared accounts in SQLite, in PostgreSQL or behind a gateway. The store is opened at its first use. */
export const layerStore = (options: Settings.StoreOptions = {}): Layer.Layer<Services> =>
  overridable(() => {
    checkStoreOptions(options)
    return layerOf(Settings.storeSettings(options))
  })
