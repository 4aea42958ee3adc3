import { coverage } from "./coverage.ts"
import type { OptionReader } from "./options.ts"
import type { CallSite } from "./sites.ts"
import type { Span } from "./tokens.ts"
import type { Call, Code } from "./values.ts"

const MAX_COMMAND_TOKENS = 40

/** Returns the call sites that follow `breakwater status --check` in the same function, if a failed check raises. */
export const pythonGuards = (
  code: Code,
  option: OptionReader,
  sites: ReadonlyArray<CallSite>,
  functions: ReadonlyArray<Span>
): Array<CallSite> => {
  const { tokens, valueAt } = code

  const isCheck = ({ callee, open }: Call) => {
    const raises =
      /^subprocess\.check_(call|output)$/.test(callee) ||
      (callee === "subprocess.run" && option(open, "check")?.origin === "?True")
    if (!raises) return false
    const { literal, text = "" } = valueAt(open + 1)
    const isShort = literal !== undefined && tokens.at(literal).next - literal < MAX_COMMAND_TOKENS
    const words = isShort ? tokens.items(literal).map((item) => valueAt(item).text ?? "_") : [text]
    return /^(npx |\S*\/)?breakwater status .*--check( |$)/.test(words.join(" "))
  }

  const firstChecks = new Map<Span | undefined, number>()
  for (const { open } of [...code.calls.values()].filter(isCheck).toReversed()) firstChecks.set(functions[open], open)
  return sites.filter(coverage(code, (token) => (firstChecks.get(functions[token]) ?? Infinity) < token))
}
