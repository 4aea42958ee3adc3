import assert from "node:assert/strict"
import { generateKeyPairSync } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Fleet from "../../adapters/Fleet.ts"
import * as Guard from "../../adapters/Guard.ts"
import { layerStore } from "../../layers/sets.ts"
import { Audit } from "../../services/Audit.ts"
import { Store } from "../../services/Store.ts"
import {
  assertLike,
  type Bodies,
  type ContractCase,
  endOf,
  type LayerUnderTest,
  successesOf,
  withLayer
} from "../contract.ts"
import { queryCases } from "./queries.ts"
import { transactionCases } from "./transactions.ts"

const fleetCases: Bodies<Store> = {
  *"keeps two processes to one budget, one kill switch and one log"() {
    const signingKey = String(generateKeyPairSync("ed25519").privateKey.export({ format: "pem", type: "pkcs8" }))
    const [one, two] = [yield* Layer.build(layerStore({ signingKey })), yield* Layer.build(layerStore({ signingKey }))]
    const step = Guard.session(Guard.step(Effect.void, { maxUsd: 0.1 }), { agent: "a" })

    yield* Effect.provide(Fleet.register("a", { usd: 1 }), one)
    const bursts = [one, two].map((process) => Effect.provide(successesOf(10, step), process))
    const [first, second] = yield* Effect.all(bursts, { concurrency: "unbounded" })
    assert.equal(first! + second!, 10)
    assertLike(yield* Effect.provide(Fleet.statusOf("a"), two), { spentUsd: 1, heldUsd: 0 })

    yield* Effect.provide(Fleet.killAll(), one)
    assert.equal(yield* Effect.provide(endOf(step), two), "StepBlocked Killed")
    const completed = yield* Effect.provide(Fleet.receipts({ outcome: "completed" }), one)
    assert.equal(completed.length, 10)
    yield* Effect.provide(
      Audit.use((audit) => audit.prove(completed[0]!.id)),
      two
    )
  }
}

/** The cases that a Store must pass. Each builds the layer afresh, and needs an empty store. They run in real time. */
export const storeContract = (layer: LayerUnderTest<Store>): ReadonlyArray<ContractCase> =>
  Object.entries({ ...transactionCases, ...queryCases, ...fleetCases }).map(([name, body]) => ({
    name,
    run: () => Effect.runPromise(withLayer(Store, layer, body))
  }))
