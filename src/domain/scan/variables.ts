/** Scope resolution: links each use of a name to its latest definition in the innermost scope that declares it. */
import type { Span, Tokens } from "./tokens.ts"

/** One value given to a name. With no fields, it is something that the file defines itself. */
export interface Definition {
  /** An import's module and member. If another field is set too, it is the destructured member. */
  readonly path?: string | undefined
  /** Where its initialiser, or a parameter's type, starts. */
  readonly expression?: number | undefined
  /** For the first parameter of a callback: the opening bracket of the call that receives the callback. */
  readonly callbackOf?: number | undefined
  readonly isParameter?: boolean
  /** The token from which the definition applies. By default, that is the end of its initialiser. */
  readonly from?: number
}

export interface Binding {
  readonly name: string
  readonly token: number
  /** Absent for an assignment to a name that is declared elsewhere. */
  readonly scope?: Span | undefined
  /** Absent for a declaration that gives no value yet. */
  readonly definition?: Definition | undefined
}

/** The names that one file declares and assigns. */
export interface SymbolTable {
  readonly bindings: Array<Binding>
  /** The brackets that hold a definition's parameters, and so are not calls. */
  readonly signatures: Set<number>
  /** The modules of `from module import *`. */
  readonly wildcards: Array<string>
}

export interface Reference {
  /** Every definition of the variable in the file. */
  readonly definitions: Array<Definition>
  readonly latest: Definition | undefined
}

const push = <Key, Item>(lists: Map<Key, Array<Item>>, key: Key, item: Item) =>
  lists.get(key)?.push(item) ?? lists.set(key, [item])

/** An object's key, or a keyword argument. */
const isLabel = (tokens: Tokens, index: number) =>
  /^[:=]$/.test(tokens.text(index + 1)) && /^[{(,]$/.test(tokens.text(index - 1))

export const referencesOf = (tokens: Tokens, { bindings }: SymbolTable): Map<number, Reference> => {
  const declared = new Map<number, Array<Binding>>()
  const assigned = new Map<number, Array<Binding>>()
  for (const binding of bindings) {
    const { scope, definition, token } = binding
    if (scope) push(declared, scope.from, binding)
    // An initialiser still sees the earlier value, as in `openai = openai.OpenAI()`.
    const end = definition?.expression === undefined ? token : tokens.at(definition.expression).end - 1
    if (definition) push(assigned, definition.from ?? end, binding)
  }
  // An export counts as a use, because other files can use the value.
  const targets = new Set(bindings.map(({ token }) => token).filter((token) => tokens.text(token - 2) !== "export"))

  const variables = new Map<string, Array<{ readonly to: number; readonly definitions: Array<Definition> }>>()
  const definitionsOf = (name: string, index: number) => {
    if (!variables.has(name)) variables.set(name, [{ to: Infinity, definitions: [] }])
    const shadows = variables.get(name) ?? []
    while ((shadows.at(-1)?.to ?? Infinity) <= index) shadows.pop()
    return shadows.at(-1)?.definitions ?? []
  }

  const references = new Map<number, Reference>()
  for (let index = 0; index < tokens.length; index++) {
    for (const { name, scope } of declared.get(index) ?? []) {
      definitionsOf(name, index)
      push(variables, name, { to: scope?.to ?? 0, definitions: [] })
    }
    const { kind, text } = tokens.at(index)
    if (kind === "name" && !targets.has(index) && !isLabel(tokens, index)) {
      const definitions = definitionsOf(text, index)
      references.set(index, { definitions, latest: definitions.at(-1) })
    }
    for (const { name, definition = {} } of assigned.get(index) ?? []) definitionsOf(name, index).push(definition)
  }
  return references
}
