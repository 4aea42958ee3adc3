/** Lets a service that a user provides under or around a ready-made layer win over the layer's own. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { Accounts } from "../services/Accounts.ts"
import { Approvals } from "../services/Approvals.ts"
import { Audit } from "../services/Audit.ts"
import { Budget } from "../services/Budget.ts"
import { Circuit } from "../services/Circuit.ts"
import { Clock } from "../services/Clock.ts"
import { Detector } from "../services/Detector.ts"
import type { Services } from "../services/index.ts"
import { KillSwitch } from "../services/KillSwitch.ts"
import { Policy } from "../services/Policy.ts"
import { Pricing } from "../services/Pricing.ts"
import { ProviderMemory } from "../services/ProviderMemory.ts"
import { Telemetry } from "../services/Telemetry.ts"

/** For a service that the layer's other parts use while they are built. */
export const unlessProvided = <Id, Service>(key: Context.Key<Id, Service>, fallback: Service) =>
  Layer.effect(
    key,
    Effect.map(
      Effect.serviceOption(key),
      Option.getOrElse(() => fallback)
    )
  )

const keys: ReadonlyArray<Context.Key<Services, object>> = [
  Accounts,
  Approvals,
  Audit,
  Budget,
  Circuit,
  Clock,
  Detector,
  KillSwitch,
  Policy,
  Pricing,
  ProviderMemory
] as never

/** These never win, or an outer `layerMemory` would silently replace an inner layer's store and policy. */
const readyMade = new WeakSet<object>()

/** The ready-made services are built once and shared, as any layer's are. The user's are looked for at each use. */
export const overridable = (make: () => Layer.Layer<Services>): Layer.Layer<Services> => {
  const layer = Layer.suspend(make)
  return Layer.fromBuild(
    Effect.fnUntraced(function* (memoMap, scope) {
      const around = yield* Effect.context<never>()
      let services = yield* Layer.buildWithMemoMap(layer, memoMap, scope)
      for (const key of keys) {
        const [own, provided] = [Context.get(services, key), Context.getOrUndefined(around, key)]
        if (own !== provided) readyMade.add(own)
        if (provided && !readyMade.has(provided)) services = Context.add(services, key, provided)
      }
      // A gateway's Telemetry already passes events on to the one that it was built with.
      const telemetry = Context.getOrUndefined(around, Telemetry)
      return telemetry && !Context.get(services, Telemetry).enabled
        ? Context.add(services, Telemetry, telemetry)
        : services
    })
  )
}
