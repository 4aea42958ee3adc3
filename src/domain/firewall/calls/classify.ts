/** Classifies each argument of a call as shell, SQL, code, text or data. */
import { type Data, isList, isRecord } from "../../util/plainData.ts"
import type { ArgumentKind, Kinds } from "../policy/decision.ts"
import { type KeyRole, roleOfKey, type ToolTraits, traitsOf } from "./names.ts"

/** `anything` has no useful name, so only its value is examined. `perhapsShell` may be a command or may be prose. */
export type Classification = ArgumentKind | "perhapsShell" | "datastore" | "anything"

export interface Field {
  readonly key: string
  readonly role: KeyRole
  readonly value: Data
}

export const fieldsOf = (record: Readonly<Record<string, Data>>): ReadonlyArray<Field> =>
  Object.entries(record).map(([key, value]) => ({ key, role: roleOfKey(key), value }))

/** Gives roles to positional arguments. The first is the main one, as in `execFile(file, args)` and `query(sql)`. */
export const parametersOf = (
  { runs, onFiles, namesFiles }: ToolTraits,
  list: ReadonlyArray<Data>
): ReadonlyArray<Field> => {
  const first = list.findIndex((value) => value !== null)
  const roleAt = (index: number, value: Data): KeyRole => {
    if (onFiles && namesFiles && !runs && (index === first || !/write|edit/.test(onFiles))) return "path"
    if (index === first)
      return runs === "shell" || (runs === "something" && isList(list[index + 1])) ? "command" : "vague"
    if (isList(value)) return "arguments"
    return runs ? "main" : "other"
  }
  return list.map((value, index) => ({ key: String(index), role: roleAt(index, value), value }))
}

const hasExtension = (value: Data): boolean => typeof value === "string" && /\.\w{1,12}$/.test(value.slice(-20))

/** Whether a field is a file's path, and not a URL's path such as `/users/7`. */
const namesAFile = ({ key, value }: Field): boolean =>
  (typeof value === "string" && /^file_?path$/i.test(key)) || (key === "path" && hasExtension(value))

/** Returns the value of the first field whose key matches, if that value is a short string. */
const settingOf = (fields: ReadonlyArray<Field>, name: RegExp): string | undefined => {
  const value = fields.find(({ key }) => name.test(key))?.value
  return typeof value === "string" && value.length < 30 ? value : undefined
}

/** Refines the traits of a tool that runs several languages, using its `language` argument. */
export const traitsWithLanguage = (traits: ToolTraits, fields: ReadonlyArray<Field>): ToolTraits => {
  if (traits.runs !== "code" && traits.runs !== "something") return traits
  const { runs, isPowerShell } = traitsOf(settingOf(fields, /^(language|lang|interpreter|runtime)$/i) ?? "")
  return runs ? { ...traits, runs, isPowerShell } : traits
}

/** Returns what the tool does to files. An argument such as `operation` can name the action, and `view` is none. */
export const fileActionOf = (traits: ToolTraits, fields: ReadonlyArray<Field>): ToolTraits["onFiles"] => {
  if (traits.runs || !(traits.namesFiles || (traits.onFiles && fields.some(namesAFile)))) return undefined
  const verb = settingOf(fields, /^(command|operation|action|op|mode)$/i) ?? ""
  return verb === "view" ? undefined : (traitsOf(verb).onFiles ?? traits.onFiles)
}

export const isPatch = (value: Data): value is string =>
  typeof value === "string" && /^\s{0,9}(\*{3} Begin Patch|diff --git |--- .*\r?\n\+{3} )/.test(value)

/**
 * Returns a test for fields that hold a file's content. When the tool writes or edits a file, that is every field but
 * the path and command. When it only names a file, as in a gist or an upload, that is just the body.
 */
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

  // In a tool that writes records, `text` and `code` are column names, not things to run.
  const isMain = role === "vague" || (role === "main" && !(traits.onFiles && runs !== "shell"))
  if (isMain && runs && runs !== "something") return runs
  if (traits.sendsKeys && (role === "main" || role === "vague")) return "perhapsShell"
  if (isMain && runs && (traits.onlyRuns || /script|code/i.test(key))) return "perhapsShell"
  if (traits.takesData) return "data"
  return role === "vague" && !traits.searches ? "anything" : "text"
}

/** If a tool runs something but no argument is named for it, assume that it runs its first string argument. */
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

export interface FieldContext {
  readonly traits: ToolTraits
  readonly kinds: Kinds
  /** Where the fields are: at the top of the call, or inside a value whose kind was declared. */
  readonly within: "call" | ArgumentKind | undefined
}

/** Classifies the fields of one object together, because the kind of a field can depend on its siblings. */
export const classifyFields = (
  { traits, kinds, within }: FieldContext,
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
  // Nested fields inherit a declared kind. If some were already guessed to be of that kind, only those inherit it.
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
    // A command's arguments and input are judged with the command, not on their own.
    const isPart = hasShell && (role === "arguments" || role === "stdin") && !isRecord(value)
    return declared(field) ?? (isBound || isPart ? "data" : resolved[index]!)
  })
}
