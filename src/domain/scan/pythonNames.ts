/** Builds the symbol table of a Python file. */
import type { Span, Tokens } from "./tokens.ts"
import type { SymbolTable, Definition } from "./variables.ts"

interface Scope extends Span {
  readonly kind: "module" | "def" | "class" | "typeChecking"
}

export interface PythonSymbolTable extends SymbolTable {
  /** For each token, the function or module that runs it. */
  readonly functions: ReadonlyArray<Span>
}

const MAX_WILDCARDS = 32

export const pythonNames = (tokens: Tokens): PythonSymbolTable => {
  const names: SymbolTable = { bindings: [], signatures: new Set(), wildcards: [] }
  const module: Scope = { kind: "module", from: 0, to: Infinity }
  const scopes = [module]
  const functions: Array<Span> = []
  const globals = new Map<string, Span>()
  const scope = () => scopes.at(-1) ?? module

  const bind = (token: number, definition: Definition | undefined) => {
    const { kind, text } = tokens.at(token)
    if (kind !== "name" || scope().kind === "typeChecking") return
    // Class attributes are reached through `self`, so they do not shadow other names inside methods.
    const name = scope().kind === "class" ? `self.${text}` : text
    const isLocal = scope().kind === "def" && !name.startsWith("self.") && globals.get(name) !== scope()
    names.bindings.push({ name, token, definition, scope: isLocal ? scope() : undefined })
  }

  const dottedName = (start: number) => {
    let [path, next] = [tokens.text(start), start + 1]
    while (tokens.at(next).kind === "member") path += tokens.text(next++)
    return { path, next }
  }

  const readImport = (start: number) => {
    const keyword = tokens.seek(start, (text) => text === "import")
    if (keyword === undefined) return
    const from = keyword === start ? undefined : dottedName(start + 1).path
    if (from && tokens.text(keyword + 1) === "*" && names.wildcards.length < MAX_WILDCARDS) names.wildcards.push(from)
    for (const item of tokens.items(tokens.text(keyword + 1) === "(" ? keyword + 1 : keyword)) {
      const { path, next } = dottedName(item)
      if (tokens.text(next) === "as") bind(next + 1, { path: from ? `${from}.${path}` : path })
      else bind(item, { path: from ? `${from}.${path}` : tokens.text(item) })
    }
  }

  const enter = (kind: Scope["kind"], from: number) => {
    const colon = tokens.seek(from, (text) => text === ":") ?? from
    const body = tokens.at(colon + 1)
    scopes.push({ kind, from, to: body.text === "{" ? body.next : body.end })
  }

  const readDefinition = (keyword: number, kind: "def" | "class") => {
    const open = tokens.seek(keyword, (text) => text === "(" || text === ":") ?? keyword
    const hasList = tokens.text(open) === "("
    bind(keyword + 1, kind === "class" && hasList ? { expression: open + 1 } : {})
    names.signatures.add(open)
    enter(kind, open)
    if (kind === "def" && hasList) {
      for (const item of tokens.items(open)) bind(tokens.text(item).startsWith("*") ? item + 1 : item, {})
    }
  }

  const readStatement = (start: number) => {
    const [first, second] = [tokens.text(start), tokens.text(start + 1)]
    if (first === "import" || first === "from") readImport(start)
    else if (first === "def" || first === "class") readDefinition(start, first)
    else if (first === "async" && second !== "async") readStatement(start + 1)
    else if (first === "global" || first === "nonlocal") {
      for (const item of tokens.items(start)) globals.set(tokens.text(item), scope())
    } else if (first === "if" && dottedName(start + 1).path.endsWith("TYPE_CHECKING")) enter("typeChecking", start)
    else if (first === "for") bind(start + 1, {})
    else if (first === "with") {
      for (const item of tokens.items(start)) {
        const as = tokens.seek(item, (text) => text === "as" || text === ",")
        if (as && tokens.text(as) === "as") bind(as + 1, { expression: item, from: as })
      }
    } else if (/^(try|else|finally)$/.test(first)) {
      if (/^(import|from)$/.test(tokens.text(start + 2))) readImport(start + 2)
    } else if (second === "=" || second === ":") {
      const equals = tokens.seek(start, (text) => text === "=")
      if (equals) bind(start, tokens.text(equals + 1) === "None" ? undefined : { expression: equals + 1 })
    }
  }

  for (let index = 0; index < tokens.length; index++) {
    while (scope().to <= index) scopes.pop()
    const before = tokens.text(index - 1)
    if (before === ";" || (before === "{" && tokens.text(index - 2) === ":")) readStatement(index)
    functions.push(scope())
  }
  return { ...names, functions }
}
