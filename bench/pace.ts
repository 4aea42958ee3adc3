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

/** The two sides take turns, after one round to warm up. Gives the two figures of the round with the middle ratio. */
export const middleRound = async (ours, theirs, count = ROUNDS) => {
  const rounds = []
  for (let round = 0; round <= count; round++) rounds.push({ ours: await ours(), theirs: await theirs() })
  return rounds.slice(1).toSorted((a, b) => a.ours / a.theirs - b.ours / b.theirs)[(count - 1) / 2]
}
