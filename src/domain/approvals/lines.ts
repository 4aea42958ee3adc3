import type { Json } from "effect/Schema"

/** Lays out arguments for a person, as a label and a text for each value. A text starts a new line after each `↵`. */
export const linesOf = (args: Json, path = ""): Array<readonly [label: string, text: string]> => {
  const entries = typeof args === "object" && args !== null ? Object.entries(args) : []
  const isList = Array.isArray(args)
  if (entries.length === 0 || (isList && path !== "" && entries.every(([, item]) => typeof item !== "object"))) {
    const isBare = typeof args === "string" && args !== "" && args === args.trim()
    return [[path || "arguments", isBare ? args.replaceAll(/↵(?!$)/g, "↵\n") : JSON.stringify(args)]]
  }
  const labelOf = (key: string) =>
    isList ? `${path}[${key}]` : `${path && `${path}.`}${/^[\w$-]+$/.test(key) ? key : JSON.stringify(key)}`
  return entries.flatMap(([key, value]) => linesOf(value, labelOf(key)))
}
