import { invalid } from "../domain/validation.ts"

/**
 * What lies behind each guarded tool, for `retry` and `recover`. It is kept beside the function, since TypeScript carries
 * a generic signature over only to a bare one.
 */
export const makeRegistry = <Behind>(maker: string) => {
  const tools = new WeakMap<object, Behind>()
  return {
    add: <Tool extends object>(tool: Tool, behind: Behind): Tool => {
      tools.set(tool, behind)
      return tool
    },
    behind: (tool: object): Behind => {
      const behind = tools.get(tool)
      if (!behind) throw invalid("tool", `it must come from ${maker}`)
      return behind
    }
  }
}
