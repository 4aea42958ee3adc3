import { invalid } from "../domain/options/validation.ts"
import type { Tried } from "../programs/tool.ts"

/** One face gives effects from these, and the other a promise and a value. */
interface Behind<Attempted, Delivered> {
  readonly attempt: (
    self: unknown,
    parameters: ReadonlyArray<unknown>,
    retryOf?: string,
    signal?: AbortSignal
  ) => Attempted
  readonly deliver: (tried: Tried<unknown>) => Delivered
}

/**
 * What lies behind each guarded tool, for `retry` and `recover`. It is kept beside the function, since TypeScript carries
 * a generic signature over only to a bare one.
 */
export const makeRegistry = <Attempted, Delivered>(maker: string) => {
  const tools = new WeakMap<object, Behind<Attempted, Delivered>>()
  return {
    add: <Tool extends object>(tool: Tool, behind: Behind<Attempted, Delivered>): Tool => {
      tools.set(tool, behind)
      return tool
    },
    behind: (tool: object): Behind<Attempted, Delivered> => {
      const behind = tools.get(tool)
      if (!behind) throw invalid("tool", `it must come from ${maker}`)
      return behind
    }
  }
}
