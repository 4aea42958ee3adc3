/** The type of a route's handler, and the authorization checks that handlers share. */
import * as Effect from "effect/Effect"
import type * as Stream from "effect/Stream"
import { type Key, mayUse } from "../../domain/access/key.ts"
import { isName } from "../../domain/fleet/options.ts"
import { inQuotes } from "../../domain/util/text.ts"
import type { FleetParts } from "../../layers/fleet/parts.ts"
import { type Refused, refused } from "../../protocol/problems.ts"
import type { InputOf, OutputOf, RouteName } from "../../protocol/routes.ts"
import type { Services } from "../../services/index.ts"

type Answer<Name extends RouteName> = Name extends "live" | "kills" ? Stream.Stream<OutputOf<Name>> : OutputOf<Name>

/** A handler fails with a tagged error. `responses.ts` maps each tag to an HTTP response. */
export type Handlers<Names extends RouteName> = {
  readonly [Name in Names]: (
    input: InputOf<Name>,
    key: Key
  ) => Effect.Effect<Answer<Name>, { readonly _tag: string }, Services | FleetParts>
}

/** Fails unless the key may act on all of these accounts. An `undefined` name means the whole fleet. */
export const authorize = (key: Key, ...names: ReadonlyArray<string | undefined>): Effect.Effect<void, Refused> => {
  if (!names.every((name) => name === undefined || isName(name)))
    return Effect.fail(refused("InvalidOptions", "That is not a name that an agent can have."))
  const foreign = names.findIndex((name) => (name === undefined ? key.role === "agent" : !mayUse(key, name)))
  if (foreign < 0) return Effect.void
  const what = names[foreign] === undefined ? "the whole fleet" : inQuotes(names[foreign])
  return Effect.fail(
    refused("Forbidden", `This key is for the agent ${inQuotes(key.agent!)}, and does not cover ${what}.`)
  )
}

/**
 * Returns the agent and accounts that a request is charged to. An agent's key is always charged to its own agent too.
 */
export const spenderOf = (
  key: Key,
  given: { readonly agent?: string | undefined; readonly accounts?: ReadonlyArray<string> | undefined }
): Effect.Effect<{ readonly agent: string; readonly accounts: ReadonlyArray<string> }, Refused> => {
  const agent = given.agent ?? key.agent ?? given.accounts?.toSorted()[0]
  if (agent === undefined) return Effect.fail(refused("InvalidOptions", "Name an agent."))
  if (agent === key.agent && !given.accounts) return Effect.succeed({ agent, accounts: [agent] })
  const accounts = [...new Set([agent, key.agent ?? agent, ...(given.accounts ?? [])])].toSorted()
  return Effect.as(authorize(key, ...accounts), { agent, accounts })
}
