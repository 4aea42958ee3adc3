import * as Effect from "effect/Effect"

type Run<Item, Given, E> = (item: Item, given: Given) => Effect.Effect<unknown, E>

/**
 * Runs one effect for each item, in order, until one fails. It starts at once, and leaves plain JavaScript only for an
 * effect that is not `Effect.void`. Most of a step's checks have nothing to do, and a generator would be most of their cost.
 */
export const inTurn = <Item, Given, E>(
  items: ReadonlyArray<Item>,
  run: Run<Item, Given, E>,
  given: Given,
  from = 0
): Effect.Effect<void, E> => {
  for (let index = from; index < items.length; index++) {
    const effect = run(items[index]!, given)
    if (effect === Effect.void) continue
    return index + 1 === items.length ? effect : andTheRest(effect, items, run, given, index + 1)
  }
  return Effect.void
}

// Apart, since a closure in the loop would be paid for at every turn of it.
const andTheRest = <Item, Given, E>(
  effect: Effect.Effect<unknown, E>,
  items: ReadonlyArray<Item>,
  run: Run<Item, Given, E>,
  given: Given,
  from: number
) => Effect.flatMap(effect, () => inTurn(items, run, given, from))

const apply = <Given, E>(stage: (given: Given) => Effect.Effect<void, E>, given: Given) => stage(given)

/** Puts one value through stages. A stage may do its work as soon as it is called. */
export const through = <Given, E>(stages: ReadonlyArray<(given: Given) => Effect.Effect<void, E>>, given: Given) =>
  inTurn(stages, apply<Given, E>, given)
