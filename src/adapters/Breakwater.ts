/** Ready-made layers. To swap one service, provide yours closer to the program. */
export { layerMemory, layerMemoryWith, layerStore } from "../layers/sets.ts"
export { layerTelemetry } from "../layers/telemetry/buffered.ts"
export { layerObservability } from "../layers/telemetry/observability.ts"
