import type { ToolOptions } from "../domain/options/tool.ts"
import { invalid } from "../domain/options/validation.ts"
import type { Tried } from "../programs/plans/tool.ts"

/** One face gives effects from these, and the other a promise and a value. */
interface ToolParts<Attempted, Delivered> {
  readonly attempt: (
    self: unknown,
    parameters: ReadonlyArray<unknown>,
    retryOf?: string,
    signal?: AbortSignal
  ) => Attempted
  readonly deliver: (tried: Tried<unknown>) => Delivered
  readonly ownParameters: (given: ReadonlyArray<unknown>) => ReadonlyArray<unknown>
}

/**
 * `items.map(tool)` passes the index and the whole array after each item. Rules would judge every call on all the items,
 * so those two are dropped, for the function too, unless it declares them.
 */
export const withoutIteration = (
  given: ReadonlyArray<unknown>,
  fn: { readonly length: number },
  { parameters = [] }: Pick<ToolOptions, "parameters">
): ReadonlyArray<unknown> => {
  const [item, index, array] = given
  const isIteration =
    given.length === 3 &&
    typeof index === "number" &&
    Array.isArray(array) &&
    index in array &&
    Object.is(array[index], item)
  return isIteration ? given.slice(0, Math.max(1, fn.length, parameters.length)) : given
}

/**
 * The parts of each guarded tool, for `retry` and `recover`. They are not properties of the function, since TypeScript
 * keeps a generic signature only on a bare one.
 */
export const makeRegistry = <Attempted, Delivered>(maker: string) => {
  const tools = new WeakMap<object, ToolParts<Attempted, Delivered>>()
  return {
    add: <Tool extends object>(tool: Tool, parts: ToolParts<Attempted, Delivered>): Tool => {
      tools.set(tool, parts)
      return tool
    },
    partsOf: (tool: object): ToolParts<Attempted, Delivered> => {
      const parts = tools.get(tool)
      if (!parts) throw invalid("tool", `it must come from ${maker}`)
      return parts
    }
  }
}
