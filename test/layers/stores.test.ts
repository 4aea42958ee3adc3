import { describe } from "@effect/vitest"
import { Breakwater } from "breakwater"
import { accountsContract } from "../services/accounts.contract.ts"
import { approvalsContract } from "../services/approvals.contract.ts"
import { auditContract } from "../services/audit.contract.ts"
import { budgetContract } from "../services/budget.contract.ts"
import { durabilityContract } from "../services/durability.contract.ts"
import { killSwitchContract } from "../services/killSwitch.contract.ts"
import { durableStores } from "../support/stores.ts"

for (const { name, empty, skip } of durableStores) {
  const layer = async () => Breakwater.layerStore({ store: (await empty()).store })
  describe.skipIf(skip)(name, () => {
    describe("Budget", () => budgetContract(layer, { named: true }))
    describe("Accounts", () => accountsContract(empty))
    describe("KillSwitch", () => killSwitchContract(empty))
    describe("Approvals", () => approvalsContract(empty))
    describe("Audit", () => auditContract(empty))
    describe("durability", () => durabilityContract(empty))
  })
}
