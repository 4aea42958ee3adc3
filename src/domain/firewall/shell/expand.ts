/** Performs word expansion, and judges the command substitutions inside the words. */
import type { ParameterExpansionPart, ParsedScript, SyntaxNode, Word, WordPart } from "unbash"
import { unbash } from "../libraries.cjs"
import { combine, expandBraces } from "./braces.ts"
import { STEP_WORK } from "./limits.ts"
import { SEPARATOR, derivedFrom, FILE, UNKNOWN, UNSET } from "./placeholders.ts"
import type { Shell } from "./shell.ts"
import { valueOf } from "./variables.ts"

export const withHome = (text: string, shell: Shell): string => {
  if (!text.startsWith("~")) return text
  return text.replace(/^~([\w.+-]*)(?=\/|$)/, (_, user: string) =>
    user === "" ? valueOf("HOME", shell) : user === "+" ? shell.cwd : `/home/${user}`
  )
}

/** Matches a Windows path, whose backslashes are separators and not escapes. */
const windowsPath = /^([a-z]:|%\w+%|\$env:\w+|\$HOME|~)\\[\w\\.* -]*$/i

/** Words and scripts contain each other, so `walkScript` is passed in to avoid an import cycle. */
export const expander = (walkScript: (script: ParsedScript, shell: Shell) => string) => {
  const outputOf = (script: ParsedScript | undefined, shell: Shell): string =>
    script ? walkScript(script, shell.fork()) : UNKNOWN

  /** Judges the substitutions inside a node whose own value does not matter. */
  const walkSubstitutions = (node: SyntaxNode, shell: Shell, onWord?: (word: Word) => void): string => {
    if (node.type === "Script") return outputOf(node, shell)
    shell.addWork(STEP_WORK)
    if (node.type === "Word") onWord?.(node)
    unbash().forEachChild(node, (child) => walkSubstitutions(child, shell, onWord))
    return UNKNOWN
  }

  const parameter = (part: ParameterExpansionPart, shell: Shell): string => {
    const { parameter: name, operation, index, prefix } = part
    const whole = valueOf(name, shell)
    shell.addWork(whole.length)
    const position = index && text(index, shell)
    const value =
      position === undefined || /^[@*]$/.test(position) ? whole : (whole.split(SEPARATOR)[+position] ?? UNKNOWN)
    if (!operation) return prefix ? UNKNOWN : value
    if (operation.type !== "Default") {
      walkSubstitutions(operation, shell)
      const trimsSlash = operation.type === "Remove" && operation.operand.text === "/"
      return trimsSlash || value === UNSET ? value : derivedFrom(value)
    }
    const operand = text(operation.operand, shell)
    const isMissing = value === UNSET || value === ""
    const kind = operation.operator.at(-1)
    if (kind === "+") return value === "" ? "" : operand
    if (!isMissing) return value
    const replacement = kind === "?" ? UNKNOWN : operand || value
    if (kind !== "-") shell.set(name, replacement)
    return replacement
  }

  const partValue = (part: WordPart, shell: Shell): string => {
    switch (part.type) {
      case "Literal":
      case "SingleQuoted":
      case "AnsiCQuoted":
        return part.value
      case "DoubleQuoted":
      case "LocaleString":
        return joined(part.parts, shell)
      case "SimpleExpansion":
        return valueOf(part.text.slice(1), shell)
      case "ParameterExpansion":
        return shell.nested(() => parameter(part, shell))
      case "CommandExpansion":
        return outputOf(part.script, shell).trimEnd().replaceAll(FILE, UNKNOWN)
      case "ProcessSubstitution": {
        const path = `/dev/fd/${shell.analysis.work}`
        shell.write(path, outputOf(part.script, shell))
        return path
      }
      case "BraceExpansion":
        return part.parts ? `{${joined(part.parts, shell)}}` : part.text
      case "ArithmeticExpansion":
        return walkSubstitutions(part, shell)
      default:
        walkSubstitutions(part, shell)
        return part.text
    }
  }

  const expandPart = (part: WordPart, shell: Shell): string => {
    const value = partValue(part, shell)
    shell.addWork(value.length + 1)
    return value
  }

  const joined = (parts: ReadonlyArray<WordPart>, shell: Shell): string => {
    let value = ""
    for (const part of parts) value += expandPart(part, shell)
    return value
  }

  /** Expands a word without field splitting, as in an assignment. */
  const text = (word: Word, shell: Shell): string => {
    const value = word.parts ? joined(word.parts, shell) : word.value
    return word.text.startsWith("~") ? withHome(value, shell) : value
  }

  const splitParts = new Set<WordPart["type"]>(["SimpleExpansion", "ParameterExpansion", "CommandExpansion"])

  /** Expands a word with field splitting, and appends the resulting arguments to `into`. */
  const fields = (word: Word, shell: Shell, into: Array<string>): void => {
    shell.addWork(STEP_WORK + word.text.length)
    if (windowsPath.test(word.text)) return void into.push(word.text)
    if (!word.parts) return void into.push(text(word, shell))
    let values = [""]
    for (const part of word.parts) {
      const value = expandPart(part, shell)
      if (part.type === "BraceExpansion") values = combine(values, expandBraces(value, shell), shell)
      else values = combine(values, [splitParts.has(part.type) ? value.replace(/\s+/g, SEPARATOR) : value], shell)
    }
    for (const value of values) {
      const expanded = /^[~{]/.test(word.text) ? withHome(value, shell) : value
      if (expanded === "" && /^["']/.test(word.text) && !word.text.includes("@")) into.push("")
      for (const field of expanded.split(SEPARATOR)) {
        shell.addWork(STEP_WORK + field.length)
        if (field !== "") into.push(field)
      }
    }
  }

  const list = (words: ReadonlyArray<Word>, shell: Shell): Array<string> => {
    const values: Array<string> = []
    for (const word of words) fields(word, shell, values)
    return values
  }

  return { fields, joined, list, walkSubstitutions, text }
}

export type Expander = ReturnType<typeof expander>
