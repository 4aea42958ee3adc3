import { describe } from "@effect/vitest"
import { storeContract } from "breakwater/testing"
import { durabilityContract } from "../services/durability.contract.ts"
import { fleetContract } from "../services/fleet.contract.ts"
import { waitersContract } from "../services/waiters.contract.ts"
import { builtInStore, itPasses } from "../support/contracts.ts"
import { durableStores } from "../support/stores.ts"

for (const { name, empty, tags } of durableStores) {
  describe(name, { tags }, () => {
    describe("Store", () => itPasses(storeContract(builtInStore(empty))))
    fleetContract(empty)
    describe("waiters", () => waitersContract(empty))
    describe("durability", () => durabilityContract(empty))
  })
}
