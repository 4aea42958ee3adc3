/** A Telemetry that counts the events of each kind. */
import { type GuardEvent, Telemetry } from "breakwater"
import { Layer } from "effect"

export const layerEventCounts = (counts: Map<GuardEvent["_tag"], number>): Layer.Layer<Telemetry> =>
  Layer.succeed(Telemetry, {
    enabled: true,
    emit: ({ _tag }) => void counts.set(_tag, (counts.get(_tag) ?? 0) + 1)
  })
