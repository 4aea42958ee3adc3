import * as Effect from "effect/Effect"
import type { PolicyDocument } from "../../domain/policy/format.ts"
import { policyFrom } from "../../domain/policy/parse.ts"
import { builtInOnly, RuleSet } from "../../domain/policy/ruleSet.ts"
import type { Policy } from "../../services/Policy.ts"
import { absolutePath, fromEnvironment, surroundingsOf } from "../environment.ts"
import { loadPolicy, versionOf } from "./file.ts"

const fromFile = (path: string, storePath: string | undefined): Policy["Service"] => {
  const load = () => new RuleSet(loadPolicy(path), surroundingsOf(storePath, path))
  let version = versionOf(path)
  let rules = load()

  const reload = Effect.suspend(() => {
    const before = version
    version = versionOf(path)
    if (version === before) return Effect.void
    return Effect.catch(Effect.try({ try: () => (rules = load()), catch: (error) => error as Error }), ({ message }) =>
      Effect.logWarning(`Breakwater: The last good policy stays in force. ${message}`)
    )
  })
  return { decide: (call) => Effect.map(reload, () => rules.decide(call)) }
}

/** Throws `InvalidPolicy`, so that a program with a broken one does not start. */
export const makePolicy = (given: string | PolicyDocument | undefined, storePath?: string): Policy["Service"] => {
  const policy = given ?? fromEnvironment("BREAKWATER_POLICY")
  if (typeof policy === "string") return fromFile(absolutePath(policy), storePath)
  const rules = new RuleSet(policy ? policyFrom(policy) : builtInOnly, surroundingsOf(storePath))
  return { decide: (call) => Effect.sync(() => rules.decide(call)) }
}
