import * as Effect from "effect/Effect"
import { failed } from "../../domain/log/errors.ts"
import { Audit } from "../../services/Audit.ts"
import { storeLabel } from "../root.ts"

/** Reads the state of the log, and fails if the log has no checkpoint yet. */
export const signedState = Effect.fnUntraced(function* ({ start = false } = {}) {
  const state = yield* Audit.use((audit) => audit.state({ start }))
  const { key, checkpoint, problem } = state
  if (key !== null && checkpoint !== null) return { ...state, key, checkpoint }
  return yield* failed(
    problem ? `The log has never been signed. ${problem}` : `There are no receipts in ${yield* storeLabel} yet.`
  )
})
