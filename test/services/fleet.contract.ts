import { budgetContract } from "breakwater/testing"
import { describe } from "vitest"
import { itPasses, withAgents } from "../support/contracts.ts"
import { accountsContract } from "./accounts.contract.ts"
import { approvalsContract } from "./approvals.contract.ts"
import { auditContract } from "./audit.contract.ts"
import { customersContract } from "./customers.contract.ts"
import { killSwitchContract } from "./killSwitch.contract.ts"
import { manyAccountsContract } from "./manyAccounts.contract.ts"

/** The contracts that hold wherever a fleet is kept: in memory, in a database or behind a gateway. */
export const fleetContract = (empty) => {
  describe("Budget", () => itPasses(budgetContract(withAgents(empty))))
  describe("Accounts", () => accountsContract(empty))
  describe("customers", () => customersContract(empty))
  describe("many accounts", { tags: "stress" }, () => manyAccountsContract(empty))
  describe("KillSwitch", () => killSwitchContract(empty))
  describe("Approvals", () => approvalsContract(empty))
  describe("Audit", () => auditContract(empty))
}
