import * as Schema from "effect/Schema"
import type { Mutable } from "effect/Types"
import { BoundedMap } from "./util/boundedMap.ts"

const MAX_REMEMBERED = 1000

/**
 * Turns one kind of stored record into text, and back.
 *
 * A commit mostly reads what the last one wrote, and checking that again would be a fifth of its work. So the latest text
 * under each name is remembered with its record. Callers get a shallow copy, and must not change a nested value in place.
 */
export const recordCodec = <A extends object, I>(schema: Schema.Codec<A, I>) => {
  const parse = Schema.decodeSync(Schema.fromJsonString(schema))
  const latest = new BoundedMap<string, { readonly text: string; readonly record: A }>(MAX_REMEMBERED)
  return {
    decode: (text: string, name = ""): Mutable<A> => {
      if (latest.get(name)?.text !== text) latest.set(name, { text, record: parse(text) })
      return { ...latest.get(name)!.record }
    },
    encode: (record: A, name = ""): string => {
      const text = JSON.stringify(record)
      latest.set(name, { text, record: { ...record } })
      return text
    }
  }
}
