/** Applies a compiled policy and the built-in rules to a call. */
import { BoundedMap } from "../../util/boundedMap.ts"
import type { NameMatcher } from "../../util/glob.ts"
import { type Data, isList, isRecord, plainData } from "../../util/plainData.ts"
import type { BuiltInRule, Surroundings } from "../builtIn.ts"
import { commonCallsOf } from "../calls/commonTools.ts"
import { inspect } from "../calls/inspect.ts"
import { toolProgramOf } from "../calls/toolProgram.ts"
import { callTooComplex, callUnreadable, UNPARSED } from "../catalogue.ts"
import {
  isStricter,
  type Kinds,
  type Outcome,
  strictest,
  type ToolCall,
  type PolicyVerdict,
  verdictOf
} from "./decision.ts"
import { type CallHistory, type Kept, type Remembered, withCall } from "./history.ts"

/** The variables that a CEL condition can read. */
export interface ConditionInput {
  readonly tool: string
  readonly agent: string
  readonly args: Data & object
  readonly history?: CallHistory | undefined
}

/** Returns a message if evaluation fails. The message gives the location, and never quotes the arguments. */
export type Condition = ((input: ConditionInput) => boolean | string) & { readonly readsHistory: boolean }

/** Gives the value to keep of a call, or a message as a condition does. */
export type Keep = (input: ConditionInput) => { readonly value: Kept } | string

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

export interface Memory extends Selector {
  readonly name: string
  readonly keep: Keep | undefined
}

export interface PolicyContents {
  readonly otherwise: Outcome
  readonly isShadow: boolean
  readonly isSandbox?: boolean
  readonly memories: ReadonlyArray<Memory>
  readonly rules: ReadonlyArray<Rule>
  readonly exceptions: ReadonlyArray<Exception>
  readonly tools: ReadonlyArray<{ readonly tool: NameMatcher; readonly kinds: Kinds }>
}

export const builtInOnly: PolicyContents = {
  otherwise: "allow",
  isShadow: false,
  memories: [],
  rules: [],
  exceptions: [],
  tools: []
}

const MAX_TOOLS_REMEMBERED = 5000

