import type * as Effect from "effect/Effect"
import type { Quote } from "../../../domain/quote.ts"
import type { CallCost } from "../../../domain/wire/bounds/callCost.ts"
import type { OutputLimit } from "../../../domain/wire/bounds/outputLimit.ts"
import type { InputSize } from "../../../domain/wire/wireFormat.ts"
import type { CallHistory } from "./history.ts"
import type { RecalledInput } from "./inputSize.ts"
import type { ModelRequest } from "./request.ts"
import type { Route } from "./route.ts"

export interface ModelQuote extends Quote {
  /** Absent if the request names no model. */
  readonly cost?: CallCost
  /** The output limit to write into the request, and which of the session's limits made it necessary. */
  readonly written?: (OutputLimit & { readonly by: "nanoUsd" | "tokens" }) | undefined
}

/** A call in a known format, with what its quotes have learnt so far. */
export interface MeteredCall {
  readonly request: ModelRequest
  readonly history: CallHistory
  readonly route: Route
  /** It is the same request as the step around it, through a second guarded fetch. */
  readonly isRelayed: boolean
  readonly expectsOthers: boolean
  /** Asks the provider for the size of the input. It is unset once it has been used. */
  count: Effect.Effect<InputSize | undefined> | undefined
  input?: RecalledInput
}
