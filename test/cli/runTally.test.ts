import { expect, it } from "vitest"
import { Tally } from "../../src/cli/run/tally.ts"
import { UnboundedCost } from "../../src/domain/reasons.ts"

it("counts calls with no bound by their cause, so that the report names each", () => {
  const tally = new Tally()
  for (const detail of ["A search.", "An image.", "A search."]) tally.addStop(new UnboundedCost({ detail }))
  expect([...tally.stops.values()]).toMatchObject([
    { count: 2, latest: { detail: "A search." } },
    { count: 1, latest: { detail: "An image." } }
  ])
})
