import type { Stop } from "../../domain/errors.ts"
import type { Reason } from "../../domain/reasons.ts"
import { adviceAsFlags } from "../../domain/wire/bounds/allowance.ts"

/** An agent behind the proxy has no options to set, so advice that names one is replaced. */
const reworded = (reason: Reason): string => {
  if (reason._tag === "BudgetContended") return `${reason.figures} Try again later.`
  return adviceAsFlags(reason.message, "the gateway").replace(
    /, or (set your own output limit and give the session|in code with the option) .*/,
    "."
  )
}

const openings = {
  StepBlocked: "Breakwater blocked this call.",
  StepInterrupted: "Breakwater cut this call off.",
  StepOverran: "Breakwater stopped this call."
}

export const explain = (stop: Stop): string => `${openings[stop._tag]} ${reworded(stop.reason)}`
