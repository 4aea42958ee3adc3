/** A store that a fleet has used for a month. At `scale` 10 it has ten times as much of everything. */
import { DatabaseSync } from "node:sqlite"
import { Clock } from "breakwater"
import { createShield } from "breakwater/promise"
import { Effect, Layer } from "effect"
import { keepInFlight, stepOptions, work } from "./pace.ts"

const [AGENTS, ENDED_RUNS, STEPS, APPROVALS] = [1000, 1000, 5000, 100]
/** Each of this many agents has spent in every hour of the month. */
const BUSY_AGENTS = 100
const HOUR_MILLIS = 3_600_000

const budgets = [
  { usd: 50, per: "day" },
  { usd: 500, per: "month", timeZone: "America/New_York" },
  { usd: 20, tokens: 5e6, per: "day", timeZone: "Asia/Kolkata", also: [{ usd: 2, rolling: "5 minutes" }] },
  { usd: 1000 }
]

const times = (count, each) => {
  let next = 0
  return keepInFlight(
    () => each(next++),
    () => next < count
  )
}

/** They last worked two days ago, so their windows have to be renewed as they are read. */
const addIdleAccounts = async (store, scale) => {
  const layer = Layer.succeed(Clock, {
    wallMillis: Effect.sync(() => Date.now() - 48 * HOUR_MILLIS),
    monotonicMillis: Effect.sync(() => performance.now()),
    sleep: Effect.sleep
  })
  await using shield = createShield({ store, layer })
  const add = async (name, n) => {
    await shield.register(name, budgets[n % budgets.length])
    await shield.recordSpend(name, { usd: ((n * 7919) % 100) / 100 })
  }
  await times(AGENTS * scale, (n) => add(`team-${n}`, n))
  await times(ENDED_RUNS * scale, (n) => add(`run/claude-${n.toString(16).padStart(8, "0")}`, 3))
}

/** Written directly, since real steps would take minutes. */
const addHistory = (store, scale) => {
  using database = new DatabaseSync(store)
  database.exec(`
    WITH RECURSIVE hours (hour) AS (SELECT 720 UNION ALL SELECT hour - 1 FROM hours WHERE hour > 1),
      agents (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM agents WHERE n + 1 < ${BUSY_AGENTS * scale})
    INSERT INTO breakwater_spend
    SELECT 'team-' || n, (unixepoch() / 3600 - hour) * ${HOUR_MILLIS}, 'team-' || n, 'model-' || ((n + hour) % 3), 1e7 + n, 0, 9000, 3
    FROM hours, agents`)
}

const addRecentWork = async (store, scale) => {
  const policy = { rules: [{ id: "deploy", outcome: "ask", tool: "deploy" }] }
  await using shield = createShield({ store, policy })
  const agents = BUSY_AGENTS * scale
  await times(agents, (n) =>
    shield.session({ agent: `team-${n}` }, async (session) => {
      for (let step = 0; step < (STEPS * scale) / agents; step++) await session.step(work, stepOptions)
    })
  )
  const deploy = shield.tool("deploy", work)
  await times(APPROVALS * scale, (n) =>
    shield
      .session({ agent: `team-${n % agents}` }, () =>
        deploy({ n, manifest: "replicas: 3\n".repeat(n % 10 ? 100 : 10_000) })
      )
      .catch(() => {})
  )
}

export const fleetIn = async (store, scale) => {
  await addIdleAccounts(store, scale)
  addHistory(store, scale)
  await addRecentWork(store, scale)
  return store
}
