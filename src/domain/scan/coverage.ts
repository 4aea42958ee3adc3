/** Handles guards that cover a region of code rather than one client: a step, an Effect pipeline, or a Python check. */
import type { CallSite } from "./sites.ts"
import type { Code } from "./values.ts"

/** Matches calls that construct a client. Any other call spends at once, so the use of its result does not matter. */
const construction = /(^|[ .])([A-Z]\w+|create\w+|client|layer|layerConfig|make|init_chat_model|from_\w+)$/

/**
 * A call site is covered if it is in a guarded region, or if the client that it creates is used only in such regions.
 */
export const coverage = ({ tokens, uses }: Code, covers: (token: number) => boolean): ((site: CallSite) => boolean) => {
  const everyUse = new Map<number | undefined, boolean>()
  for (const [token, { firstCall, origin = "" }] of uses) {
    const isClient = !/\(\).*\(\)/.test(origin.replace(/\.(pipe|Session)\(\)/g, ""))
    if (firstCall !== undefined && isClient) everyUse.set(firstCall, (everyUse.get(firstCall) ?? true) && covers(token))
  }
  const isReturned = ({ start, open }: CallSite) =>
    /^(=>|return)$/.test(tokens.text(start - (tokens.text(start - 1) === "new" ? 2 : 1))) &&
    tokens.at(tokens.at(open).next).kind !== "member"

  return (site) => {
    if (!construction.test(site.name)) return covers(site.start)
    // A client that is created in a step and returned from it spends outside that step.
    return everyUse.get(site.open) ?? (covers(site.start) && !isReturned(site))
  }
}
