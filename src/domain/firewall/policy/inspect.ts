/** Walks a call's arguments, and hands each to the analyser for its kind. */
import type { BuiltInRule, Surroundings } from "./builtIn.ts"
import type { Kinds } from "./decision.ts"
import { Findings } from "./findings.ts"
import { commandAcross, commandIn, fileCommandOf, invocations, linesIn } from "./invocation.ts"
import { type KeyRole, type ToolTraits, traitsOf } from "./names.ts"
import { type Data, isList, isRecord, unpacked } from "./plainData.ts"
import {
  type Field,
  fieldsOf,
  parametersOf,
  type Reading,
  readingsOf,
  type Scope,
  statedKind,
  traitsBeside
} from "./readings.ts"

interface Inspection extends Scope {
  readonly findings: Findings
  /** The keys met so far. */
  readonly keys: Set<string>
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

/** In what only looks like data, a field may still have its kind stated. */
const readStated = (inspection: Inspection, value: Data): void => {
  const { kinds, within } = inspection
  if (within === "data" || Object.keys(kinds).length === 0) return
  if (isList(value)) for (const item of value) readStated(inspection, item)
  else if (isRecord(value))
    for (const [key, item] of Object.entries(value)) {
      if (statedKind(kinds, key)) readRecord(inspection, { [key]: item })
      else readStated(inspection, item)
    }
}

const read = (inspection: Inspection, value: Data, reading: Reading): void => {
  if (reading === "data") return readStated(inspection, value)
  const data = unpacked(value)
  if (data === undefined) inspection.findings.tooComplex()
  else if (typeof data === "string") readText(inspection, data, reading)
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

  const fileCommand = fileCommandOf(traits, fields)
  if (fileCommand) findings.shell(fileCommand)

  let isFirstCommand = true
  readingsOf({ ...outer, traits }, fields).forEach((reading, index) => {
    const { key, role, value } = fields[index]!
    const within = statedKind(kinds, key) ?? (reading === outer.within ? reading : undefined)
    const inspection = { ...outer, traits, findings, within }
    // A key can be put into a query too, as a column's name.
    if (key.includes(";")) findings.text(key)
    if (reading !== "shell" && reading !== "perhapsShell" && reading !== "datastore")
      return read(inspection, value, reading)
    const command = commandIn(unpacked(value), key)
    if (command === undefined) return read(inspection, value, reading)

    for (const line of linesIn(command, key)) findings.perhapsShell(line)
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
  const [traits, findings] = [traitsOf(tool), new Findings(where)]
  const inspection: Inspection = { traits, kinds, within: "call", findings, keys: new Set() }
  if (isRecord(args) && !statedKind(kinds, "0")) readRecord(inspection, args)
  else {
    const list = isList(args) ? args : [args]
    readFields(inspection, parametersOf(traits, list))
    const command = Object.values(kinds).includes("data") ? undefined : commandAcross(traits, list)
    for (const way of command ? invocations(command, traits) : []) findings.perhapsShell(way)
  }
  return findings.tally.rules
}
