/** Some guards cover a stretch of code and not a client: a step, an Effect layer's pipeline, or a Python check. */
import type { CallSite } from "./sites.ts"
import type { Code } from "./values.ts"

/** The other names are those of calls that spend at once, so that what becomes of their result does not matter. */
const construction = /(^|[ .])([A-Z]\w+|create\w+|client|layer|layerConfig|make|init_chat_model|from_\w+)$/

/** A site is covered if it stands in such a stretch, or if the variable that holds it is used only in them. */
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
    // A client that is made in a step and handed out of it spends elsewhere.
    return everyUse.get(site.open) ?? (covers(site.start) && !isReturned(site))
  }
}
