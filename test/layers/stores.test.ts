import { describe } from "@effect/vitest"
import { budgetContract, storeContract } from "breakwater/testing"
import { accountsContract } from "../services/accounts.contract.ts"
import { approvalsContract } from "../services/approvals.contract.ts"
import { auditContract } from "../services/audit.contract.ts"
import { customersContract } from "../services/customers.contract.ts"
import { durabilityContract } from "../services/durability.contract.ts"
import { killSwitchContract } from "../services/killSwitch.contract.ts"
import { manyAccountsContract } from "../services/manyAccounts.contract.ts"
import { waitersContract } from "../services/waiters.contract.ts"
import { builtInStore, itPasses, withAgents } from "../support/contracts.ts"
import { durableStores } from "../support/stores.ts"

for (const { name, empty, tags } of durableStores) {
  describe(name, { tags }, () => {
    describe("Store", () => itPasses(storeContract(builtInStore(empty))))
    describe("Budget", () => itPasses(budgetContract(withAgents(empty))))
    describe("Accounts", () => accountsContract(empty))
    describe("customers", () => customersContract(empty))
    describe("many accounts", () => manyAccountsContract(empty))
    describe("waiters", () => waitersContract(empty))
    describe("KillSwitch", () => killSwitchContract(empty))
    describe("Approvals", () => approvalsContract(empty))
    describe("Audit", () => auditContract(empty))
    describe("durability", () => durabilityContract(empty))
  })
}
