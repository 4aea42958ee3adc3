/** From what a policy file holds to rules that can decide. Its examples are tried on the way. */
import { quote } from "../../util/text.ts"
import { builtInRules } from "./catalogue.ts"
import { compileCondition, summaryOf } from "./condition.ts"
import { conform, Fault, type Path } from "./conform.ts"
import { verdictOf } from "./decision.ts"
import { POLICY_FORMAT, type PolicyDocument, type PolicyException, type PolicyRule, policyShape } from "./format.ts"
import { type Names, namesLike } from "./glob.ts"
import { isRecord, plainData } from "./plainData.ts"
import { applies, type Contents, type Exception, factsOf, type Rule, type Selector } from "./ruleSet.ts"

/** Says where a path is written, as in "on line 12". */
export type PlaceOf = (path: Path) => string

const conditionOf = (source: string, path: Path, placeOf: PlaceOf) => {
  try {
    return compileCondition(source, placeOf(path))
  } catch (error) {
    throw new Fault(path, `The condition is not valid: ${summaryOf(error)}`)
  }
}

const firstOf = (patterns: PolicyRule["tool"]): string => [patterns ?? ""].flat()[0]!

/** Each of these would be a name that nothing has, and would never match. */
const namesAt = (path: Path, what: "tool" | "agent", patterns: PolicyRule["tool"]): Names => {
  for (const pattern of [patterns ?? []].flat()) {
    if (/[,|]/.test(pattern) || (what === "tool" && /\S\s+\S/.test(pattern) && !pattern.includes("(")))
      throw new Fault(path, `Several ${what}s must be a list, as in [a, b]. For a , | or space in a name, write *`)
    if (/(^|[_-])\.[*+]|^\^|.\$$/.test(pattern))
      throw new Fault(path, "A name is not a regular expression. Write * for anything")
    if (what === "tool" && pattern.includes("("))
      throw new Fault(path, "A tool is named without its arguments. Put those in a condition, under when")
  }
  return namesLike(patterns)
}

const selectorOf = (item: PolicyRule | PolicyException, path: Path, placeOf: PlaceOf): Selector => {
  const when = item.when === undefined ? undefined : conditionOf(item.when, [...path, "when"], placeOf)
  const selector = {
    tool: namesAt([...path, "tool"], "tool", item.tool),
    agent: namesAt([...path, "agent"], "agent", item.agent),
    when
  }

  item.examples?.forEach(({ tool = firstOf(item.tool), agent = firstOf(item.agent), args, matches }, index) => {
    const answer = selector.tool(tool) && applies(selector, factsOf({ tool, agent, args }, plainData(args) ?? null))
    if (answer === matches) return
    const problem =
      typeof answer === "string"
        ? `On this example, ${answer}`
        : `This example ${matches ? "should match, and does not" : "should not match, and does"}`
    throw new Fault([...path, "examples", index], problem)
  })
  return selector
}

const sentence = (text: string): string => (/[.!?]$/.test(text) ? text : `${text}.`)

const ruleOf = (rule: PolicyRule, path: Path, placeOf: PlaceOf): Rule => {
  const { id, outcome, reason = `The policy's rule ${quote(id)} matches this call`, challenge, safePath, mode } = rule
  const verdict = verdictOf(outcome, id, sentence(reason), challenge && sentence(challenge), safePath)
  return { ...selectorOf(rule, path, placeOf), verdict, isShadow: mode === "shadow" }
}

const exceptionOf = (exception: PolicyException, path: Path, placeOf: PlaceOf): Exception => {
  const unknown = [exception.rule].flat().find((pattern) => !builtInRules.some(({ id }) => namesLike(pattern)(id)))
  if (unknown)
    throw new Fault(
      [...path, "rule"],
      `No built-in rule is called ${quote(unknown)}. \`breakwater policy rules\` lists them`
    )
  return { ...selectorOf(exception, path, placeOf), rule: namesLike(exception.rule) }
}

/** Throws a `Fault`. */
export const compile = (
  written: unknown,
  placeOf: PlaceOf
): Contents & { readonly examples: number; readonly document: PolicyDocument } => {
  if (isRecord(written) && Number(written["version"]) > POLICY_FORMAT) {
    throw new Fault(
      ["version"],
      `This format is from a newer release, and this one reads version ${POLICY_FORMAT}. Upgrade Breakwater`
    )
  }
  const document = conform(written, policyShape) as PolicyDocument
  const { rules = [], exceptions = [], tools = {} } = document

  const ids = new Set(["default", ...builtInRules.map(({ id }) => id)])
  rules.forEach(({ id }, index) => {
    if (ids.has(id)) throw new Fault(["rules", index, "id"], `The id ${quote(id)} is taken`)
    ids.add(id)
  })

  return {
    document,
    otherwise: document.default ?? "allow",
    isShadow: document.mode === "shadow",
    rules: rules.map((rule, index) => ruleOf(rule, ["rules", index], placeOf)),
    exceptions: exceptions.map((exception, index) => exceptionOf(exception, ["exceptions", index], placeOf)),
    tools: Object.entries(tools).map(([tool, kinds]) => ({ tool: namesAt(["tools", tool], "tool", tool), kinds })),
    examples: [...rules, ...exceptions].reduce((sum, { examples = [] }) => sum + examples.length, 0)
  }
}
