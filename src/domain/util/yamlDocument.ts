/** Reads a file that a person wrote in YAML or JSON, and remembers the line of each value. */
import { yaml } from "./yaml.cjs"

type Path = ReadonlyArray<string | number>

/** Returns the source offset of the node at a path, or of its nearest ancestor that exists. */
const offsetOf = (node: unknown, [step, ...rest]: Path): number | undefined => {
  const { isMap, isNode, isScalar, isSeq } = yaml()
  const pairs = isMap(node) && step !== undefined ? node.items : []
  const find = (fold: (text: string) => string) =>
    pairs.find(({ key }) => isScalar(key) && fold(String(key.value)) === fold(String(step)))
  const pair = find((text) => text) ?? find((text) => text.toLowerCase())
  const inner = pair ? (rest.length > 0 ? pair.value : pair.key) : isSeq(node) ? node.items[Number(step)] : undefined
  return (inner ? offsetOf(inner, rest) : undefined) ?? (isNode(node) ? node.range?.[0] : undefined)
}

const QUOTE_IT = "Put a value that starts with ! or *, or has a colon in it, in quotes"
const USE_HASH = "A comment must start with #"

/** Throws what `errorAt` makes of a mistake and its line. */
export const readYaml = (text: string, file: string, errorAt: (problem: string, line: number) => Error) => {
  const { isScalar, LineCounter, parseDocument, visit } = yaml()
  const lineCounter = new LineCounter()
  // YAML counts a lone carriage return as a line break, and the parser does not.
  const source = text.replace(/\r\n?/g, "\n")
  const document = parseDocument(source, { lineCounter, prettyErrors: false, merge: true })
  const refuse = (problem: string, offset = 0) => errorAt(problem, lineCounter.linePos(offset).line)

  // Treat warnings as errors. In `when: !has(args.x)`, YAML reads `!has…` as a tag and drops it from the condition.
  const [error] = [...document.errors, ...document.warnings]
  if (error) {
    const start = source.slice(error.pos[0], error.pos[0] + 3)
    if (/^\/[/*]/.test(start)) throw refuse(USE_HASH, error.pos[0])
    if (start === "```") throw refuse("Take out the lines of ```", error.pos[0])
    const hint =
      /TAG|IMPLICIT_KEY|UNEXPECTED_TOKEN|BAD_ALIAS/.test(error.code) && !file.endsWith(".json") ? `. ${QUOTE_IT}` : ""
    throw refuse(
      error.code === "MULTIPLE_DOCS" ? "The file must be one document, and a second starts here" : error.message + hint,
      error.pos[0]
    )
  }
  const anchors = new Set<string | undefined>()
  visit(document, {
    Node: (place, node) => {
      anchors.add(node.anchor)
      if (node.tag === "!") throw refuse(`YAML drops a ! that stands alone. ${QUOTE_IT}`, node.range?.[0])
      // Inside braces, YAML takes a // comment for the start of the next key.
      const isPlainKey = place === "key" && isScalar(node) && node.type === "PLAIN"
      if (isPlainKey && /^\/[/*].*\s/.test(String(node.value))) throw refuse(USE_HASH, node.range?.[0])
    },
    Alias: (_, alias) => {
      if (!anchors.has(alias.source)) throw refuse(`*${alias.source} names no anchor. ${QUOTE_IT}`, alias.range?.[0])
    }
  })

  const lineOf = (path: Path): number => lineCounter.linePos(offsetOf(document.contents, path) ?? 0).line
  try {
    return { value: document.toJS() as unknown, isEmpty: !document.contents, lineOf }
  } catch (error) {
    // The parser throws this when aliases would expand a small file into a huge one.
    const isHuge = error instanceof ReferenceError
    throw refuse(isHuge ? "One anchor has over 100 aliases, counting those inside others" : (error as Error).message)
  }
}
