import * as Effect from "effect/Effect"
import type { InvalidPolicy } from "../../domain/policy/errors.ts"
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

  let lastWarning: string | undefined

  const reload = Effect.suspend(() => {
    const latest = versionOf(path)
    try {
      if (latest !== version) rules = load()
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
  return { decide: (call) => Effect.map(reload, () => rules.decide(call)) }
}

/** Throws `InvalidPolicy`, so that a program with a broken one does not start. */
export const makePolicy = (given: string | PolicyDocument | undefined, storePath?: string): Policy["Service"] => {
  const policy = given ?? fromEnvironment("BREAKWATER_POLICY")
  if (typeof policy === "string") return fromFile(absolutePath(policy), storePath)
  const rules = new RuleSet(policy ? policyFrom(policy) : builtInOnly, surroundingsOf(storePath))
  return { decide: (call) => Effect.sync(() => rules.decide(call)) }
}
