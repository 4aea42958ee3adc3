/** Which argument is which. */
import type { ArgumentKind, Kinds } from "./decision.ts"
import { type KeyRole, roleOfKey, type ToolTraits, traitsOf } from "./names.ts"
import { type Data, isList, isRecord } from "./plainData.ts"

/** `anything` is known by nothing but its value. `perhapsShell` is named like a command, and may be something else. */
export type Classification = ArgumentKind | "perhapsShell" | "datastore" | "anything"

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
    if (onFiles && namesFiles && !runs && (index === first || onFiles === "delete" || onFiles === "move")) return "path"
    if (index === first)
      return runs === "shell" || (runs === "something" && isList(list[index + 1])) ? "command" : "vague"
    if (isList(value)) return "arguments"
    return runs ? "main" : "other"
  }
  return list.map((value, index) => ({ key: String(index), role: roleAt(index, value), value }))
}

const hasExtension = (value: Data): boolean => typeof value === "string" && /\.\w{1,12}$/.test(value.slice(-20))

/** Not the path of a URL, such as `/users/7`. */
const namesAFile = ({ key, value }: Field): boolean =>
  (typeof value === "string" && /^file_?path$/i.test(key)) || (key === "path" && hasExtension(value))

/** The short value of the first field with such a name. */
const settingOf = (fields: ReadonlyArray<Field>, name: RegExp): string | undefined => {
  const value = fields.find(({ key }) => name.test(key))?.value
  return typeof value === "string" && value.length < 30 ? value : undefined
}

/** A tool that runs several languages says which in an argument. */
export const traitsWithLanguage = (traits: ToolTraits, fields: ReadonlyArray<Field>): ToolTraits => {
  if (traits.runs !== "code" && traits.runs !== "something") return traits
  const { runs, isPowerShell } = traitsOf(settingOf(fields, /^(language|lang|interpreter|runtime)$/i) ?? "")
  return runs ? { ...traits, runs, isPowerShell } : traits
}

/** What is done to the paths among these fields. A tool that does many things names one, and an editor's `view` does nothing. */
export const fileActionOf = (traits: ToolTraits, fields: ReadonlyArray<Field>): ToolTraits["onFiles"] => {
  if (traits.runs || !(traits.namesFiles || (traits.onFiles && fields.some(namesAFile)))) return undefined
  const verb = settingOf(fields, /^(command|operation|action|op|mode)$/i) ?? ""
  return verb === "view" ? undefined : (traitsOf(verb).onFiles ?? traits.onFiles)
}

export const isPatch = (value: Data): value is string =>
  typeof value === "string" && value.startsWith("*** Begin Patch")

/** Tells which fields are the content of a file. With only a name for one, as in a gist or an upload, the rest is still text. */
const fileContentTest = (traits: ToolTraits, fields: ReadonlyArray<Field>): ((field: Field) => boolean) => {
  const action = fileActionOf(traits, fields)
  if (action === "write" || action === "edit") return ({ role }) => role !== "path" && role !== "command"
  if (!traits.onFiles || traits.runs) return () => false
  const isNamed = fields.some(({ key, value }) => /(path|file_?name|^key)$/i.test(key) && hasExtension(value))
  return ({ key }) => isNamed && /^(body|contents?)$/i.test(key)
}

const guess = (traits: ToolTraits, { key, role, value }: Field): Classification => {
  const { runs, program } = traits
  if (traits.onFiles && !runs && isPatch(value)) return "data"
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
  if (traits.sendsKeys && (role === "main" || role === "vague")) return "perhapsShell"
  if (isMain && runs && (traits.onlyRuns || /script|code/i.test(key))) return "perhapsShell"
  if (traits.takesData) return "data"
  return role === "vague" && !traits.searches ? "anything" : "text"
}

/** A tool that runs something, and has no argument named for it, is taken to run its first text. */
const implicitMainArgument = ({ runs, onFiles, takesData }: ToolTraits, fields: ReadonlyArray<Field>) => {
  const has = (...roles: ReadonlyArray<KeyRole>) => fields.some(({ role }) => roles.includes(role))
  if (!runs || onFiles || takesData || has("command", "sql", "main", "vague")) return undefined
  const isProgram = runs === "shell" && has("arguments")
  const field = fields.find(
    ({ role, value }) => typeof value === "string" && (role === "other" || (isProgram && role === "path"))
  )
  const kind: Classification = isProgram ? "shell" : runs === "shell" || runs === "code" ? "perhapsShell" : "anything"
  return { field, kind }
}

export const declaredKind = (kinds: Kinds, key: string): ArgumentKind | undefined =>
  Object.hasOwn(kinds, key) ? kinds[key] : undefined

export interface Scope {
  readonly traits: ToolTraits
  readonly kinds: Kinds
  /** What the fields are part of: the call itself, or a value whose kind was stated. */
  readonly within: "call" | ArgumentKind | undefined
}

/** How each field is to be read, beside the others. */
export const classifyFields = (
  { traits, kinds, within }: Scope,
  fields: ReadonlyArray<Field>
): ReadonlyArray<Classification> => {
  const isContent = fileContentTest(traits, fields)
  // Input for a program that is already running is in that program's language.
  const isInput = fields.some(({ key, value }) => key === "is_input" && (value === true || value === "true"))
  const declared = ({ key }: Field) => declaredKind(kinds, key)
  const main = within === "call" && !fields.some(declared) ? implicitMainArgument(traits, fields) : undefined
  const guesses = fields.map((field) => {
    const kind = isContent(field) ? "data" : field === main?.field ? main.kind : guess(traits, field)
    return declared(field) ?? (isInput && kind === "shell" ? "perhapsShell" : kind)
  })
  // A stated kind goes to the fields inside, unless one of them is plainly what was meant.
  const inherited = within === "call" ? undefined : within
  const matchesInherited = (kind: Classification) =>
    kind === inherited || (kind === "perhapsShell" && inherited === "shell")
  const hasMatch = guesses.some(matchesInherited)
  const resolved = guesses.map((kind, index) => {
    const inherits = hasMatch ? matchesInherited(kind) : fields[index]!.role !== "cwd"
    return declared(fields[index]!) ?? (inherits ? inherited : undefined) ?? kind
  })
  const hasStringOfKind = (kind: Classification) =>
    fields.some(
      ({ role, value }, index) => resolved[index] === kind && role !== "arguments" && typeof value === "string"
    )
  const [hasSql, hasShell] = [hasStringOfKind("sql"), hasStringOfKind("shell")]

  return fields.map((field, index) => {
    const { role, value } = field
    const isBound = hasSql && (role === "bound" || role === "arguments")
    // They are judged as parts of their command.
    const isPart = hasShell && (role === "arguments" || role === "stdin") && !isRecord(value)
    return declared(field) ?? (isBound || isPart ? "data" : resolved[index]!)
  })
}
