/** Once all is over: the receipts against the provider's bill, and the accounts against both. */
import { billedWithInner, exactly, isWithin, nanoOf, owed, ownCharge, sumRanges, worstOwed } from "./owed.ts"

/** A receipt has only what its step added. If a step around it had been charged first, that may be less than its cost. */
const wasCovered = ({ outer }, outcome) =>
  outer !== undefined && (outer.decision?.outcome?.place < outcome?.place || wasCovered(outer, outcome))

const auditModelCall = (oracle, step, { hold, outcome }) => {
  const { name, billed, max } = step
  oracle.expect(billed <= hold && hold <= max, "cap", () => `${name} held ${hold} of ${max}, and was billed ${billed}`)
  if (!outcome || wasCovered(step, outcome)) return
  const { cost, confirmed, how, leaf } = outcome
  const isRight = confirmed ? cost === billed : cost <= hold && !(step.fate === "answer" && how === "completed")
  oracle.expect(isRight, "books", () => `${name} held ${hold} and was billed ${billed}, but the log has ${leaf}`)
}

const auditStep = (oracle, step, decision) => {
  const { name, started, process, kind } = step
  const outcome = decision?.outcome
  const isPrevented = outcome?.how === "not-started" || oracle.log.refused.has(name)
  oracle.expect(!(started && isPrevented), "truth", () => `the log says that ${name} was prevented`)
  if (!decision) return
  if (step.model) auditModelCall(oracle, step, decision)
  if (outcome && step.inner.length === 0) {
    // A process that has crashed cannot say what it reported.
    const range = process.link.hasCrashed ? [Math.min(step.billed, step.max), worstOwed(step)] : ownCharge(step)
    if (wasCovered(step, outcome)) range[0] = 0
    oracle.expect(isWithin(outcome.cost, range), "books", () => `${name} owes ${range}, and has ${outcome.leaf}`)
  }
  const hasEnded = outcome && (started || isPrevented || kind === "proxy")
  oracle.expect(
    hasEnded || process.link.hasCrashed,
    "books",
    () => `the log allows ${name}, and ends it with ${outcome?.leaf}`
  )
}

export const audit = (oracle, statuses) => {
  const { log } = oracle
  const decisionOf = (step) => step.decision ?? (step.label && log.decisionFor(step))
  oracle.expect(log.queued.size === 0, "truth", () => `${log.queued.size} receipts never reached the log`)
  for (const step of oracle.steps) auditStep(oracle, step, decisionOf(step))

  /**
   * A hold that never ended is charged in full. But a step that had not started may have given its hold back, after a commit
   * whose reply was lost, and crashed before it could say so in the log.
   */
  const logged = (step) => {
    const { outcome, hold = 0 } = decisionOf(step) ?? {}
    return outcome ? exactly(outcome.cost) : [step.started ? hold : 0, hold]
  }
  const isLogged = (step) => step.label && step.inner.length === 0 && !wasCovered(step, decisionOf(step)?.outcome)
  const chargeOf = (step) => (step.model && isLogged(step) ? logged(step) : ownCharge(step))
  const rangeOf = (step) => {
    if (!step.process.link.hasCrashed) return owed(step, chargeOf)
    if (isLogged(step)) return logged(step)
    return [Math.min(billedWithInner(step), step.max), worstOwed(step)]
  }
  for (const { agent, lifetimeUsd, heldUsd, running } of statuses) {
    const range = sumRanges(oracle.outermostOn(agent), rangeOf)
    const shown = nanoOf(lifetimeUsd)
    oracle.expect(isWithin(shown, range), "books", () => `${agent} owes ${range.join(" to ")}, and shows ${shown}`)
    oracle.expect(heldUsd === 0 && running === 0, "books", () => `${agent} has $${heldUsd} held, ${running} running`)
  }
}
