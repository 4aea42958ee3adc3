import { Accounts, Breakwater, Store } from "breakwater"
import { Effect, Layer } from "effect"
import { it } from "vitest"
import { lazyStore } from "../../src/layers/store/lazy.ts"
import { locate } from "../../src/layers/store/location.ts"

export const itPasses = (cases) => {
  for (const { name, run } of cases) it(name, run)
}

/** For `budgetContract`: the ready-made layer on an empty store, with an agent registered for each named limit. */
export const withAgents = (empty) => (namedLimits) => {
  const register = ([name, { nanoUsd, tokens, modelCalls }]) =>
    Accounts.use((accounts) => accounts.register(name, { usd: nanoUsd / 1e9, tokens, modelCalls }))
  const layer = Effect.promise(() => empty().then(({ store, apiKey }) => Breakwater.layerStore({ store, apiKey })))
  return Layer.provideMerge(
    Layer.effectDiscard(Effect.forEach(Object.entries(namedLimits), register)),
    Layer.unwrap(layer)
  )
}

/** For `storeContract`: one of the package's own stores, empty. */
export const builtInStore = (empty) =>
  Layer.effect(
    Store,
    Effect.flatMap(
      Effect.promise(() => empty()),
      ({ store }) => lazyStore(locate(store), Effect.sync(Date.now))
    )
  )
