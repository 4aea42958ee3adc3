/** Reads the tool calls out of the JavaScript that Codex's `exec` tool runs, such as `await tools.exec_command({ cmd })`. */
import type { AnyNode } from "acorn"
import { type Data, isRecord } from "../../util/plainData.ts"
import { acorn } from "../libraries.cjs"
import { roleOfKey } from "./names.ts"

interface ToolProgram {
  readonly calls: ReadonlyArray<{ readonly tool: string; readonly args: Data }>
  /** It may make a call that its text does not show, or one whose command, query or path is computed. */
  readonly hidesCalls: boolean
}

type Constants = ReadonlyMap<string, string>

/** Each can reach a tool without naming it. */
const indirect = new Set(["tools", "globalThis", "eval", "Function"])

const isNode = (value: unknown): value is AnyNode => isRecord(value) && typeof value["type"] === "string"

/** The name in `a.name` or `{ name: 1 }` is no variable, and is left out. */
const childrenOf = (node: AnyNode): Array<AnyNode> =>
  Object.entries(node)
    .flatMap(([key, value]) => (/^(key|property)$/.test(key) && !("computed" in node && node.computed) ? [] : value))
    .filter(isNode)

const nodesIn = (roots: ReadonlyArray<AnyNode>): Array<AnyNode> => {
  const nodes = [...roots]
  for (const node of nodes) for (const child of childrenOf(node)) nodes.push(child)
  return nodes
}

const nameOf = (node: AnyNode): string | undefined => (node.type === "Identifier" ? node.name : undefined)

const keyOf = (key: AnyNode, isComputed: boolean, constants: Constants) =>
  (isComputed ? undefined : nameOf(key)) ?? textOf(key, constants)

const joined = (parts: ReadonlyArray<string | null | undefined>) =>
  parts.every((part) => typeof part === "string") ? parts.join("") : undefined

const isStringRaw = (tag: AnyNode): boolean =>
  tag.type === "MemberExpression" && nameOf(tag.object) === "String" && nameOf(tag.property) === "raw"

const textOf = (node: AnyNode, constants: Constants, form: "raw" | "cooked" = "cooked"): string | undefined => {
  switch (node.type) {
    case "Literal":
      return typeof node.value === "string" ? node.value : undefined
    case "Identifier":
      return constants.get(node.name)
    case "BinaryExpression":
      return node.operator === "+" ? joined([node.left, node.right].map((side) => textOf(side, constants))) : undefined
    case "TaggedTemplateExpression":
      return isStringRaw(node.tag) ? textOf(node.quasi, constants, "raw") : undefined
    case "TemplateLiteral":
      return joined(
        node.quasis.flatMap(({ value, tail }, index) => [
          value[form],
          tail ? "" : textOf(node.expressions[index]!, constants)
        ])
      )
    default:
      return undefined
  }
}

const bindingsOf = (node: AnyNode): Array<AnyNode> =>
  ["id", "param", "params"].flatMap((key) => Reflect.get(node, key)).filter(isNode)

/** Only texts count, since an object can be changed later. A name that is declared twice could mean either. */
const constantsIn = (nodes: ReadonlyArray<AnyNode>): Constants => {
  const declarations = new Map<string | undefined, number>()
  for (const name of nodesIn(nodes.flatMap(bindingsOf)).map(nameOf))
    declarations.set(name, (declarations.get(name) ?? 0) + 1)
  const constants = new Map<string, string>()
  const noConstants: Constants = new Map()
  for (const node of nodes)
    for (const { id, init } of node.type === "VariableDeclaration" && node.kind === "const" ? node.declarations : []) {
      const [name, text] = [nameOf(id), init ? textOf(init, noConstants) : undefined]
      if (name && text !== undefined && declarations.get(name) === 1) constants.set(name, text)
    }
  return constants
}

/** Gives nothing for a computed value. Under a key that names nothing to run, such as `session_id`, that is `null`. */
const valueOf = (node: AnyNode | null, constants: Constants): Data | undefined => {
  if (node === null) return null
  if (node.type === "Literal") return node.regex ? undefined : (node.value as Data)
  if (node.type === "ArrayExpression") {
    const items = node.elements.map((item) => valueOf(item, constants))
    return items.every((item) => item !== undefined) ? items : undefined
  }
  if (node.type !== "ObjectExpression") return textOf(node, constants)
  const entries: Array<[string, Data]> = []
  for (const property of node.properties) {
    const key = property.type === "Property" ? keyOf(property.key, property.computed, constants) : undefined
    if (property.type !== "Property" || key === undefined) return undefined
    const value = valueOf(property.value, constants)
    if (value === undefined && roleOfKey(key) !== "other") return undefined
    entries.push([key, value ?? null])
  }
  return Object.fromEntries(entries)
}

const read = (source: string): ToolProgram | undefined => {
  const options = { ecmaVersion: "latest", sourceType: "module", allowReturnOutsideFunction: true } as const
  const nodes = nodesIn([acorn().parse(source, options)]).toSorted((a, b) => a.start - b.start)
  // Another agent's `exec` may take a shell command, and `ls /tools` is valid JavaScript too.
  if (!nodes.some(({ type }) => type === "CallExpression")) return undefined

  const constants = constantsIn(nodes)
  const calls = nodes.flatMap((node) => {
    if (node.type !== "CallExpression" || node.callee.type !== "MemberExpression") return []
    const { object, property, computed } = node.callee
    if (nameOf(object) !== "tools") return []
    const [tool, args] = [keyOf(property, computed, constants), valueOf(node.arguments[0] ?? null, constants)]
    return tool === undefined || args === undefined
      ? []
      : { tool, args: typeof args === "string" ? { input: args } : args }
  })
  return { calls, hidesCalls: nodes.filter((node) => indirect.has(nameOf(node) ?? "")).length > calls.length }
}

/** Gives nothing for a call of any other tool. */
export const toolProgramOf = (tool: string, args: Data): ToolProgram | undefined => {
  const source = tool === "exec" && isRecord(args) ? args["input"] : undefined
  if (typeof source !== "string") return undefined
  try {
    return read(source)
  } catch {
    return /\btools\s*\.\s*\w+\s*\(/.test(source) ? { calls: [], hidesCalls: true } : undefined
  }
}
