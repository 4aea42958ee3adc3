/** Compiles a policy document into rules, and checks the examples in it. */
import { quote } from "../../util/text.ts"
import { builtInRules } from "./catalogue.ts"
import { compileCondition, summaryOf } from "./condition.ts"
import { verdictOf } from "./decision.ts"
import { POLICY_FORMAT, type PolicyDocument, type PolicyException, type PolicyRule, documentSchema } from "./format.ts"
import { type NameMatcher, globMatcher } from "./glob.ts"
import { isRecord, plainData } from "./plainData.ts"
import { applies, type PolicyContents, type Exception, conditionInputOf, type Rule, type Selector } from "./ruleSet.ts"
import { validate, ValidationError, type Path } from "./validate.ts"

/** Describes where a path is in the policy's source, as in "on line 12". */
export type Locate = (path: Path) => string

const conditionOf = (source: string, path: Path, locate: Locate) => {
  try {
    return compileCondition(source, locate(path))
  } catch (error) {
    throw new ValidationError(path, `The condition is not valid: ${summaryOf(error)}`)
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

const selectorOf = (item: PolicyRule | PolicyException, path: Path, locate: Locate): Selector => {
  const when = item.when === undefined ? undefined : conditionOf(item.when, [...path, "when"], locate)
  const selector = {
    tool: matcherAt([...path, "tool"], "tool", item.tool),
    agent: matcherAt([...path, "agent"], "agent", item.agent),
    when
  }

  item.examples?.forEach(({ tool = firstOf(item.tool), agent = firstOf(item.agent), args, matches }, index) => {
    const answer =
      selector.tool(tool) && applies(selector, conditionInputOf({ tool, agent, args }, plainData(args) ?? null))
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

const ruleOf = (rule: PolicyRule, path: Path, locate: Locate): Rule => {
  const { id, outcome, reason = `The policy's rule ${quote(id)} matches this call`, challenge, safePath, mode } = rule
  const verdict = verdictOf(outcome, id, sentence(reason), challenge && sentence(challenge), safePath)
  return { ...selectorOf(rule, path, locate), verdict, isShadow: mode === "shadow" }
}

const exceptionOf = (exception: PolicyException, path: Path, locate: Locate): Exception => {
  const unknown = [exception.rule].flat().find((pattern) => !builtInRules.some(({ id }) => globMatcher(pattern)(id)))
  if (unknown)
    throw new ValidationError(
      [...path, "rule"],
      `No built-in rule is called ${quote(unknown)}. \`breakwater policy rules\` lists them`
    )
  return { ...selectorOf(exception, path, locate), rule: globMatcher(exception.rule) }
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
  const { rules = [], exceptions = [], tools = {} } = document

  const ids = new Set(["default", ...builtInRules.map(({ id }) => id)])
  rules.forEach(({ id }, index) => {
    if (ids.has(id)) throw new ValidationError(["rules", index, "id"], `The id ${quote(id)} is taken`)
    ids.add(id)
  })

  return {
    document,
    otherwise: document.default ?? "allow",
    isShadow: document.mode === "shadow",
    isSandbox: document.preset === "sandbox",
    rules: rules.map((rule, index) => ruleOf(rule, ["rules", index], locate)),
    exceptions: exceptions.map((exception, index) => exceptionOf(exception, ["exceptions", index], locate)),
    tools: Object.entries(tools).map(([tool, kinds]) => ({ tool: matcherAt(["tools", tool], "tool", tool), kinds })),
    examples: [...rules, ...exceptions].reduce((sum, { examples = [] }) => sum + examples.length, 0)
  }
}
