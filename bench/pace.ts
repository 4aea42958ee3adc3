export const IN_FLIGHT = 64
const ROUNDS = 5
const ROUND_MILLIS = 1500

export const work = async () => {}

export const stepOptions = { maxUsd: 0.05, usage: () => ({ usd: 0.001 }) }

/** Keeps `IN_FLIGHT` steps going for as long as `goOn` says so. */
export const keepInFlight = (step, goOn) =>
  Promise.all(
    Array.from({ length: IN_FLIGHT }, async () => {
      while (goOn()) await step()
    })
  )

export const stepsPerSecond = async (step) => {
  const began = performance.now()
  let steps = 0
  await keepInFlight(step, () => performance.now() - began < ROUND_MILLIS && ++steps)
  return (steps * 1000) / (performance.now() - began)
}

/** The two sides take turns, after one round to warm up. Gives the middle round's ratio, and its two figures. */
export const medianRatio = async (ours, theirs) => {
  const rounds = []
  for (let round = 0; round <= ROUNDS; round++) {
    const figures = [await ours(), await theirs()]
    if (round > 0) rounds.push([figures[0] / figures[1], ...figures])
  }
  return rounds.toSorted(([a], [b]) => a - b)[(ROUNDS - 1) / 2]
}
