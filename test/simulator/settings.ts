/** What a seed decides about a world, whether its processes are simulated or real. */
import { policy } from "./agents.ts"
import { hosts } from "./provider.ts"

export const LEASE_MILLIS = 3000
export const APPROVAL_MILLIS = 1500

/**
 * In a small world a few workers fight over a few dollars, and nearly every step has a commit to itself. In a large one
 * many workers share commits, and take longer to reach a limit.
 */
const sizes = [
  { steps: 300, maxWorkers: 4, usd: [1, 1, 5, 20], lags: [0, 0, 10, 40], namedShare: 0.8 },
  { steps: 300, maxWorkers: 16, usd: [1, 5, 20, 1000], lags: [0, 0, 10, 40] },
  { steps: 6000, maxWorkers: 64, usd: [100, 300, 1000, 1000], lags: [10, 40] }
]

/** Each seed turns on its own mix of work, so that no one kind drowns the others. */
export const imagineWork = (random) => {
  const agents = ["ada", "bo", "cy"].slice(0, random.int(1, 3))
  const { steps, maxWorkers, usd, lags, namedShare = 1 } = random.pick(sizes)
  const budgetOf = () => ({ usd: random.pick(usd), per: random.pick(["life", "hour", "hour"]) })
  return {
    agents,
    budgets: new Map([...agents, "team"].map((name) => [name, budgetOf()])),
    steps,
    maxWorkers,
    maxLagMillis: random.pick(lags),
    namedShare,
    toolShare: random.pick([0, 0.05, 0.3]),
    modelShare: random.pick([0, 0.1, 0.3, 0.8]),
    mishapShare: random.pick([0, 0.1, 0.4]),
    isPriority: random.chance(0.2),
    maxCallMillis: random.pick([200, 200, 2000]),
    hasLiars: random.chance(0.15),
    waitsForApproval: random.chance(0.5),
    callsInFlight: new Set()
  }
}

export const optionsOf = ({ waitsForApproval }) => ({
  policy,
  hosts,
  approvals: { wait: waitsForApproval, expiresIn: APPROVAL_MILLIS },
  storeTimeout: 1000
})

export const telemetryOf = ({ random, oracle }) => ({
  enabled: random.chance(0.2),
  emit: (event) => oracle.heard(JSON.stringify(event), "an event")
})
