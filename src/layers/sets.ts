/** Every service that a session needs, ready-made. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Check from "../domain/validation.ts"
import { Accounts } from "../services/Accounts.ts"
import { Approvals } from "../services/Approvals.ts"
import { Audit } from "../services/Audit.ts"
import { Budget } from "../services/Budget.ts"
import { Clock } from "../services/Clock.ts"
import type { Services } from "../services/index.ts"
import { KillSwitch } from "../services/KillSwitch.ts"
import { Policy } from "../services/Policy.ts"
import { Telemetry } from "../services/Telemetry.ts"
import { makeApprovals } from "./approvals/approvals.ts"
import { storeDesk } from "./approvals/storeDesk.ts"
import { makeAudit } from "./audit/audit.ts"
import { effectClock } from "./clock.ts"
import { makeAccounts } from "./fleet/accounts.ts"
import { makeBudget } from "./fleet/budget.ts"
import { makeFleet } from "./fleet/fleet.ts"
import { makeKillSwitch } from "./fleet/killSwitch.ts"
import { layerCircuit } from "./memory/circuit.ts"
import { layerDetector } from "./memory/detector.ts"
import { makeListPrices } from "./pricing/listPrices.ts"
import { layerOwnPrices } from "./pricing/ownPrices.ts"
import * as Settings from "./settings.ts"

/** A service that is already provided around the layer is kept: hiding telemetry would lose events without a word. */
const unlessProvided = <Id, Service>(key: Context.Key<Id, Service>, fallback: Service) =>
  Layer.effect(
    key,
    Effect.map(
      Effect.serviceOption(key),
      Option.getOrElse(() => fallback)
    )
  )

const layerFleet = (settings: Settings.Settings) =>
  Layer.effectContext(
    Effect.gen(function* () {
      const { wallMillis } = yield* Clock
      const now = Effect.provideContext(wallMillis, yield* Effect.context<never>())
      const fleet = yield* makeFleet(settings, now)
      return Context.make(Budget, makeBudget(fleet)).pipe(
        Context.add(KillSwitch, makeKillSwitch(fleet)),
        Context.add(Accounts, makeAccounts(fleet)),
        Context.add(Audit, makeAudit(fleet)),
        Context.add(Approvals, makeApprovals(storeDesk(fleet, settings), settings, now))
      )
    })
  )

export const layerOf = (settings: Settings.Settings): Layer.Layer<Services> =>
  Layer.mergeAll(
    Layer.provideMerge(layerFleet(settings), unlessProvided(Clock, effectClock)),
    layerCircuit,
    layerDetector,
    Layer.succeed(Policy, settings.policy),
    unlessProvided(Telemetry, { enabled: false, emit: () => {} }),
    layerOwnPrices(settings.prices ?? {}, makeListPrices())
  )

const checkMemoryOptions = Check.validator("layer options", Settings.memoryFields)
export const checkStoreOptions = Check.validator("layer options", Settings.storeFields)

/** `layerMemory` with options. */
export const layerMemoryWith = (options: Settings.MemoryOptions): Layer.Layer<Services> =>
  Layer.suspend(() => {
    checkMemoryOptions(options)
    return layerOf(Settings.memorySettings(options))
  })

/** Every service in memory, with list prices, and telemetry off. */
export const layerMemory: Layer.Layer<Services> = layerMemoryWith({})

/** `layerMemory`, with agents and shared accounts in SQLite or PostgreSQL. The store is opened at its first use. */
export const layerStore = (options: Settings.StoreOptions = {}): Layer.Layer<Services> =>
  Layer.suspend(() => {
    checkStoreOptions(options)
    return layerOf(Settings.storeSettings(options))
  })
