/** Walks a call's arguments, and hands each to the analyser for its kind. */
import type { BuiltInRule, Surroundings } from "./builtIn.ts"
import type { Kinds } from "./decision.ts"
import { Findings } from "./findings.ts"
import { commandIn, fileCommandOf, invocations } from "./invocation.ts"
import { type KeyRole, type ToolTraits, traitsOf } from "./names.ts"
import { type Data, isList, isRecord, plainData } from "./plainData.ts"
import { type Field, fieldsOf, parametersOf, type Reading, readingsOf, traitsBeside } from "./readings.ts"

interface Inspection {
  readonly traits: ToolTraits
  readonly kinds: Kinds
  readonly findings: Findings
  /** The keys met so far. */
  readonly keys: Set<string>
}

/** A model's arguments arrive as JSON, and a tool may be given them so. */
const unpacked = (value: Data): Data => {
  try {
    return (typeof value === "string" && /^\s*\{\s*"/.test(value) && plainData(JSON.parse(value))) || value
  } catch {
    return value
  }
}

/** A title can be "Drop table users". With a semicolon, or in capitals for a tool that runs things, it is a statement. */
const mayBeSql = ({ runs, searches, onFiles }: ToolTraits, text: string, reading: Reading): boolean =>
  reading === "text"
    ? (!searches && text.trimEnd().endsWith(";")) || (runs !== undefined && !onFiles && /^[A-Z]{4,} /.test(text))
    : reading === "perhapsShell" || (reading === "shell" && runs === "something")

const readText = ({ findings, traits }: Inspection, text: string, reading: Exclude<Reading, "data">): void => {
  findings[reading === "shell" && traits.isPowerShell ? "powerShell" : reading](text)
  if (mayBeSql(traits, text, reading)) findings.perhapsSql(text)
  if (reading !== "perhapsShell") return
  findings.datastore(text)
  if (traits.runs) findings.code(text)
  else findings.stackedSql(text)
}

const read = (inspection: Inspection, value: Data, reading: Reading): void => {
  if (reading === "data") return
  const data = unpacked(value)
  if (typeof data === "string") readText(inspection, data, reading)
  else if (isList(data)) for (const item of data) read(inspection, item, reading)
  else if (isRecord(data)) {
    // MongoDB names a command by its first key.
    if (reading === "datastore") inspection.findings.datastore(`runCommand({ ${Object.keys(data)[0]}:`)
    readRecord(inspection, data)
  }
}

/** Making sense of a new key is work too. */
const readRecord = (inspection: Inspection, record: Readonly<Record<string, Data>>): void => {
  const { keys, findings } = inspection
  if (Object.keys(record).every((key) => keys.has(key) || (keys.add(key) && findings.affords())))
    readFields(inspection, fieldsOf(record))
}

const readFields = (outer: Inspection, fields: ReadonlyArray<Field>): void => {
  const { kinds } = outer
  const traits = traitsBeside(outer.traits, fields)
  const valueOf = (role: KeyRole) => fields.find((field) => field.role === role)?.value
  const folder = valueOf("cwd") ?? (traits.runs === "shell" ? valueOf("path") : undefined)
  const findings = typeof folder === "string" ? outer.findings.inFolder(folder) : outer.findings
  const inspection = { ...outer, traits, findings }

  const fileCommand = fileCommandOf(traits, fields)
  if (fileCommand) findings.shell(fileCommand)

  let isFirstCommand = true
  readingsOf(traits, kinds, fields).forEach((reading, index) => {
    const { key, role, value } = fields[index]!
    // A key can be put into a query too, as a column's name.
    if (key.includes(";")) findings.text(key)
    if (reading !== "shell" && reading !== "perhapsShell" && reading !== "datastore")
      return read(inspection, value, reading)
    const command = commandIn(unpacked(value), key)
    if (command === undefined) return read(inspection, value, reading)

    const parts = isFirstCommand && role !== "arguments" ? { rest: valueOf("arguments"), stdin: valueOf("stdin") } : {}
    isFirstCommand = false
    for (const way of invocations(command, { program: traits.program, ...parts })) {
      if (typeof way === "string") readText(inspection, way, reading)
      else if (reading === "datastore") findings.datastore(way.join(" "))
      else findings[reading](way)
    }
  })
}

export const inspect = (tool: string, args: Data, kinds: Kinds, where: Surroundings): ReadonlySet<BuiltInRule> => {
  const inspection = { traits: traitsOf(tool), kinds, findings: new Findings(where), keys: new Set<string>() }
  if (isRecord(args)) readRecord(inspection, args)
  else readFields(inspection, parametersOf(inspection.traits, isList(args) ? args : [args]))
  return inspection.findings.tally.rules
}
