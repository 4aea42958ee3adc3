/** The entry to this folder. Walks a tool call's arguments, and hands each to the analyser for its kind. */
import { type Data, isList, isRecord, parseIfJson } from "../../util/plainData.ts"
import type { BuiltInRule, Surroundings } from "../builtIn.ts"
import type { Kinds, ToolCall } from "../policy/decision.ts"
import {
  type Field,
  fieldsOf,
  parametersOf,
  type Classification,
  classifyFields,
  type FieldContext,
  declaredKind,
  traitsWithLanguage
} from "./classify.ts"
import { Findings } from "./findings.ts"
import { positionalCommand, commandIn, fileCommandOf, invocations, linesIn } from "./invocation.ts"
import { type KeyRole, type ToolTraits, traitsOf } from "./names.ts"
import { judgeTool } from "./toolActions.ts"

interface Inspection extends FieldContext {
  readonly findings: Findings
  /** The distinct keys seen so far. */
  readonly keys: Set<string>
}

/**
 * Whether a text should also be tried as SQL. "Drop table users" may be a title, so free text counts only if it ends in
 * a semicolon, or starts in capitals in a tool that runs things.
 */
const mayBeSql = ({ runs, searches, onFiles }: ToolTraits, text: string, kind: Classification): boolean =>
  kind === "text"
    ? (!searches && text.trimEnd().endsWith(";")) || (runs !== undefined && !onFiles && /^[A-Z]{4,} /.test(text))
    : kind === "perhapsShell" || (kind === "shell" && runs === "something")

const inspectText = ({ findings, traits }: Inspection, text: string, kind: Exclude<Classification, "data">): void => {
  findings[kind === "shell" && traits.isPowerShell ? "powerShell" : kind](text)
  if (mayBeSql(traits, text, kind)) findings.perhapsSql(text)
  if (kind !== "perhapsShell") return
  findings.datastore(text)
  if (traits.runs) findings.code(text)
  else findings.stackedSql(text)
}

/** Searches a value that was guessed to be data for nested fields whose kind is declared, and inspects those. */
const inspectDeclared = (inspection: Inspection, value: Data): void => {
  const { kinds, within } = inspection
  if (within === "data" || Object.keys(kinds).length === 0) return
  if (isList(value)) for (const item of value) inspectDeclared(inspection, item)
  else if (isRecord(value))
    for (const [key, item] of Object.entries(value)) {
      if (declaredKind(kinds, key)) inspectRecord(inspection, { [key]: item })
      else inspectDeclared(inspection, item)
    }
}

const inspectValue = (inspection: Inspection, value: Data, kind: Classification): void => {
  if (kind === "data") return inspectDeclared(inspection, value)
  const data = parseIfJson(value)
  if (data === undefined) inspection.findings.tooComplex()
  else if (typeof data === "string") inspectText(inspection, data, kind)
  else if (isList(data)) for (const item of data) inspectValue(inspection, item, kind)
  else if (isRecord(data)) {
    // MongoDB names a command by its first key.
    if (kind === "datastore") inspection.findings.datastore(`runCommand({ ${Object.keys(data)[0]}:`)
    inspectRecord(inspection, data)
  }
}

/** Classifying a new key takes time, so each new key counts against the work limit. */
const inspectRecord = (inspection: Inspection, record: Readonly<Record<string, Data>>): void => {
  const { keys, findings } = inspection
  if (Object.keys(record).every((key) => keys.has(key) || (keys.add(key) && findings.tryAddWork())))
    inspectFields(inspection, fieldsOf(record))
}

const inspectFields = (outer: Inspection, fields: ReadonlyArray<Field>): void => {
  const { kinds } = outer
  const traits = traitsWithLanguage(outer.traits, fields)
  const valueOf = (role: KeyRole) => fields.find((field) => field.role === role)?.value
  const folder = valueOf("cwd") ?? (traits.runs === "shell" ? valueOf("path") : undefined)
  const findings = typeof folder === "string" ? outer.findings.inFolder(folder) : outer.findings

  const fileCommand = fileCommandOf(traits, fields)
  if (fileCommand) findings.shell(fileCommand)

  let isFirstCommand = true
  classifyFields({ ...outer, traits }, fields).forEach((kind, index) => {
    const { key, role, value } = fields[index]!
    const within = declaredKind(kinds, key) ?? (kind === outer.within ? kind : undefined)
    const inspection = { ...outer, traits, findings, within }
    // A key can be injected into a query too, as a column name.
    if (key.includes(";")) findings.text(key)
    if (kind !== "shell" && kind !== "perhapsShell" && kind !== "datastore")
      return inspectValue(inspection, value, kind)
    const command = commandIn(parseIfJson(value), key)
    if (command === undefined) return inspectValue(inspection, value, kind)

    for (const line of linesIn(command, key)) findings.perhapsShell(line)
    const parts = isFirstCommand && role !== "arguments" ? { rest: valueOf("arguments"), stdin: valueOf("stdin") } : {}
    isFirstCommand = false
    for (const variant of invocations(command, { program: traits.program, ...parts })) {
      if (typeof variant === "string") inspectText(inspection, variant, kind)
      else if (kind === "datastore") findings.datastore(variant.join(" "))
      else findings[kind](variant)
    }
  })
}

/** No tool has more arguments than this. */
const MAX_OWN_FIELDS = 200

/** The arguments that can say what a tool does. Those that are declared to be data say nothing. */
const ownFieldsOf = (traits: ToolTraits, args: Data, kinds: Kinds): ReadonlyArray<Field> => {
  const fields = isRecord(args)
    ? fieldsOf(Object.fromEntries(Object.entries(args).slice(0, MAX_OWN_FIELDS)))
    : parametersOf(traits, [args].flat().slice(0, MAX_OWN_FIELDS)).flatMap((field) =>
        isRecord(field.value) && field.key === "1" ? ownFieldsOf(traits, field.value, kinds) : field
      )
  return fields.filter(({ key }) => declaredKind(kinds, key) !== "data")
}

export const inspect = (
  { tool, annotations = {} }: ToolCall,
  args: Data,
  kinds: Kinds,
  where: Surroundings
): ReadonlySet<BuiltInRule> => {
  const traits = traitsOf(tool)
  const findings = new Findings(traits.isRemote ? { ...where, isSandbox: false } : where)
  const inspection: Inspection = { traits, kinds, within: "call", findings, keys: new Set() }
  judgeTool(traits, ownFieldsOf(traits, args, kinds), annotations, findings)
  if (isRecord(args) && !declaredKind(kinds, "0")) inspectRecord(inspection, args)
  else {
    const list = isList(args) ? args : [args]
    inspectFields(inspection, parametersOf(traits, list))
    const command = Object.values(kinds).includes("data") ? undefined : positionalCommand(traits, list)
    for (const variant of command ? invocations(command, traits) : []) findings.perhapsShell(variant)
  }
  return findings.totals.rules
}
