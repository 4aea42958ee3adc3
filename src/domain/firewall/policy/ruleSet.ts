/** Applies a compiled policy and the built-in rules to a call. */
import { BoundedMap } from "../../util/boundedMap.ts"
import type { BuiltInRule, Surroundings } from "./builtIn.ts"
import { callTooComplex } from "./catalogue.ts"
import {
  isStricter,
  type Kinds,
  type Outcome,
  strictest,
  type ToolCall,
  type PolicyVerdict,
  verdictOf
} from "./decision.ts"
import type { NameMatcher } from "./glob.ts"
import { inspect } from "./inspect.ts"
import { type Data, isList, isRecord, plainData } from "./plainData.ts"

/** The variables that a CEL condition can read. */
export interface ConditionInput {
  readonly tool: string
  readonly agent: string
  readonly args: Data & object
}

/** Returns a message if evaluation fails. The message gives the location, and never quotes the arguments. */
export type Condition = (input: ConditionInput) => boolean | string

/** Which calls a rule or an exception is about. */
export interface Selector {
  readonly tool: NameMatcher
  readonly agent: NameMatcher
  readonly when: Condition | undefined
}

export interface Rule extends Selector {
  readonly verdict: PolicyVerdict
  readonly isShadow: boolean
}

export interface Exception extends Selector {
  readonly rule: NameMatcher
}

export interface PolicyContents {
  readonly otherwise: Outcome
  readonly isShadow: boolean
  readonly rules: ReadonlyArray<Rule>
  readonly exceptions: ReadonlyArray<Exception>
  readonly tools: ReadonlyArray<{ readonly tool: NameMatcher; readonly kinds: Kinds }>
}

export const builtInOnly: PolicyContents = { otherwise: "allow", isShadow: false, rules: [], exceptions: [], tools: [] }

const MAX_TOOLS_REMEMBERED = 5000

/** A primitive `args` is treated as a list of one parameter. */
export const conditionInputOf = ({ tool, agent = "" }: ToolCall, args: Data): ConditionInput => ({
  tool,
  agent,
  args: isRecord(args) || isList(args) ? args : args === null ? {} : [args]
})

/** Tests the selector's agent and condition. The caller has already matched the tool. */
export const applies = ({ agent, when }: Selector, input: ConditionInput): boolean | string =>
  agent(input.agent) && (when?.(input) ?? true)

/** Merges the tool's declared kinds with the policy's, which win. Positions are replaced by parameter names. */
const kindsOf = ({ kinds, parameters }: ToolCall, ofPolicy: Kinds): Kinds =>
  Object.fromEntries(
    [kinds ?? {}, ofPolicy].flatMap(Object.entries).map(([key, kind]) => [parameters?.[Number(key)] ?? key, kind])
  )

const builtInVerdict = ({ outcome, id, reason, advice, safePath }: BuiltInRule) =>
  verdictOf(outcome, id, reason, advice, safePath)

const failed = (rule: string, failure: string): PolicyVerdict =>
  verdictOf(
    "deny",
    rule,
    `The policy could not be applied: ${failure}.`,
    "Check that the call has all its arguments, each of the right type."
  )

const inShadow = verdictOf("allow", "default", "The policy is in shadow mode, and stops nothing.")

export class RuleSet {
  readonly contents: PolicyContents
  private readonly where: Surroundings
  private readonly otherwise: PolicyVerdict
  /** Caches the rules that match each tool, so that rules for other tools cost nothing. */
  private readonly byTool = new BoundedMap<
    string,
    Pick<PolicyContents, "rules" | "exceptions"> & { readonly kinds: Kinds }
  >(MAX_TOOLS_REMEMBERED)

  constructor(contents: PolicyContents, where: Surroundings) {
    this.contents = contents
    this.where = where
    const reason =
      contents.otherwise === "allow" ? "No rule stops this call." : "No rule of the policy allows this call."
    this.otherwise = verdictOf(contents.otherwise, "default", reason, "Use another tool, or other arguments.")
  }

  decide(call: ToolCall): PolicyVerdict {
    const { rules, exceptions, kinds } = this.forTool(call.tool)
    const data = plainData(call.args)
    const input = conditionInputOf(call, data ?? null)

    const where = call.cwd === undefined ? this.where : { ...this.where, cwd: call.cwd }
    const broken = data === undefined ? [callTooComplex] : inspect(call.tool, input.args, kindsOf(call, kinds), where)
    const builtIn = [...broken].flatMap((rule) => {
      const answers = exceptions
        .filter((exception) => exception.rule(rule.id))
        .map((exception) => applies(exception, input))
      const failure = answers.find((answer) => typeof answer === "string")
      return failure ? failed(rule.id, failure) : answers.includes(true) ? [] : builtInVerdict(rule)
    })

    const matched = rules.flatMap((rule) => {
      const answer = applies(rule, input)
      return answer
        ? { isShadow: rule.isShadow, verdict: answer === true ? rule.verdict : failed(rule.verdict.rule, answer) }
        : []
    })
    const verdictBy = (own: typeof matched) =>
      [...builtIn, ...(own.length > 0 ? own.map(({ verdict }) => verdict) : [this.otherwise])].reduce(strictest)

    const ifEnforced = verdictBy(matched)
    const enforced = this.contents.isShadow ? inShadow : verdictBy(matched.filter(({ isShadow }) => !isShadow))
    if (!isStricter(ifEnforced, enforced)) return enforced
    return { ...enforced, shadow: { outcome: ifEnforced.outcome, rule: ifEnforced.rule, reason: ifEnforced.reason } }
  }

  private forTool(tool: string) {
    const known = this.byTool.get(tool)
    if (known) return known
    const { rules, exceptions, tools } = this.contents
    const own = <Item extends { readonly tool: NameMatcher }>(items: ReadonlyArray<Item>) =>
      items.filter((item) => item.tool(tool))
    const found = {
      rules: own(rules),
      exceptions: own(exceptions),
      kinds: Object.assign({}, ...own(tools).map(({ kinds }) => kinds)) as Kinds
    }
    this.byTool.set(tool, found)
    return found
  }
}
