/** The policy file's format, as a type and as the JSON Schema that both editors and the loader check it against. */
import { argumentKinds, type Kinds, type Outcome, outcomes } from "./decision.ts"

type Patterns = string | ReadonlyArray<string>

export interface Selection {
  /** Matches any name by default. `*` is a wildcard, and letter case is ignored. */
  readonly tool?: Patterns
  readonly agent?: Patterns
  /** A CEL condition on `tool`, `agent`, `args` and `history`. */
  readonly when?: string
  readonly examples?: ReadonlyArray<Example>
}

export interface ExampleCall {
  readonly tool?: string
  readonly agent?: string
  readonly args?: unknown
}

export interface Example extends ExampleCall {
  /** The calls that the session has made before this one. */
  readonly after?: ReadonlyArray<ExampleCall>
  readonly matches: boolean
}

/** Calls that conditions can later ask about, as `history.NAME`. */
export interface PolicyMemory extends Selection {
  /** A CEL expression for the one value to keep of each call. Without it, nothing of the arguments is kept. */
  readonly keep?: string
}

type Mode = "enforce" | "shadow"

export interface PolicyRule extends Selection {
  readonly id: string
  readonly outcome: Outcome
  readonly reason?: string
  readonly challenge?: string
  readonly safePath?: string
  readonly mode?: Mode
}

export interface PolicyException extends Selection {
  /** The ids of built-in rules. */
  readonly rule: Patterns
  readonly reason?: string
}

/** What a policy file holds. */
export interface PolicyDocument {
  readonly version?: 1
  readonly mode?: Mode
  readonly preset?: "sandbox"
  readonly default?: Outcome
  readonly remember?: Readonly<Record<string, PolicyMemory>>
  readonly rules?: ReadonlyArray<PolicyRule>
  readonly exceptions?: ReadonlyArray<PolicyException>
  readonly tools?: Readonly<Record<string, Kinds>>
}

export const POLICY_FORMAT = 1

/** The subset of JSON Schema that the format uses. */
export interface JsonSchema {
  readonly description?: string
  readonly type?: "string" | "boolean" | "array" | "object" | readonly ["string", "array"]
  readonly enum?: ReadonlyArray<string | number>
  readonly items?: JsonSchema
  readonly minItems?: 1
  readonly minLength?: 1
  readonly properties?: Readonly<Record<string, JsonSchema>>
  readonly required?: ReadonlyArray<string>
  readonly additionalProperties?: false | JsonSchema
}

const text = (description: string): JsonSchema => ({ description, type: "string", minLength: 1 })

const patterns = (what: string): JsonSchema => ({
  ...text(`${what}: one or a list. * stands for anything.`),
  type: ["string", "array"],
  items: text(what),
  minItems: 1
})

const object = (
  properties: Readonly<Record<string, JsonSchema>>,
  required: ReadonlyArray<string> = []
): JsonSchema => ({
  type: "object",
  properties,
  required,
  additionalProperties: false
})

const list = (description: string, items: JsonSchema): JsonSchema => ({ description, type: "array", items })

const mode: JsonSchema = {
  description: "In shadow mode, calls are reported and not stopped.",
  enum: ["enforce", "shadow"]
}

const exampleCall = {
  tool: text("By default, the first that the rule names."),
  agent: text("By default, the first that the rule names."),
  args: { description: "The call's arguments." }
}

const example = object(
  {
    ...exampleCall,
    after: list("The calls that the session has made before this one.", object(exampleCall)),
    matches: { description: "Whether the rule must match this call.", type: "boolean" }
  },
  ["matches"]
)

const selection = {
  tool: patterns("The tools"),
  agent: patterns("The agents"),
  when: text("A CEL condition on tool, agent, args and history. If it fails, the call is denied."),
  examples: list("Calls that are checked when the policy is loaded.", example)
}

const rule = object(
  {
    id: text("Names the rule in decisions."),
    outcome: { description: "Of all rules that match, the strictest wins.", enum: outcomes },
    ...selection,
    reason: text("Why, for people and for the model."),
    challenge: text("Tells the model how to revise the call."),
    safePath: text("A call that does the usual job safely."),
    mode
  },
  ["id", "outcome"]
)

const exception = object(
  { rule: patterns("The ids of built-in rules"), ...selection, reason: text("Why, for people.") },
  ["rule"]
)

export const documentSchema = object({
  $schema: text("Where editors find this schema."),
  version: { description: "The format of this file.", enum: [POLICY_FORMAT] },
  mode,
  preset: {
    description: "For a throwaway container: lifts the built-in rules on local files and git state.",
    enum: ["sandbox"]
  },
  default: { description: "The outcome of a call that none of your rules matches. By default, allow.", enum: outcomes },
  remember: {
    description: "Calls that conditions can later ask about, as history.NAME.",
    type: "object",
    additionalProperties: object({
      ...selection,
      keep: text("A CEL expression for the one number, text or boolean to keep of each call.")
    })
  },
  rules: list("Your own rules.", rule),
  exceptions: list("Calls that a built-in rule is to leave alone.", exception),
  tools: {
    description: "For each tool, what its arguments are, where their names do not say.",
    type: "object",
    additionalProperties: { type: "object", additionalProperties: { enum: argumentKinds } }
  }
})

export const policySchema = {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "Breakwater policy",
  ...documentSchema
}