/** A primitive `args` is treated as a list of one parameter. */
export const conditionInputOf = ({ tool, agent = "", history }: ToolCall, args: Data): ConditionInput => ({
  tool,
  agent,
  history,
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

/** What a call leaves in the history. A call that cannot be remembered would escape the rules, so it has a failure. */
export const rememberedOf = (memories: ReadonlyArray<Memory>, input: ConditionInput, part: number) => {
  const remember: Array<Remembered> = []
  const failures: Array<PolicyVerdict> = []
  for (const memory of memories) {
    const answer = applies(memory, input)
    const kept = answer === true ? (memory.keep?.(input) ?? {}) : answer
    if (typeof kept === "string") failures.push(failed(`remember.${memory.name}`, kept))
    else if (kept) remember.push({ name: memory.name, part, ...kept })
  }
  return { remember, failures }
}

const inShadow = verdictOf("allow", "default", "The policy is in shadow mode, and stops nothing.")

const allowed = verdictOf("allow", "default", "No rule stops this call.")

type ToolRules = Pick<PolicyContents, "memories" | "rules" | "exceptions"> & { readonly kinds: Kinds }

/** One of the calls that a call amounts to, with all that applies to it. */
interface Part {
  readonly selected: ToolRules
  readonly input: ConditionInput
  readonly broken: ReadonlyArray<BuiltInRule>
  readonly otherwise: PolicyVerdict
}

export class RuleSet {
  readonly contents: PolicyContents
  private readonly where: Surroundings
  private readonly otherwise: PolicyVerdict
  /** Caches the rules that match each tool, so that rules for other tools cost nothing. */
  private readonly byTool = new BoundedMap<string, ToolRules>(MAX_TOOLS_REMEMBERED)

  constructor(contents: PolicyContents, where: Surroundings) {
    this.contents = contents
    this.where = { ...where, isSandbox: contents.isSandbox }
    const reason = contents.otherwise === "allow" ? allowed.reason : "No rule of the policy allows this call."
    this.otherwise = verdictOf(contents.otherwise, "default", reason, "Use another tool, or other arguments.")
  }

  /** Each part of a call is judged on a history that has the parts before it. */
  decide(call: ToolCall): PolicyVerdict {
    let { history } = call
    const remembered: Array<Remembered> = []
    const parts = this.partsOf(call)
    const verdicts = parts.map((part, index) => {
      const input = { ...part.input, history }
      const { remember, failures } = rememberedOf(part.selected.memories, input, index)
      remembered.push(...remember)
      history &&= withCall(history, remember)
      return this.apply({ ...part, input }, failures)
    })
    const readsHistory = ({ selected: { rules, exceptions } }: Part) =>
      [...rules, ...exceptions].some(({ when }) => when?.readsHistory)
    return {
      ...verdicts.reduce(strictest),
      ...(remembered.length > 0 && { remember: remembered }),
      ...(!history && parts.some(readsHistory) && { needsHistory: true })
    }
  }

  /** A program is judged by the calls that it makes, as they would be one by one, and by the rules on its own tool. */
  private partsOf(call: ToolCall): ReadonlyArray<Part> {
    const data = plainData(call.args)
    const program = toolProgramOf(call.tool, data ?? null)
    if (!program) return this.partsOfTool(call, data)

    const { calls, hidesCalls } = program
    const own = {
      selected: this.forTool(call.tool),
      input: conditionInputOf(call, data ?? null),
      broken: [...this.inspect({ ...call, kinds: { input: "code" } }, data), ...(hidesCalls ? [callUnreadable] : [])],
      otherwise: calls.length > 0 ? allowed : this.otherwise
    }
    const inner = calls.flatMap(({ tool, args }) =>
      this.partsOfTool({ tool, args, agent: call.agent, cwd: call.cwd }, plainData(args))
    )
    return [...inner, own]
  }

  /** A coding agent's shell or file tool also answers to the rules on its common name, with the common arguments. */
  private partsOfTool(call: ToolCall, data: Data | undefined): ReadonlyArray<Part> {
    const input = conditionInputOf(call, data ?? null)
    const shared = { broken: this.inspect(call, data), otherwise: this.otherwise }
    const common = commonCallsOf(call.tool, input.args)
    if (common.length === 0) return [{ ...shared, selected: this.forTool(call.tool), input }]
    return common.map(({ tool, args }) => ({
      ...shared,
      selected: this.forTool(call.tool, tool),
      input: { ...input, args: { ...input.args, ...args } }
    }))
  }

  private inspect(call: ToolCall, data: Data | undefined): ReadonlyArray<BuiltInRule> {
    if (data === undefined) return [callTooComplex]
    if (isRecord(data) && UNPARSED in data) return [callUnreadable]
    const where = call.cwd === undefined ? this.where : { ...this.where, cwd: call.cwd }
    const kinds = kindsOf(call, this.forTool(call.tool).kinds)
    return [...inspect(call, conditionInputOf(call, data).args, kinds, where)]
  }

  private apply({ selected, input, broken, otherwise }: Part, failures: ReadonlyArray<PolicyVerdict>): PolicyVerdict {
    const { rules, exceptions } = selected
    const builtIn = broken.flatMap((rule) => {
      const answers = exceptions
        .filter((exception) => exception.rule(rule.id) || (rule.partOf !== undefined && exception.rule(rule.partOf)))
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
      [...builtIn, ...failures, ...(own.length > 0 ? own.map(({ verdict }) => verdict) : [otherwise])].reduce(strictest)

    const ifEnforced = verdictBy(matched)
    const enforced = this.contents.isShadow ? inShadow : verdictBy(matched.filter(({ isShadow }) => !isShadow))
    if (!isStricter(ifEnforced, enforced)) return enforced
    return { ...enforced, shadow: { outcome: ifEnforced.outcome, rule: ifEnforced.rule, reason: ifEnforced.reason } }
  }

  private forTool(tool: string, commonName?: string): ToolRules {
    const key = `${commonName} ${tool}`
    const known = this.byTool.get(key)
    if (known) return known
    const { memories, rules, exceptions, tools } = this.contents
    const own = <Item extends { readonly tool: NameMatcher }>(items: ReadonlyArray<Item>) =>
      items.filter((item) => item.tool(tool) || (commonName !== undefined && item.tool(commonName)))
    const found = {
      memories: own(memories),
      rules: own(rules),
      exceptions: own(exceptions),
      kinds: Object.assign({}, ...own(tools).map(({ kinds }) => kinds)) as Kinds
    }
    this.byTool.set(key, found)
    return found
  }
}
