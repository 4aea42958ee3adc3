import { expect, it } from "vitest"
import { RunTotals } from "../../src/cli/run/totals.ts"
import { UnboundedCost } from "../../src/domain/reasons.ts"

it("counts calls with no bound by their cause, so that the report names each", () => {
  const totals = new RunTotals()
  for (const detail of ["A search.", "An image.", "A search."]) totals.addStop(new UnboundedCost({ detail }))
  expect([...totals.stops.values()]).toMatchObject([
    { count: 2, latest: { detail: "A search." } },
    { count: 1, latest: { detail: "An image." } }
  ])
})
