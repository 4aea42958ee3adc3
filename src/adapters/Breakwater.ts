/** Ready-made layers. To swap one service, provide yours closer to the program. */
export type { MemoryOptions, StoreOptions } from "../layers/settings.ts"
export { layerMemory, layerMemoryWith, layerStore } from "../layers/sets.ts"
export { layerTelemetry, type TelemetryOptions } from "../layers/telemetry/buffered.ts"
export { layerObservability } from "../layers/telemetry/observability.ts"
