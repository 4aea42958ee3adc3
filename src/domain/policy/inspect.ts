/** Works out which argument is which, and hands each to its analyser. */
import type { BuiltInRule, Surroundings } from "./builtIn.ts"
import type { ArgumentKind, Kinds } from "./decision.ts"
import { Findings } from "./findings.ts"
import { commandIn, invocations } from "./invocation.ts"
import { type KeyRole, roleOfKey, type ToolTraits, traitsOf } from "./names.ts"
import { type Data, isList, isRecord, plainData } from "./plainData.ts"

type Reading = ArgumentKind | "perhapsShell" | "datastore" | "anything"

interface Field {
  readonly key: string
  readonly role: KeyRole
  readonly value: Data
}

interface Inspection {
  readonly traits: ToolTraits
  readonly kinds: Kinds
  readonly findings: Findings
}

/** `writes` says that the arguments around it are those of a file that is being written. */
const readingOf = ({ runs, program, searches, takesData }: ToolTraits, role: KeyRole, writes: boolean): Reading => {
  if (role === "data" || (writes && role !== "path" && role !== "command")) return "data"
  if (role === "sql") return "sql"
  const isMain = role === "command" || role === "vague" || role === "main"
  if (runs === "sql" && (role === "bound" || role === "arguments")) return "data"
  if (runs && runs !== "something" && isMain) return runs === "code" && role === "command" ? "perhapsShell" : runs
  if (role === "command") return runs || program ? "shell" : "perhapsShell"
  if (role === "arguments" && (runs === "shell" || program)) return "shell"
  if (takesData) return "data"
  if (runs && (isMain || role === "arguments")) return "perhapsShell"
  return role === "vague" && !searches ? "anything" : "text"
}

/** As a model's arguments arrive, before anybody has parsed them. */
const parsedJson = (text: string): Data | undefined => {
  try {
    return /^\s*\{\s*"/.test(text) ? plainData(JSON.parse(text)) : undefined
  } catch {
    return undefined
  }
}

const readText = ({ findings, traits }: Inspection, text: string, reading: Exclude<Reading, "data">): void => {
  findings[reading](text)
  // A title can be "Drop table users". With a semicolon, it is a statement.
  if (reading === "text" && !traits.searches && text.trimEnd().endsWith(";")) findings.perhapsSql(text)
  if (reading !== "perhapsShell") return
  findings.perhapsSql(text)
  findings.datastore(text)
  if (traits.runs) findings.code(text)
}

const read = (inspection: Inspection, value: Data, reading: Reading): void => {
  if (reading === "data") return
  const data = (typeof value === "string" && parsedJson(value)) || value
  if (typeof data === "string") readText(inspection, data, reading)
  else if (isList(data)) for (const item of data) read(inspection, item, reading)
  else if (isRecord(data)) readFields(inspection, fieldsOf(data))
}

const fieldsOf = (record: Readonly<Record<string, Data>>): ReadonlyArray<Field> =>
  Object.entries(record).map(([key, value]) => ({ key, role: roleOfKey(key), value }))

/** A call by position is taken to start with what it is about, as in `execFile(file, args)` and `query(sql, values)`. */
const parametersOf = ({ runs, onFiles, namesFiles }: ToolTraits, list: ReadonlyArray<Data>): ReadonlyArray<Field> => {
  const first = list.findIndex((value) => value !== null)
  const roleAt = (index: number, value: Data): KeyRole => {
    if (onFiles && namesFiles && !runs && (index === first || onFiles !== "write")) return "path"
    if (index === first) return runs === "shell" || (runs === "something" && list.length > 1) ? "command" : "vague"
    if (isList(value)) return "arguments"
    return runs ? "main" : "other"
  }
  return list.map((value, index) => ({ key: String(index), role: roleAt(index, value), value }))
}

const fileCommands = { write: ["tee", "--"], delete: ["rm", "-rf", "--"], move: ["mv", "--"] }

const readFields = (outer: Inspection, fields: ReadonlyArray<Field>): void => {
  const { traits, kinds } = outer
  const valueOf = (role: KeyRole) => fields.find((field) => field.role === role)?.value
  const folder = valueOf("cwd") ?? (traits.runs === "shell" ? valueOf("path") : undefined)
  const inspection = typeof folder === "string" ? { ...outer, findings: outer.findings.inFolder(folder) } : outer
  const { findings } = inspection

  const paths = fields
    .flatMap(({ role, value }) => (role === "path" ? value : []))
    .filter((path) => typeof path === "string")
  const onFiles = traits.namesFiles && valueOf("command") !== "view" ? traits.onFiles : undefined
  if (onFiles && paths.length > 0) findings.perhapsShell([...fileCommands[onFiles], ...paths])
  const writes =
    traits.onFiles === "write" &&
    !traits.runs &&
    (traits.namesFiles || fields.some(({ key }) => /^(path|file_?(path|name))$/i.test(key)))

  const hasCommand = valueOf("command") !== undefined
  for (const { key, role, value } of fields) {
    // A key can be put into a query too, as a column's name.
    if (key.includes(";")) findings.text(key)
    const isPart = hasCommand && traits.runs !== "sql" && (role === "arguments" || role === "stdin") && !isRecord(value)
    const reading = Object.hasOwn(kinds, key) ? kinds[key]! : isPart ? "data" : readingOf(traits, role, writes)
    const isSource = reading === "shell" || reading === "perhapsShell" || reading === "datastore"
    const command = isSource && !(typeof value === "string" && parsedJson(value)) ? commandIn(value, key) : undefined
    if (command === undefined) {
      read(inspection, value, reading)
      continue
    }
    const parts = {
      program: traits.program,
      rest: role === "arguments" ? undefined : valueOf("arguments"),
      stdin: valueOf("stdin")
    }
    for (const way of invocations(command, parts)) {
      if (typeof way === "string") read(inspection, way, reading)
      else if (reading === "datastore") findings.datastore(way.join(" "))
      else findings[reading as "shell" | "perhapsShell"](way)
    }
  }
}

export const inspect = (tool: string, args: Data, kinds: Kinds, where: Surroundings): ReadonlySet<BuiltInRule> => {
  const inspection = { traits: traitsOf(tool), kinds, findings: new Findings(where) }
  readFields(
    inspection,
    isRecord(args) ? fieldsOf(args) : parametersOf(inspection.traits, isList(args) ? args : [args])
  )
  return inspection.findings.rules
}
