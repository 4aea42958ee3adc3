/** What the operator and each worker have in common: a seed's world, the journal, and the product's own layer. */
import { Layer } from "effect"
import { Breakwater, Telemetry } from "../../../src/index.ts"
import { seeded } from "../../support/random.ts"
import { imagineWork, LEASE_MILLIS, optionsOf, telemetryOf } from "../settings.ts"
import { openJournal } from "./journal.ts"

/** Enough for a store that keeps up to have room for most steps, and still to reach its limits. */
const BUDGET_FACTOR = 4

export const joinWorld = ({ seed, store, signingKey, journalPath }, number) => {
  const work = imagineWork(seeded(seed))
  for (const budget of work.budgets.values()) budget.usd *= BUDGET_FACTOR
  const world = { ...work, maxWorkers: 8, random: seeded(seed * 1000 + number), oracle: openJournal(journalPath) }
  console.log = (...parts) => world.oracle.heard(parts.join(" "), "a log")
  const options = { ...optionsOf(world), store, signingKey, lease: LEASE_MILLIS, storeTimeout: 3000 }
  return { world, layer: Layer.provide(Breakwater.layerStore(options), Layer.succeed(Telemetry, telemetryOf(world))) }
}
