import { describe } from "@effect/vitest"
import { Breakwater } from "breakwater"
import {
  budgetContract,
  circuitContract,
  clockContract,
  detectorContract,
  recordingTelemetry,
  storeContract,
  telemetryContract
} from "breakwater/testing"
import { Effect } from "effect"
import { accountsContract } from "../services/accounts.contract.ts"
import { approvalsContract } from "../services/approvals.contract.ts"
import { auditContract } from "../services/audit.contract.ts"
import { customersContract } from "../services/customers.contract.ts"
import { killSwitchContract } from "../services/killSwitch.contract.ts"
import { manyAccountsContract } from "../services/manyAccounts.contract.ts"
import { builtInStore, itPasses, withAgents } from "../support/contracts.ts"
import { emptyMemory } from "../support/stores.ts"

describe("Budget in memory", () => itPasses(budgetContract(withAgents(emptyMemory))))
describe("Accounts in memory", () => accountsContract(emptyMemory))
describe("customers in memory", () => customersContract(emptyMemory))
describe("many accounts in memory", () => manyAccountsContract(emptyMemory))
describe("Store in memory", () => itPasses(storeContract(builtInStore(emptyMemory))))
describe("KillSwitch in memory", () => killSwitchContract(emptyMemory))
describe("Approvals in memory", () => approvalsContract(emptyMemory))
describe("Audit in memory", () => auditContract(emptyMemory))
describe("Circuit in memory", () => itPasses(circuitContract(Breakwater.layerMemory)))
describe("Clock", () => itPasses(clockContract(Breakwater.layerMemory)))

describe.each([{}, { progress: false, maxLoops: 3 }, { progress: false, maxToolRepetitions: 3 }])(
  "Detector with %j",
  (options) =>
    itPasses(detectorContract(Breakwater.layerMemory, { options, loop: { name: "search", tool: "search", args: {} } }))
)

describe.each([
  ["off", Breakwater.layerMemory],
  ["with a sink", Breakwater.layerTelemetry({ sink: () => Effect.void })],
  ["as spans and metrics", Breakwater.layerObservability],
  ["recorded", recordingTelemetry().layer]
])("Telemetry %s", (_name, layer) => itPasses(telemetryContract(layer)))
