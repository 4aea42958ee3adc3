import * as Effect from "effect/Effect"
import type { Amount } from "../../domain/amount.ts"
import { Budget } from "../../services/Budget.ts"
import { type Bodies, type ContractCase, type LayerUnderTest, withLayer } from "../contract.ts"
import { accountCases } from "./accounts.ts"
import { chargeCases } from "./charges.ts"
import { holdCases } from "./holds.ts"
import { namedCases } from "./named.ts"
import { sessionCases } from "./sessions.ts"
import { LIMITS, makeSubject, type Subject } from "./subject.ts"

/**
 * The cases that a Budget must pass. They never wait for time to pass, and run on the real clock, as a store may need.
 *
 * To check named accounts too, give a function that makes the layer with these limits on these names. Each case uses new
 * names, so a store need not be emptied between them.
 */
export const budgetContract = (
  layer: LayerUnderTest<Budget> | ((namedLimits: Readonly<Record<string, Amount>>) => LayerUnderTest<Budget>)
): ReadonlyArray<ContractCase> => {
  const layerFor = typeof layer === "function" ? layer : () => layer

  const casesOf = (bodies: Bodies<Subject>, isNamed: boolean) =>
    Object.entries(bodies).map(([title, body]) => ({
      name: isNamed ? `with a named account, ${title}` : title,
      run: async () => {
        const name = isNamed ? `contract-${crypto.randomUUID()}` : undefined
        const test = withLayer(Budget, layerFor(name ? { [name]: LIMITS } : {}), function* (budget) {
          yield* body(yield* makeSubject(budget, name))
        })
        await Effect.runPromise(test)
      }
    }))

  const bodies = { ...holdCases, ...chargeCases, ...accountCases, ...sessionCases }
  return [
    ...casesOf(bodies, false),
    ...(typeof layer === "function" ? casesOf({ ...bodies, ...namedCases }, true) : [])
  ]
}
