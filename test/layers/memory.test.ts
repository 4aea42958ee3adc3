import { describe } from "@effect/vitest"
import { Breakwater } from "breakwater"
import { accountsContract } from "../services/accounts.contract.ts"
import { approvalsContract } from "../services/approvals.contract.ts"
import { auditContract } from "../services/audit.contract.ts"
import { budgetContract } from "../services/budget.contract.ts"
import { circuitContract } from "../services/circuit.contract.ts"
import { detectorContract } from "../services/detector.contract.ts"
import { killSwitchContract } from "../services/killSwitch.contract.ts"
import { emptyMemory } from "../support/stores.ts"

describe("Budget in memory", () => budgetContract(() => Breakwater.layerMemory))
describe("an agent's Budget in memory", () => budgetContract(() => Breakwater.layerMemory, { named: true }))
describe("Accounts in memory", () => accountsContract(emptyMemory))
describe("KillSwitch in memory", () => killSwitchContract(emptyMemory))
describe("Approvals in memory", () => approvalsContract(emptyMemory))
describe("Audit in memory", () => auditContract(emptyMemory))
describe("Circuit in memory", () => circuitContract(Breakwater.layerMemory))
describe("Detector in memory", () => detectorContract(Breakwater.layerMemory))
