/** Which argument is which. */
import type { ArgumentKind, Kinds } from "./decision.ts"
import { type KeyRole, roleOfKey, type ToolTraits } from "./names.ts"
import { type Data, isList, isRecord } from "./plainData.ts"

/** `anything` is known by nothing but its value. `perhapsShell` is named like a command, and may be something else. */
export type Reading = ArgumentKind | "perhapsShell" | "datastore" | "anything"

export interface Field {
  readonly key: string
  readonly role: KeyRole
  readonly value: Data
}

export const fieldsOf = (record: Readonly<Record<string, Data>>): ReadonlyArray<Field> =>
  Object.entries(record).map(([key, value]) => ({ key, role: roleOfKey(key), value }))

/** A call by position is taken to start with what it is about, as in `execFile(file, args)` and `query(sql, values)`. */
export const parametersOf = (
  { runs, onFiles, namesFiles }: ToolTraits,
  list: ReadonlyArray<Data>
): ReadonlyArray<Field> => {
  const first = list.findIndex((value) => value !== null)
  const roleAt = (index: number, value: Data): KeyRole => {
    if (onFiles && namesFiles && !runs && (index === first || onFiles !== "write")) return "path"
    if (index === first)
      return runs === "shell" || (runs === "something" && isList(list[index + 1])) ? "command" : "vague"
    if (isList(value)) return "arguments"
    return runs ? "main" : "other"
  }
  return list.map((value, index) => ({ key: String(index), role: roleAt(index, value), value }))
}

/** Not the path of a URL, such as `/users/7`. */
const namesAFile = ({ key, value }: Field): boolean =>
  typeof value === "string" && (/^file_?path$/i.test(key) || (key === "path" && /\.\w{1,12}$/.test(value.slice(-20))))

/** What is done to the paths among these fields. An editor's `view` does nothing. */
export const fileActionOf = (traits: ToolTraits, fields: ReadonlyArray<Field>): ToolTraits["onFiles"] => {
  if (!traits.onFiles || traits.runs || !(traits.namesFiles || fields.some(namesAFile))) return undefined
  return fields.some(({ role, value }) => role === "command" && value === "view") ? undefined : traits.onFiles
}

const guess = (traits: ToolTraits, { key, role }: Field): Reading => {
  const { runs, program } = traits
  if (role === "data" || role === "sql") return role
  if (role === "command")
    return runs === "sql" || runs === "datastore"
      ? runs
      : runs === "code" || !(runs || program)
        ? "perhapsShell"
        : "shell"
  if (role === "arguments" && (runs === "shell" || program)) return "shell"

  // Of a tool that writes records, `text` and `code` are columns.
  const isMain = role === "vague" || (role === "main" && !(traits.onFiles && runs !== "shell"))
  if (isMain && runs && runs !== "something") return runs
  if (isMain && runs && (traits.onlyRuns || /script|code/i.test(key))) return "perhapsShell"
  if (traits.takesData) return "data"
  return role === "vague" && !traits.searches ? "anything" : "text"
}

/** How each field is to be read, beside the others. */
export const readingsOf = (traits: ToolTraits, kinds: Kinds, fields: ReadonlyArray<Field>): ReadonlyArray<Reading> => {
  const isWritten = fileActionOf(traits, fields) === "write"
  const stated = ({ key }: Field) => (Object.hasOwn(kinds, key) ? kinds[key] : undefined)
  const alone = fields.map(
    (field) =>
      stated(field) ?? (isWritten && field.role !== "path" && field.role !== "command" ? "data" : guess(traits, field))
  )
  const hasA = (reading: Reading) =>
    fields.some(
      ({ role, value }, index) => alone[index] === reading && role !== "arguments" && typeof value === "string"
    )
  const [hasSql, hasShell] = [hasA("sql"), hasA("shell")]

  return fields.map((field, index) => {
    const { role, value } = field
    const isBound = hasSql && (role === "bound" || role === "arguments")
    // They are judged as parts of their command.
    const isPart = hasShell && (role === "arguments" || role === "stdin") && !isRecord(value)
    return stated(field) ?? (isBound || isPart ? "data" : alone[index]!)
  })
}
