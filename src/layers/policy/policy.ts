import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import { BUILT_IN, type ToolCall, type PolicyVerdict } from "../../domain/firewall/policy/decision.ts"
import type { InvalidPolicy } from "../../domain/firewall/policy/errors.ts"
import type { PolicyDocument } from "../../domain/firewall/policy/format.ts"
import { type Compiled, policyFrom } from "../../domain/firewall/policy/parse.ts"
import { builtInOnly, RuleSet } from "../../domain/firewall/policy/ruleSet.ts"
import { isRecord } from "../../domain/util/plainData.ts"
import type { Policy } from "../../services/Policy.ts"
import { absolutePath, fromEnvironment, surroundingsOf } from "../environment.ts"
import { versionOf } from "../textFile.ts"
import { loadPolicy } from "./file.ts"

/** The same rules have the same version, however they are laid out or commented. */
const digestOf = ({ document }: Compiled): string => {
  const inOrder = (_key: string, value: unknown) =>
    isRecord(value) ? Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)) : value
  const { default: otherwise, mode, rules, exceptions, tools, preset, remember } = document
  const text = JSON.stringify(
    [otherwise, mode, rules, exceptions, tools, ...[preset, remember].filter(Boolean)],
    (key, value) => (key === "examples" ? undefined : inOrder(key, value))
  )
  return hash("sha256", text).slice(0, 16)
}

const deciderOf = (compiled: Compiled | undefined, ...ownFiles: ReadonlyArray<string | undefined>) => {
  const rules = new RuleSet(compiled ?? builtInOnly, surroundingsOf(...ownFiles))
  const policy = compiled ? digestOf(compiled) : BUILT_IN
  return (call: ToolCall): PolicyVerdict => ({ ...rules.decide(call), policy })
}

const fromFile = (path: string, ownFiles: ReadonlyArray<string | undefined>): Policy["Service"] => {
  const load = () => deciderOf(loadPolicy(path), ...ownFiles, path)
  let version = versionOf(path)
  let decide = load()

  let lastWarning: string | undefined

  const reload = Effect.suspend(() => {
    const latest = versionOf(path)
    try {
      if (latest !== version) decide = load()
      version = latest
      return Effect.void
    } catch (error) {
      const { line, message } = error as InvalidPolicy
      // A file that could not be read is tried again, since the cause may pass while the file stays the same.
      if (line !== undefined) version = latest
      if (lastWarning === latest + message) return Effect.void
      lastWarning = latest + message
      return Effect.logWarning(`Breakwater: The last good policy stays in force. ${message}`)
    }
  })
  return { decide: (call) => Effect.map(reload, () => decide(call)) }
}

/** Throws `InvalidPolicy`, so that a program with a broken one does not start. */
export const makePolicy = (
  given: string | PolicyDocument | undefined,
  ...ownFiles: ReadonlyArray<string | undefined>
): Policy["Service"] => {
  const policy = given ?? fromEnvironment("BREAKWATER_POLICY")
  if (typeof policy === "string") return fromFile(absolutePath(policy), ownFiles)
  const decide = deciderOf(policy && policyFrom(policy), ...ownFiles)
  return { decide: (call) => Effect.sync(() => decide(call)) }
}
