/** Whether the way that a step ended is true, and whether a stop had a cause. */
import { nanoOf, sum, worstOwed } from "./owed.ts"

const brokenFates = ["refuse", "reset", "cut"]

/** `isIntact` means that the caller got just what the operation or the provider gave. */
export const isTrue = (world, step, { ending, isIntact, chargedUsd }) => {
  const { started, model, kind, process } = step
  switch (ending.split(" ")[0]) {
    case "StepBlocked":
      return !started
    case "StepInterrupted":
      return kind === "proxy" || (started && nanoOf(chargedUsd) >= (model ? step.billed : step.max))
    case "StepOverran":
      return model ? step.wasCutByGuard : step.hasWorked && world.hasLiars
    case "broken":
      // The proxy does not pass on half an event, which might be a tool call.
      if (kind === "proxy" && step.fate === "truncate") return true
      return brokenFates.includes(step.fate) || process.link.hasCrashed
    case "cancelled":
    case "aborted":
    case "unread":
      return true
    default:
      return isIntact
  }
}

/** `isPassable` gives whether the worst cases on an account add up to more than its budget. */
export const isDeserved = (world, step, reason, { isPassable, wasKilled }) => {
  const { session, process } = step
  const any = (test) => session.lineage.some(test)
  // The proxy gives only a reason's tag.
  const anyAccount = (named, test) => (step.kind === "proxy" ? session.accounts : [named]).some(test)
  switch (reason._tag) {
    case "BudgetExceeded":
      return reason.account === undefined && step.kind !== "proxy"
        ? any((each) => sum(each.all, worstOwed) > nanoOf(each.limits.usd ?? Infinity))
        : anyAccount(reason.account, isPassable)
    case "BudgetContended":
      if (step.kind === "proxy") return session.accounts.some(isPassable)
      return (
        reason.held > 0 || reason.stalledMillis !== undefined || process.isTroubled() || reason.account !== undefined
      )
    case "StepLimitExceeded":
      return any(({ all, limits }) => all.length > limits.steps)
    case "DurationLimitExceeded":
      return reason.scope === "step"
        ? step.timeout !== undefined || step.outer
        : any((each) => world.nowMillis() + world.timerSlackMillis >= each.openedAtMillis + each.limits.duration)
    case "Killed":
      return anyAccount(reason.agent, wasKilled)
    case "GuardUnavailable":
      return process.isTroubled()
    case "CircuitOpen":
      return any(({ circuit }) => circuit)
    case "SessionEnded":
      return any(({ hasEnded }) => hasEnded) || process.link.hasCrashed
    case "UnpricedModel":
    case "PolicyDenied":
      return step.mustBlock
    default:
      return reason._tag.startsWith("Approval") && step.order !== undefined
  }
}
