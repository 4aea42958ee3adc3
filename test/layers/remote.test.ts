import { describe } from "@effect/vitest"
import { Breakwater } from "breakwater"
import { accountsContract } from "../services/accounts.contract.ts"
import { approvalsContract } from "../services/approvals.contract.ts"
import { auditContract } from "../services/audit.contract.ts"
import { budgetContract } from "../services/budget.contract.ts"
import { killSwitchContract } from "../services/killSwitch.contract.ts"
import { emptyGateway, emptyPostgresGateway } from "../support/gateway.ts"
import { postgresUrl } from "../support/stores.ts"

for (const [name, empty, skip] of [
  ["SQLite", emptyGateway, false],
  ["PostgreSQL", emptyPostgresGateway, !postgresUrl]
]) {
  const layer = () => empty().then(({ store, apiKey }) => Breakwater.layerStore({ store, apiKey }))
  describe.skipIf(skip)(`a gateway on ${name}`, () => {
    describe("Budget", () => budgetContract(layer, { named: true }))
    describe("Accounts", () => accountsContract(empty))
    describe("KillSwitch", () => killSwitchContract(empty))
    describe("Approvals", () => approvalsContract(empty))
    describe("Audit", () => auditContract(empty))
  })
}
