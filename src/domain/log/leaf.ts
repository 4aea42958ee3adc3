import type { Draft } from "./receipt.ts"

/** RFC 8785 cannot encode a lone surrogate, and a model can put one in a tool's name. */
const wellFormed = (value: unknown): unknown =>
  typeof value === "string" ? value.toWellFormed() : Array.isArray(value) ? value.map(wellFormed) : value

/**
 * Encodes a receipt as RFC 8785 canonical JSON. For a flat object, that is `JSON.stringify` with sorted keys, which is
 * several times faster than a general canonicaliser.
 */
export const leafOf = (draft: Draft, index: number, at: string): string => {
  const given: Readonly<Record<string, unknown>> = draft
  const keys = ["at", "index"]
  for (const key in given) if (given[key] !== undefined && key !== "salt") keys.push(key)
  const ordered: Record<string, unknown> = {}
  for (const key of keys.toSorted()) ordered[key] = key === "at" ? at : key === "index" ? index : wellFormed(given[key])
  return JSON.stringify(ordered)
}
