import type { Code, Value } from "./values.ts"

/** Returns the value at a path such as `configuration.fetch` in a call's arguments. `""` means the first argument. */
export type OptionReader = (open: number, path: string) => Value | undefined

const MAX_SPREAD_DEPTH = 8

export const optionReader = ({ tokens, valueAt }: Code): OptionReader => {
  // Cache lookups, because many calls can share one large object.
  const known = new Map<string, Value | undefined>()

  const itemValue = (item: number, key: string, depth: number): Value | undefined => {
    if (tokens.text(item) === "...") return property(valueAt(item + 1), key, depth + 1)
    if (tokens.text(item) !== key && tokens.text(item) !== `"${key}`) return undefined
    return valueAt(/^[:=]$/.test(tokens.text(item + 1)) ? item + 2 : item)
  }

  const property = ({ literal, isAmbiguous }: Value, key: string, depth = 0): Value | undefined => {
    if (literal === undefined || depth > MAX_SPREAD_DEPTH) return undefined
    const id = `${literal} ${key}`
    if (!known.has(id)) {
      known.set(id, undefined)
      const items = tokens.items(literal)
      const values = items.map((item) => itemValue(item, key, depth))
      const last = values.findLastIndex(Boolean)
      // A later spread of an unknown object may override the property.
      const mayBeReplaced = items
        .slice(last + 1)
        .some((item) => tokens.text(item) === "..." && valueAt(item + 1).literal === undefined)
      known.set(id, values[last] && mayBeReplaced ? { ...values[last], isAmbiguous: true } : values[last])
    }
    const value = known.get(id)
    return value && isAmbiguous ? { ...value, isAmbiguous } : value
  }

  return (open, path) => {
    if (path === "") return valueAt(open + 1)
    const [key = "", ...rest] = path.split(".")
    const values = tokens
      .items(open)
      .map((item) => (tokens.text(item + 1) === "=" ? itemValue(item, key, 0) : property(valueAt(item), key)))
    return rest.reduce((value, name) => value && property(value, name), values.find(Boolean))
  }
}
