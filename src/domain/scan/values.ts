/** Resolves the names, members and calls of one file to what they refer to, without running it. */
import { moduleOf } from "./javascriptNames.ts"
import type { Tokens } from "./tokens.ts"
import { type SymbolTable, type Reference, referencesOf } from "./variables.ts"

export interface Value {
  /**
   * The path to the value from an import, such as `openai.OpenAI().chat`. `=>` is the argument that a call passes to
   * its callback. `?name` is a global or a parameter, of which only the name is known.
   */
  readonly origin?: string | undefined
  /** The opening bracket of the first call in `origin`. */
  readonly firstCall?: number | undefined
  /** The bracket of an object or array literal. */
  readonly literal?: number | undefined
  /** The known prefix of a string. */
  readonly text?: string | undefined
  /** The value may be another at run time, because its variable is reassigned or a spread may override it. */
  readonly isAmbiguous?: boolean | undefined
}

export interface Call {
  readonly start: number
  readonly open: number
  readonly callee: string
}

export interface Code {
  readonly tokens: Tokens
  /** Keyed by the index of each call's opening bracket. */
  readonly calls: ReadonlyMap<number, Call>
  /** What each use of a name stands for. */
  readonly uses: ReadonlyMap<number, Value>
  readonly references: ReadonlyMap<number, Reference>
  readonly wildcards: ReadonlyArray<string>
  readonly valueAt: (start: number) => Value
}

const MAX_LENGTH = 200
const MAX_OPERANDS = 8
const moduleWrappers = /^_+(importDefault|importStar|toESM|interopRequire\w+)$/

/** Whether a callee's callback arguments are unknown. That holds for the project's own functions, except `.session`. */
const isOpaque = (callee: string) => /^([.?#]|[@~]\/|$)/.test(callee) && !callee.endsWith(".session")

const extend = ({ origin, firstCall, isAmbiguous }: Value, step: string): Value =>
  origin === undefined || origin.length + step.length > MAX_LENGTH
    ? {}
    : { origin: (origin + step).replace(/\.default\b|\.then=>/g, ""), firstCall, isAmbiguous }

export const codeOf = (tokens: Tokens, names: SymbolTable): Code => {
  const references = referencesOf(tokens, names)
  const calls = new Map<number, Call>()
  const uses = new Map<number, Value>()
  /**
   * A chain is an operand with its members and calls. Chains are indexed by their first token and by the token after.
   */
  const starting: Array<{ value: Value; readonly start: number; next: number } | undefined> = Array(tokens.length)
  const before: typeof starting = Array(tokens.length + 1)

  const valueAt = (start: number, operands = MAX_OPERANDS): Value => {
    const first = tokens.text(start) === "await" ? start + 1 : start
    const { value = {}, next = first } = starting[tokens.text(first) === "new" ? first + 1 : first] ?? {}
    const operator = tokens.text(next)
    if (/^([,;:{)\]}]|as|satisfies)$/.test(operator)) return value
    if (operands === 0 || !/^(\+|\?\?|\|\||or)$/.test(operator)) return {}
    const rest = valueAt(next + 1, operands - 1).text
    return { text: operator === "+" ? `${value.text ?? "_"}${rest ?? ""}`.slice(0, MAX_LENGTH) : (value.text ?? rest) }
  }

  const valueOfName = (name: string, { definitions, latest = definitions[0] }: Reference): Value => {
    const byName = { origin: `?${name.replace(/^this\.#?/, "")}` }
    if (!latest) return byName
    const { expression, callbackOf = -1, isParameter, path = "" } = latest
    if (expression === undefined && !isParameter) return path ? extend({ origin: "" }, path) : {}
    const given = valueAt(expression ?? -1)
    const caller = calls.get(callbackOf)?.callee ?? ""
    const passed = isOpaque(caller) ? {} : extend({ origin: caller }, "=>")
    const whole = isParameter ? [given, passed].find(({ origin }) => origin) : given
    return {
      ...(whole && path ? extend(whole, path) : (whole ?? byName)),
      isAmbiguous: definitions.length > 1 || whole?.isAmbiguous
    }
  }

  const valueOfCall = (start: number, open: number, callee: Value): Value => {
    const loader = start === open - 1 ? tokens.text(start) : ""
    if (moduleWrappers.test(loader)) return valueAt(open + 1)
    if (/^(require|import|__import__)$/.test(loader) || callee.origin === "importlib.import_module") {
      const { text } = valueAt(open + 1)
      return { origin: text && moduleOf(text) }
    }
    calls.set(open, { start, open, callee: callee.origin ?? "" })
    return extend({ ...callee, firstCall: callee.firstCall ?? open }, "()")
  }

  const read = (index: number) => {
    const { kind, text, parent } = tokens.at(index)
    const isCloser = tokens.at(parent).next === index + 1 && parent >= 0
    const first = isCloser ? parent : index
    const chain = kind === "member" || (isCloser && text !== "}") ? before[first] : undefined
    const reference = references.get(index)
    let value: Value | undefined
    if (reference) uses.set(index, (value = valueOfName(text, reference)))
    else if (kind === "string") value = { text: text.slice(1, MAX_LENGTH) }
    else if (kind === "member") value = extend(chain?.value ?? {}, text)
    else if (!isCloser || names.signatures.has(parent)) return
    else if (text === ")") {
      value = chain ? valueOfCall(chain.start, parent, chain.value) : valueAt(tokens.items(parent).at(-1) ?? -1)
    } else if (!chain) value = { literal: parent }
    // Brackets before a call hold Python's type arguments, as in `Agent[Context](...)`.
    else value = tokens.text(index + 1) === "(" ? chain.value : {}
    const start = chain?.start ?? first
    starting[start] = before[index + 1] = { value, start, next: index + 1 }
  }

  // The second pass resolves names that a function uses before they are defined.
  for (let pass = 0; pass < 2; pass++) for (let index = 0; index < tokens.length; index++) read(index)
  return { tokens, calls, uses, references, wildcards: names.wildcards, valueAt }
}
