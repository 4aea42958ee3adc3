/** Finds the call sites in JavaScript and TypeScript that appear to be guarded. */
import { coverage } from "./coverage.ts"
import type { OptionReader } from "./options.ts"
import type { CallSite } from "./sites.ts"
import type { Code, Value } from "./values.ts"

/** A shield that is imported from another project file, or passed as a parameter, is recognised only by its name. */
const shield = String.raw`(type:)?breakwater/promise\.(createShield\(\)|Shield)|(\?|(\.|[@~]/|#)[^()]*\.)shield`
const session = String.raw`(type:)?breakwater/promise\.(currentSession\(\)|Session)|(${shield})\.session=>|\?session`
const guardedFetch = new RegExp(String.raw`^(${shield}|${session})\.fetch(\.bind\(\))?$`)
const patch = new RegExp(String.raw`^(${shield})\.patch(\(\))?$`)
const step = new RegExp(String.raw`^((${session})\.step|breakwater\.Guard\.step)$`)
const guardedHttpClient = /^breakwater\/http\.(layerGuardedClient|guardClient)\b/

const isGuardedFetch = (value: Value | undefined) => !value?.isAmbiguous && guardedFetch.test(value?.origin ?? "")

const insideStep = ({ tokens, calls }: Code) => {
  const inside: Array<boolean> = []
  for (let index = 0; index < tokens.length; index++) {
    const { parent } = tokens.at(index)
    inside.push(inside[parent] === true || (tokens.text(index) === "(" && step.test(calls.get(index)?.callee ?? "")))
  }
  return (token: number) => inside[token] === true
}

/** Tests whether a later stage of a token's pipeline provides the guarded HTTP client, directly or through a layer. */
const providedWithGuard = ({ tokens, uses, references }: Code) => {
  const mentionsBefore = [0]
  const mentions = (from: number, to: number) => (mentionsBefore[to] ?? 0) > (mentionsBefore[from] ?? Infinity)
  for (let index = 0; index < tokens.length; index++) {
    const layer = references.get(index)?.latest?.expression
    const origin = `${uses.get(index)?.origin}${tokens.at(index + 1).kind === "member" ? tokens.text(index + 1) : ""}`
    const isGuard = guardedHttpClient.test(origin) || (layer !== undefined && mentions(layer, tokens.at(layer).end))
    mentionsBefore.push((mentionsBefore[index] ?? 0) + Number(isGuard))
  }
  const isProvided = (token: number, depth = 0): boolean => {
    const { parent, end, next } = tokens.at(token)
    if (depth === 0 && mentions(next, end)) return true
    if (depth > 2 || !/^\.?(pipe|provide|provideMerge)$/.test(tokens.text(parent - 1))) return false
    return mentions(end, tokens.at(parent).next) || isProvided(parent, depth + 1)
  }
  return (token: number) => isProvided(token)
}

/** Where a top-level `globalThis.fetch = shield.fetch` takes effect. */
const globalGuardAt = ({ tokens, uses, valueAt }: Code) =>
  [...uses].find(
    ([token, { origin }]) =>
      /^\?global(This)?$/.test(origin ?? "") &&
      tokens.at(token).parent < 0 &&
      tokens.text(token + 1) + tokens.text(token + 2) === ".fetch=" &&
      isGuardedFetch(valueAt(token + 3))
  )?.[0] ?? Infinity

export const javascriptGuards = (code: Code, option: OptionReader, sites: ReadonlyArray<CallSite>): Array<CallSite> => {
  const firstArguments = (callee: RegExp) =>
    [...code.calls.values()].filter((call) => callee.test(call.callee)).map(({ open }) => code.valueAt(open + 1))
  const patched = new Set(firstArguments(patch).map(({ origin, firstCall }) => `${origin} ${firstCall}`))
  const defaultClient = firstArguments(/^@openai\/agents(-openai)?\.setDefaultOpenAIClient$/).at(-1)
  const isStep = coverage(code, insideStep(code))
  const isProvided = coverage(code, providedWithGuard(code))
  const globalGuard = globalGuardAt(code)
  const guarded = new Set<number | undefined>()

  const isGuardedModel = (value: Value | undefined) =>
    value !== undefined && !value.isAmbiguous && (guarded.has(value.firstCall) || patch.test(value.origin ?? ""))

  const looksGuarded = (site: CallSite): boolean => {
    const { callee, open, library, remedy } = site
    if (guardedFetch.test(callee) || isStep(site)) return true
    if (remedy.usesHttpClient) return isProvided(site)
    if (remedy.isPatchable && patched.has(`${callee}() ${open}`)) return true
    if (remedy.modelAt !== undefined) {
      const model = option(open, remedy.modelAt)
      const usesDefault = library.startsWith("@openai/agents") && (!model || model.text !== undefined)
      return isGuardedModel(usesDefault ? defaultClient : model)
    }
    const fetch = remedy.fetchAt === undefined ? undefined : option(open, remedy.fetchAt)
    if (fetch) return isGuardedFetch(fetch)
    return open > globalGuard && (remedy.fetchAt !== undefined || callee === "?fetch")
  }

  // Three passes: an agent holds a model, which holds a client, and each can be defined later in the file.
  for (let round = 0; round < 3; round++) for (const site of sites) if (looksGuarded(site)) guarded.add(site.open)

  for (const family of new Set(sites.flatMap(({ remedy }) => remedy.clientsFrom ?? []))) {
    const clients = sites.filter(({ kind, library }) => kind === "client" && family.test(library))
    if (clients.length === 0 || !clients.every(({ open }) => guarded.has(open))) continue
    for (const { remedy, open } of sites) if (remedy.clientsFrom === family) guarded.add(open)
  }
  return sites.filter(({ open }) => guarded.has(open))
}
