/** Parses a policy from a YAML or JSON file, or from an object given in code. */
import { compile } from "./compile.ts"
import { InvalidPolicy } from "./errors.ts"
import { yaml } from "./libraries.cjs"
import { ValidationError, type Path } from "./validate.ts"

export type Compiled = ReturnType<typeof compile>

/** Returns the source offset of the node at a path, or of its nearest ancestor that exists. */
const offsetOf = (node: unknown, [step, ...rest]: Path): number | undefined => {
  const { isMap, isNode, isScalar, isSeq } = yaml()
  const sameKey = (key: unknown) => isScalar(key) && String(key.value).toLowerCase() === String(step).toLowerCase()
  const pair = isMap(node) && step !== undefined ? node.items.find(({ key }) => sameKey(key)) : undefined
  const inner = pair ? (rest.length > 0 ? pair.value : pair.key) : isSeq(node) ? node.items[Number(step)] : undefined
  return (inner ? offsetOf(inner, rest) : undefined) ?? (isNode(node) ? node.range?.[0] : undefined)
}

const QUOTE_IT = "Put a value that starts with ! or *, or has a colon in it, in quotes"

export const parsePolicy = (text: string, file: string): Compiled => {
  const { LineCounter, parseDocument, visit } = yaml()
  const lineCounter = new LineCounter()
  // YAML counts a lone carriage return as a line break, and the parser does not.
  const document = parseDocument(text.replace(/\r\n?/g, "\n"), { lineCounter, prettyErrors: false, merge: true })
  const refuse = (problem: string, offset = 0) => new InvalidPolicy(problem, file, lineCounter.linePos(offset).line)

  // Treat warnings as errors. In `when: !has(args.x)`, YAML reads `!has…` as a tag and drops it from the condition.
  const [error] = [...document.errors, ...document.warnings]
  if (error) {
    const hint =
      /TAG|IMPLICIT_KEY|UNEXPECTED_TOKEN|BAD_ALIAS/.test(error.code) && !file.endsWith(".json") ? `. ${QUOTE_IT}` : ""
    throw refuse(
      error.code === "MULTIPLE_DOCS" ? "A policy is one document, and a second starts here" : error.message + hint,
      error.pos[0]
    )
  }
  const anchors = new Set<string | undefined>()
  visit(document, {
    Node: (_, node) => {
      anchors.add(node.anchor)
      if (node.tag === "!") throw refuse(`YAML drops a ! that stands alone. ${QUOTE_IT}`, node.range?.[0])
    },
    Alias: (_, alias) => {
      if (!anchors.has(alias.source)) throw refuse(`*${alias.source} names no anchor. ${QUOTE_IT}`, alias.range?.[0])
    }
  })
  // An editor can leave the file empty while saving it. That must not switch every rule off.
  if (!document.contents) throw refuse("The file is empty. For the built-in rules alone, write version: 1")

  try {
    const lineOf = (path: Path) => lineCounter.linePos(offsetOf(document.contents, path) ?? 0).line
    return compile(document.toJS(), (path) => `on line ${lineOf(path)}`)
  } catch (error) {
    // The parser throws this when aliases would expand a small file into a huge one.
    if (error instanceof ReferenceError) throw refuse("One anchor has over 100 aliases, counting those inside others")
    throw refuse(
      (error as Error).message,
      error instanceof ValidationError ? offsetOf(document.contents, error.path) : 0
    )
  }
}

export const policyFrom = (written: unknown): Compiled => {
  try {
    return compile(written, (path) => `at ${path.join(".")}`)
  } catch (error) {
    throw error instanceof ValidationError
      ? new InvalidPolicy(`${error.message}${error.path.length > 0 ? `, at ${error.path.join(".")}` : ""}`)
      : error
  }
}
