/** Opens the store that a command was given. */
import { userInfo } from "node:os"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { closest, distance } from "fastest-levenshtein"
import * as Fleet from "../adapters/Fleet.ts"
import { createShield, type ShieldOptions } from "../adapters/promise/shield.ts"
import { MAX_AGENT_PAGE } from "../domain/fleet/agentPage.ts"
import { UnknownAgent } from "../domain/fleet/errors.ts"
import { inQuotes } from "../domain/util/text.ts"
import { suppliedKey } from "../layers/audit/keyFiles.ts"
import { checkStoreOptions, layerOf } from "../layers/sets.ts"
import { storeSettings } from "../layers/settings.ts"
import { Operator } from "../services/Operator.ts"
import { Failure } from "./exit.ts"
import { root, storeLabel } from "./root.ts"

const nearest = (name: string, names: ReadonlyArray<string>): string | undefined => {
  const [wanted, lowered] = [name.toLowerCase(), names.map((each) => each.toLowerCase())]
  const best = closest(wanted, lowered)
  const isNear = distance(wanted, best) <= Math.max(wanted.length, best.length) / 2
  return names[isNear ? lowered.indexOf(best) : lowered.findIndex((each) => each.includes(wanted))]
}

const suggest = Effect.fnUntraced(function* ({ agent }: UnknownAgent) {
  const names = (yield* Fleet.agents({ limit: MAX_AGENT_PAGE })).agents.map((status) => status.agent)
  const near = names.length > 0 ? nearest(agent, names) : undefined
  const hint = near
    ? `Did you mean ${inQuotes(near)}?`
    : names.length > 0
      ? "`breakwater status` lists them."
      : "It has none yet."
  return yield* new Failure({
    exit: "unknown",
    message: `There is no agent named ${inQuotes(agent)} in ${yield* storeLabel}. ${hint}`
  })
})

const isUnknownAgent = (error: unknown): error is UnknownAgent => error instanceof UnknownAgent

/** Ignores the policy and prices, and tolerates a bad signing key, so that none of them can prevent a kill. */
const settingsFor = Effect.fnUntraced(function* (store: string | undefined) {
  checkStoreOptions({ store })
  const supplied = yield* Effect.catch(
    Effect.try(() => suppliedKey()),
    ({ cause }) => Effect.as(Console.error((cause as Error).message), undefined)
  )
  return storeSettings({ store, policy: {}, prices: {}, hosts: {} }, supplied ?? null)
})

const userName = Effect.orElseSucceed(
  Effect.try(() => userInfo().username),
  () => undefined
)

export const inStore = Effect.fnUntraced(function* <A, R>(command: Effect.Effect<A, unknown, R>) {
  return yield* command.pipe(
    Effect.catchIf(isUnknownAgent, suggest),
    Effect.provide(layerOf(yield* settingsFor((yield* root).store))),
    Effect.provideService(Operator, yield* userName)
  )
})

/** A shield on the command's store, for as long as the scope lasts. */
export const openShield = (options: ShieldOptions) =>
  Effect.acquireRelease(
    Effect.map(root, ({ store }) => createShield({ ...options, store })),
    (shield) => Effect.promise(shield.close)
  )
