/** The session of a run. Its caps are the budget of an account of its own, so that an operator can see and raise them. */
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import { sessionValidator } from "../../domain/options/session.ts"
import type { Location } from "../../layers/store/location.ts"
import { open } from "../../programs/session.ts"
import type { RunOptions } from "./options.ts"

/** Calls in flight end by themselves, and a model can take many minutes to answer. */
const QUEUE_TIMEOUT_MILLIS = 600_000

const checkOptions = sessionValidator()

/** A gateway's key may not allow the account. The caps then hold in this process alone. */
export const openSession = Effect.fnUntraced(function* (name: string, options: RunOptions, location: Location) {
  const { usd, tokens, modelCalls, ...ownLimits } = options.limits
  const common = {
    name,
    agent: options.agent,
    limits: options.limits,
    mode: options.shadow ? ("shadow" as const) : undefined,
    allowanceUsd: options.allowanceUsd,
    allowanceTokens: options.allowanceTokens,
    detector: { polling: options.polling, progress: !options.allowLoops },
    queueTimeout: QUEUE_TIMEOUT_MILLIS
  }
  checkOptions(common)

  // In shadow mode the session keeps the caps, since it reports each call that they would have stopped.
  const register = Fleet.register(name, options.shadow ? {} : { usd, tokens, modelCalls })
  const hasAccount = yield* location.kind === "gateway" ? Effect.isSuccess(register) : Effect.as(register, true)
  const inAccount = { ...common, accounts: [name], limits: options.shadow ? options.limits : ownLimits }
  return yield* open(hasAccount ? inAccount : common, { around: undefined })
})
