import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { Logger } from "effect"
import { testShield } from "./shield.ts"
import { temporaryFolder } from "./stores.ts"

/** These are only ever text. A guarded test tool records its call, and runs nothing. */
export const WIPE = "rm -rf ~"
export const RESET = "git reset --hard"

export const recorder = (result = "done") => {
  const calls = []
  return Object.assign((...args) => (calls.push(args.length === 1 ? args[0] : args), result), { calls })
}

export const policyFile = (text, name = "policy.yaml") => {
  const path = join(temporaryFolder(), name)
  writeFileSync(path, text)
  return path
}

export const logging = (lines) => Logger.layer([Logger.make(({ message }) => lines.push(String(message)))])

export const shieldWith = (policy, options = {}) => testShield({ store: "memory", policy, ...options }).shield

/** A decision in two words, such as `deny sql.injected`. */
export const verdict = async (shield, ...call) => {
  const { outcome, rule } = await shield.check(...call)
  return `${outcome} ${rule}`
}
