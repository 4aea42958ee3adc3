import { describe } from "@effect/vitest"
import { Breakwater } from "breakwater"
import {
  circuitContract,
  clockContract,
  detectorContract,
  recordingTelemetry,
  storeContract,
  telemetryContract
} from "breakwater/testing"
import { Effect } from "effect"
import { fleetContract } from "../services/fleet.contract.ts"
import { builtInStore, itPasses } from "../support/contracts.ts"
import { emptyMemory } from "../support/stores.ts"

describe("in memory", () => fleetContract(emptyMemory))
describe("Store in memory", () => itPasses(storeContract(builtInStore(emptyMemory))))
describe("Circuit in memory", () => itPasses(circuitContract(Breakwater.layerMemory)))
describe("Clock", () => itPasses(clockContract(Breakwater.layerMemory)))

describe.each([{}, { progress: false, maxLoops: 3 }, { progress: false, maxToolRepetitions: 3 }])(
  "Detector with %j",
  (options) =>
    itPasses(detectorContract(Breakwater.layerMemory, { options, loop: { name: "search", tool: "search", args: {} } }))
)

describe.each([
  ["off", Breakwater.layerMemory],
  ["with a sink", Breakwater.layerTelemetry({ sink: () => Effect.void })],
  ["as spans and metrics", Breakwater.layerObservability],
  ["recorded", recordingTelemetry().layer]
])("Telemetry %s", (_name, layer) => itPasses(telemetryContract(layer)))
