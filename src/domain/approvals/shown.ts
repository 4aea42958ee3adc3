/** A call's arguments as the approver sees them. */
import type { Json } from "effect/Schema"
import { visible } from "../util/text.ts"
import { MASK, maskSecretsIn, mayMask, namesSecret } from "./secrets.ts"

export const MAX_SHOWN_MIB = 1

/** A line break is shown as `↵`, since an escape could be mistaken for the two characters `\n`. */
const showText = (text: string): string =>
  visible(text.replaceAll("\n", "↵").replaceAll("\t", "⇥")).replace(
    /\p{Default_Ignorable_Code_Point}/gu,
    (character) => `\\u{${character.codePointAt(0)!.toString(16)}}`
  )

const isNameOfSecret = (name: Json | undefined, value: Json): boolean =>
  typeof name === "string" && /^[\w-]+$/.test(name) && namesSecret(name, value)

/** In a list, a secret may come after its flag (`--token`, value) or after its name (name, value). */
const showList = (list: ReadonlyArray<Json>, isSecret: boolean, mayBePair: boolean): Json =>
  list.map((item, index) => {
    const before = list[index - 1]
    const isLabel = (typeof before === "string" && before.startsWith("--")) || (mayBePair && list.length === 2)
    return show(item, isSecret || (isLabel && isNameOfSecret(before, item)), true)
  })

const showRecord = (record: { readonly [key: string]: Json }, isSecret: boolean): Json => {
  const fields = new Map<string, Json>()
  for (const [key, value] of Object.entries(record)) {
    const isNamed =
      namesSecret(key, value) || (key === "value" && isNameOfSecret(record["name"] ?? record["key"], value))
    // Two keys that look alike must not hide each other.
    let label = showText(key)
    while (fields.has(label)) label += ` (${fields.size})`
    fields.set(label, show(value, isSecret || isNamed, false))
  }
  return Object.fromEntries(fields)
}

const show = (data: Json, isSecret: boolean, isInList: boolean): Json => {
  if (isSecret && (typeof data === "number" || (typeof data === "string" && mayMask(data)))) return MASK
  if (typeof data === "string") return showText(maskSecretsIn(data))
  if (typeof data !== "object" || data === null) return data
  return Array.isArray(data) ? showList(data, isSecret, isInList) : showRecord(data as Record<string, Json>, isSecret)
}

export const shown = (data: Json): Json => show(data, false, false)
