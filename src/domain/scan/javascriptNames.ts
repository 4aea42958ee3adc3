/** Builds the symbol table of a JavaScript or TypeScript file. */
import type { Span, Tokens } from "./tokens.ts"
import type { SymbolTable, Definition } from "./variables.ts"

const MAX_PATTERN_DEPTH = 4

/** Deno names a package as `npm:openai@4` or by a URL. */
export const moduleOf = (specifier: string): string =>
  specifier.replace(/^(npm:|jsr:|https:\/\/esm\.sh\/)/, "").replace(/(?<=\w)@[^/]*|\.[cm]?js$/g, "")

export const javascriptNames = (tokens: Tokens): SymbolTable => {
  const names: SymbolTable = { bindings: [], signatures: new Set(), wildcards: [] }
  const classBodies = new Set<number>()
  const initialisers = new Set<number | undefined>()
  const isName = (index: number) => tokens.at(index).kind === "name"
  const blockOf = (index: number): Span => {
    const { parent } = tokens.at(index)
    const { next } = tokens.at(parent)
    return { from: parent + 1, to: tokens.text(parent) === "(" ? tokens.at(next).end : next }
  }
  const valueAt = (expression: number): Definition | undefined =>
    /^(null|undefined)$/.test(tokens.text(expression)) ? undefined : { expression }

  const bind = (token: number, scope: Span | undefined, definition: Definition | undefined, depth = 0): void => {
    const text = tokens.text(token)
    if (isName(token)) return void names.bindings.push({ name: text, token, scope, definition })
    if (!/^[{[]$/.test(text) || depth > MAX_PATTERN_DEPTH) return
    for (const item of tokens.items(token)) {
      const member = text === "{" &&
        isName(item) && { ...definition, path: `${definition?.path ?? ""}.${tokens.text(item)}` }
      const skipped = tokens.text(item) === "..." ? 1 : tokens.text(item + 1) === ":" ? 2 : 0
      bind(item + skipped, scope, member || {}, depth + 1)
    }
  }

  const readImport = (keyword: number) => {
    const from = tokens.seek(keyword, (text, index) => text === "from" && tokens.at(index + 1).kind === "string")
    if (from === undefined) return
    const module = moduleOf(tokens.text(from + 1).slice(1))
    const { end } = tokens.at(keyword)
    const isType = (index: number) => tokens.text(index) === "type" && !/^(,|\}|as|from)$/.test(tokens.text(index + 1))
    for (const clause of end < from ? [keyword + 1, end + 1] : [keyword + 1]) {
      const start = isType(clause) ? clause + 1 : clause
      const isList = tokens.text(start) === "{"
      for (const item of isList ? tokens.items(start) : [start]) {
        const name = isType(item) ? item + 1 : item
        const path = `${isType(clause) || isType(item) ? "type:" : ""}${module}${isList ? `.${tokens.text(name)}` : ""}`
        bind(tokens.text(name + 1) === "as" ? name + 2 : name, blockOf(keyword), { path })
      }
    }
  }

  const readDeclaration = (keyword: number) => {
    for (const target of tokens.items(keyword)) {
      const after = tokens.text(tokens.at(target).next)
      const equals = /^[:=]$/.test(after) ? tokens.seek(target, (text) => text === "=") : undefined
      initialisers.add(equals)
      if (/^(of|in)$/.test(after)) bind(target, blockOf(keyword), {})
      if (/^[:=,;}]$/.test(after)) bind(target, blockOf(keyword), equals ? valueAt(equals + 1) : undefined)
    }
  }

  const readParameters = (start: number, body: number) => {
    const scope = { from: start, to: tokens.text(body) === "{" ? tokens.at(body).next : tokens.at(body).end }
    const isList = tokens.text(start) === "("
    if (isList) names.signatures.add(start)
    for (const [position, item] of (isList ? tokens.items(start) : [start]).entries()) {
      const target = /^(\.\.\.|private|public|protected|readonly)$/.test(tokens.text(item)) ? item + 1 : item
      const colon = tokens.at(target).next + (tokens.text(target + 1) === "?" ? 1 : 0)
      const expression = tokens.text(colon) === ":" && tokens.text(colon + 1) !== "any" ? colon + 1 : undefined
      const callbackOf = position === 0 ? tokens.at(start).parent : undefined
      bind(target, scope, { isParameter: true, expression, callbackOf, from: target })
    }
  }

  /** Reads a parameter list. It tells `name(a): Type {` and `(a): Type =>` from the call in `test ? name(a) : b`. */
  const readSignature = (open: number) => {
    const { next } = tokens.at(open)
    if (tokens.text(next) === "=>") return readParameters(open, next)
    if (!/^[{:]$/.test(tokens.text(next))) return
    const [before, name] = [tokens.text(open - 2), tokens.text(open - 1)]
    const isNamed = isName(open - 1) && name !== "async"
    const isMethod = isNamed && (isName(open - 2) || /^([{};,*)>]|function)$/.test(before))
    if (/^(if|for|while|switch|with|await)$/.test(name) || tokens.at(open - 1).kind === "member") return
    const isBlock = (index: number) => tokens.text(index) === "{" && !/^[:<|&,]$/.test(tokens.text(index - 1))
    if (isMethod || name === "function") readParameters(open, tokens.seek(next, (_, index) => isBlock(index)) ?? open)
    else if (!isNamed) {
      const arrow = tokens.seek(next, (text) => text === "=>")
      if (arrow !== undefined && arrow < tokens.at(next).end) readParameters(open, arrow)
    }
  }

  const readClass = (keyword: number) => {
    classBodies.add(tokens.seek(keyword, (text) => text === "{") ?? NaN)
    bind(
      keyword + 1,
      blockOf(keyword),
      tokens.text(keyword + 2) === "extends" ? { expression: keyword + 3, from: keyword } : {}
    )
  }

  const readAssignment = (equals: number) => {
    const { parent } = tokens.at(equals)
    const token = tokens.text(equals - 1) === "}" ? tokens.at(equals - 1).parent : equals - 1
    if (classBodies.has(parent)) {
      const field = tokens.text(token - 1) === ":" ? token - 2 : token
      names.bindings.push({ name: `this.${tokens.text(field)}`, token: field, definition: valueAt(equals + 1) })
    } else if (!initialisers.has(equals) && !/^[:|&]$/.test(tokens.text(token - 1))) {
      bind(token, undefined, valueAt(equals + 1))
    }
  }

  for (let index = 0; index < tokens.length; index++) {
    const text = tokens.text(index)
    if (text === "import") readImport(index)
    else if (/^(const|let|var)$/.test(text)) readDeclaration(index)
    else if (text === "class") readClass(index)
    else if (text === "function") bind(index + (tokens.text(index + 1) === "*" ? 2 : 1), blockOf(index), {})
    else if (text === "(") readSignature(index)
    else if (text === "=>" && isName(index - 1) && tokens.text(index - 2) !== ":") readParameters(index - 1, index)
    else if (/^(=|\?\?=|\|\|=)$/.test(text)) readAssignment(index)
  }
  return names
}
