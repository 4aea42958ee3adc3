/**
 * What the books may say of a step, as the least and the most, in billionths of a dollar.
 *
 * A declared step has a `max` and a `cost`. A model call's `max` is a loose ceiling from the documented bounds. Each has
 * `billed`, which is the provider's own figure.
 */
export const nanoOf = (usd) => Math.round(usd * 1e9)

export const sum = (items, figureOf) => items.reduce((total, item) => total + figureOf(item), 0)

export const sumRanges = (items, rangeOf) =>
  items.map((item) => rangeOf(item)).reduce((total, range) => [total[0] + range[0], total[1] + range[1]], [0, 0])

export const exactly = (figure) => [figure, figure]

export const isWithin = (figure, [least, most]) => figure >= least && figure <= most

/** The guard has certainly seen how these calls ended. */
const isKnown = ({ ending, fate, kind }) =>
  ending?.startsWith("StepBlocked") ||
  ending?.startsWith("StepOverran") ||
  (ending === "completed" && fate === "answer") ||
  (ending === "error status" && fate === "error") ||
  (ending === "broken" && fate === "refuse" && kind !== "proxy")

/** Without the steps inside it. */
export const ownCharge = (step) => {
  if (!step.model) return exactly(step.started ? (step.reported ?? step.max) : 0)
  // A proxy may have sent a request that never arrived.
  if (!step.started && step.kind !== "proxy") return exactly(0)
  return isKnown(step) ? exactly(step.billed) : [step.billed, step.max]
}

/** A step is charged no less than the steps inside it. */
export const owed = (step, chargeOf = ownCharge) => {
  const inner = sumRanges(step.inner, (each) => owed(each, chargeOf))
  return chargeOf(step).map((own, side) => Math.max(own, inner[side]))
}

export const worstOwed = (step) => Math.max(step.max, step.cost ?? 0, sum(step.inner, worstOwed))

export const billedWithInner = (step) => step.billed + sum(step.inner, billedWithInner)
