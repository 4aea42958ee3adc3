import { describe } from "@effect/vitest"
import { fleetContract } from "../services/fleet.contract.ts"
import { waitersContract } from "../services/waiters.contract.ts"
import { emptyGateway, emptyPostgresGateway } from "../support/gateway.ts"

for (const [name, empty, tags] of [
  ["SQLite", emptyGateway, []],
  ["PostgreSQL", emptyPostgresGateway, ["postgres"]]
]) {
  describe(`a gateway on ${name}`, { tags }, () => {
    fleetContract(empty)
    describe("waiters", () => waitersContract(empty))
  })
}
