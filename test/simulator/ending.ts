/** How a step ended, as plain data for the oracle. */
import { Cause, Exit } from "effect"
import { isStop } from "../../src/domain/errors.ts"

export const stopEnding = (stop) => {
  const { _tag, account, agent, held, scope, stalledMillis } = stop.reason
  return {
    ending: `${stop._tag} ${_tag}`,
    reason: { _tag, account, agent, held, scope, stalledMillis },
    chargedUsd: stop.chargedUsd,
    text: `${stop.message} ${JSON.stringify(stop)}`
  }
}

export const endingOf = (exit, { onSuccess, onFailure }) => {
  if (Exit.isSuccess(exit)) return onSuccess(exit.value)
  if (Cause.hasInterruptsOnly(exit.cause)) return { ending: "cancelled" }
  const error = Cause.squash(exit.cause)
  if (Cause.hasDies(exit.cause)) return { ending: "defect", text: Cause.pretty(exit.cause) }
  return isStop(error) ? stopEnding(error) : { text: String(error), ...onFailure(error) }
}
