/** Layers for testing code that uses Breakwater, and contract suites for services of your own. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { GuardEvent } from "./domain/events.ts"
import { checkPriceOptions, type Prices } from "./domain/price.ts"
import { withOwnPrices } from "./layers/pricing/ownPrices.ts"
import { Pricing } from "./services/Pricing.ts"
import { Telemetry } from "./services/Telemetry.ts"

export { budgetContract } from "./testing/budget/suite.ts"
export { circuitContract } from "./testing/circuit.ts"
export { clockContract, type ClockContractOptions } from "./testing/clock.ts"
export type { ContractCase, LayerUnderTest } from "./testing/contract.ts"
export { detectorContract, type DetectorContractOptions } from "./testing/detector.ts"
export { storeContract } from "./testing/store/suite.ts"
export { telemetryContract } from "./testing/telemetry.ts"

/** What `recordingTelemetry` gives. */
export interface RecordingTelemetry {
  readonly layer: Layer.Layer<Telemetry>
  /** Every event so far, in order. There is no buffer to wait for. */
  readonly events: ReadonlyArray<GuardEvent>
  /** The events of one kind. */
  readonly ofTag: <Tag extends GuardEvent["_tag"]>(tag: Tag) => Array<Extract<GuardEvent, { _tag: Tag }>>
}

/** A Telemetry that keeps every event. */
export const recordingTelemetry = (): RecordingTelemetry => {
  const events: Array<GuardEvent> = []
  return {
    layer: Layer.succeed(Telemetry, { enabled: true, emit: (event) => void events.push(event) }),
    events,
    ofTag: (tag) => events.filter((event): event is Extract<GuardEvent, { _tag: typeof tag }> => event._tag === tag)
  }
}

const testPrices: Prices = { "test-model": { inputPerMillion: 1, outputPerMillion: 2 } }

/** These prices and no others, on any date. By default `test-model` costs $1 in and $2 out per million tokens. */
export const layerFixedPrices = (prices: Prices = testPrices): Layer.Layer<Pricing> => {
  checkPriceOptions({ prices })
  const priceOf = withOwnPrices(prices, () => undefined)
  return Layer.succeed(Pricing, { priceOf: (query) => Effect.sync(() => priceOf(query)) })
}
