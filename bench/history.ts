/** A store with 200,000 real steps behind it, against one with the same agents and next to no history. */
import { createShield } from "breakwater/promise"
import { keepInFlight, middleRound, stepOptions, work } from "./pace.ts"

const STEPS = 200_000
const AGENTS = 20
/** Each name is a row of history, as each quarter hour would be in a fleet that had run for years. */
const MODELS = 5000
const SAMPLES = 300

const fill = async (store, steps) => {
  const shield = createShield({ store })
  for (let agent = 0; agent < AGENTS; agent++) {
    await shield.register(`agent-${agent}`, { usd: 1_000_000 })
    let left = steps / AGENTS
    await shield.session({ agent: `agent-${agent}` }, (session) =>
      keepInFlight(
        () => session.step(work, { ...stepOptions, model: `model-${left % MODELS}` }),
        () => left-- > 0
      )
    )
  }
  return shield
}

const microsEach = async (call) => {
  const began = performance.now()
  for (let sample = 0; sample < SAMPLES; sample++) await call()
  return ((performance.now() - began) * 1000) / SAMPLES
}

const timings = {
  status: (shield) => microsEach(shield.status),
  "one step": (shield) =>
    shield.session({ agent: "agent-0" }, (session) => microsEach(() => session.step(work, stepOptions)))
}

export const measureHistory = async (name, newStore, oldStore) => {
  await using fresh = await fill(newStore, AGENTS)
  await using old = await fill(oldStore, STEPS)
  const rows = []
  for (const [what, time] of Object.entries(timings)) {
    const micros = await middleRound(
      () => time(old),
      () => time(fresh)
    )
    const measure = `${name}: ${what}, after ${STEPS.toLocaleString("en")} steps`
    rows.push({ measure, unit: "µs", ...micros, baseline: "a new store", target: "about 1" })
  }
  return rows
}
