/** Compiles a policy document into rules, and checks the examples in it. */
import { type NameMatcher, globMatcher } from "../../util/glob.ts"
import { isRecord, plainData } from "../../util/plainData.ts"
import { inQuotes } from "../../util/text.ts"
import { builtInRules } from "../catalogue.ts"
import { compileCondition, compileKeep, summaryOf } from "./condition.ts"
import { verdictOf } from "./decision.ts"
import {
  POLICY_FORMAT,
  type ExampleCall,
  type PolicyMemory,
  type Selection,
  type PolicyDocument,
  type PolicyException,
  type PolicyRule,
  documentSchema
} from "./format.ts"
import { noHistory, withCall } from "./history.ts"
import {
  applies,
  type PolicyContents,
  type Exception,
  conditionInputOf,
  type Memory,
  rememberedOf,
  type Rule,
  type Selector
} from "./ruleSet.ts"
import { validate, ValidationError, type Path } from "./validate.ts"

/** Describes where a path is in the policy's source, as in "on line 12". */
type Locate = (path: Path) => string

/** What the parts of one policy are compiled with. `memories` is absent while those are themselves compiled. */
interface CompileContext {
  readonly locate: Locate
  readonly memories?: ReadonlyArray<Memory>
}

const expressionAt = <A>(path: Path, what: string, compile: () => A): A => {
  try {
    return compile()
  } catch (error) {
    throw new ValidationError(path, `The ${what} is not valid: ${summaryOf(error)}`)
  }
}

const firstOf = (patterns: PolicyRule["tool"]): string => [patterns ?? ""].flat()[0]!

/** Compiles name patterns. It rejects common mistakes, such as a regular expression, that would never match. */
const matcherAt = (path: Path, what: "tool" | "agent", patterns: PolicyRule["tool"]): NameMatcher => {
  for (const pattern of [patterns ?? []].flat()) {
    if (/[,|]/.test(pattern) || (what === "tool" && /\S\s+\S/.test(pattern) && !pattern.includes("(")))
      throw new ValidationError(
        path,
        `Several ${what}s must be a list, as in [a, b]. For a , | or space in a name, write *`
      )
    if (/(^|[_-])\.[*+]|^\^|.\$$/.test(pattern))
      throw new ValidationError(path, "A name is not a regular expression. Write * for anything")
    if (what === "tool" && pattern.includes("("))
      throw new ValidationError(path, "A tool is named without its arguments. Put those in a condition, under when")
  }
  return globMatcher(patterns)
}

const inputOf = ({ tool, agent, args }: ExampleCall, item: Selection) =>
  conditionInputOf(
    { tool: tool ?? firstOf(item.tool), agent: agent ?? firstOf(item.agent), args },
    plainData(args) ?? null
  )

const historyAfter = (
  calls: ReadonlyArray<ExampleCall>,
  item: Selection,
  path: Path,
  { memories = [] }: CompileContext
) =>
  calls.reduce((history, call, index) => {
    const input = inputOf(call, item)
    const { remember, failures } = rememberedOf(
      memories.filter(({ tool }) => tool(input.tool)),
      input,
      0
    )
    if (failures[0]) throw new ValidationError([...path, index], failures[0].reason.replace(/\.$/, ""))
    return withCall(history, remember)
  }, noHistory)

const selectorOf = (item: Selection, path: Path, context: CompileContext): Selector => {
  const [source, at, names] = [item.when, [...path, "when"], context.memories?.map(({ name }) => name)]
  const selector = {
    when:
      source === undefined
        ? undefined
        : expressionAt(at, "condition", () => compileCondition(source, context.locate(at), names)),
    tool: matcherAt([...path, "tool"], "tool", item.tool),
    agent: matcherAt([...path, "agent"], "agent", item.agent)
  }

  item.examples?.forEach(({ after = [], matches, ...call }, index) => {
    const history = historyAfter(after, item, [...path, "examples", index, "after"], context)
    const input = { ...inputOf(call, item), history }
    const answer = selector.tool(input.tool) && applies(selector, input)
    if (answer === matches) return
    const problem =
      typeof answer === "string"
        ? `On this example, ${answer}`
        : `This example ${matches ? "should match, and does not" : "should not match, and does"}`
    throw new ValidationError([...path, "examples", index], problem)
  })
  return selector
}

const sentence = (text: string): string => (/[.!?]$/.test(text) ? text : `${text}.`)

const ruleOf = (rule: PolicyRule, path: Path, context: CompileContext): Rule => {
  const {
    id,
    outcome,
    reason = `The policy's rule ${inQuotes(id)} matches this call`,
    challenge,
    safePath,
    mode
  } = rule
  const verdict = verdictOf(outcome, id, sentence(reason), challenge && sentence(challenge), safePath)
  return { ...selectorOf(rule, path, context), verdict, isShadow: mode === "shadow" }
}

const exceptionOf = (exception: PolicyException, path: Path, context: CompileContext): Exception => {
  const unknown = [exception.rule].flat().find((pattern) => !builtInRules.some(({ id }) => globMatcher(pattern)(id)))
  if (unknown)
    throw new ValidationError(
      [...path, "rule"],
      `No built-in rule is called ${inQuotes(unknown)}. \`breakwater policy rules\` lists them`
    )
  return { ...selectorOf(exception, path, context), rule: globMatcher(exception.rule) }
}

const memoryOf = (name: string, { keep, ...selection }: PolicyMemory, locate: Locate): Memory => {
  const [path, at] = [
    ["remember", name],
    ["remember", name, "keep"]
  ]
  if (!/^[a-z]\w{0,63}$/i.test(name))
    throw new ValidationError(path, "Conditions use this name, so it must be one word of letters, digits and _")
  return {
    ...selectorOf(selection, path, { locate }),
    name,
    keep: keep === undefined ? undefined : expressionAt(at, "expression", () => compileKeep(keep, locate(at)))
  }
}

/** Throws a `ValidationError` if the policy is invalid. */
export const compile = (
  written: unknown,
  locate: Locate
): PolicyContents & { readonly examples: number; readonly document: PolicyDocument } => {
  if (isRecord(written) && Number(written["version"]) > POLICY_FORMAT) {
    throw new ValidationError(
      ["version"],
      `This format is from a newer release, and this one reads version ${POLICY_FORMAT}. Upgrade Breakwater`
    )
  }
  const document = validate(written, documentSchema) as PolicyDocument
  const { remember = {}, rules = [], exceptions = [], tools = {} } = document
  const memories = Object.entries(remember).map(([name, memory]) => memoryOf(name, memory, locate))
  const context = { locate, memories }

  const ids = new Set(["default", ...builtInRules.map(({ id }) => id)])
  rules.forEach(({ id }, index) => {
    if (ids.has(id)) throw new ValidationError(["rules", index, "id"], `The id ${inQuotes(id)} is taken`)
    ids.add(id)
  })

  return {
    document,
    otherwise: document.default ?? "allow",
    isShadow: document.mode === "shadow",
    isSandbox: document.preset === "sandbox",
    memories,
    rules: rules.map((rule, index) => ruleOf(rule, ["rules", index], context)),
    exceptions: exceptions.map((exception, index) => exceptionOf(exception, ["exceptions", index], context)),
    tools: Object.entries(tools).map(([tool, kinds]) => ({ tool: matcherAt(["tools", tool], "tool", tool), kinds })),
    examples: [...Object.values(remember), ...rules, ...exceptions].reduce(
      (sum, { examples = [] }) => sum + examples.length,
      0
    )
  }
}
