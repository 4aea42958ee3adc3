/** What replies have shown of a route, which is one model's name at one address. A shield or layer remembers them. */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { hasMoneyCap } from "../../../domain/balance.ts"
import { hasDeployments } from "../../../domain/hosts/host.ts"
import type { ShownPrices } from "../../../domain/hosts/shownPrices.ts"
import { BoundedMap } from "../../../domain/util/boundedMap.ts"
import type { AcceptedLimit } from "../../../domain/wire/bounds/refusedLimit.ts"
import { valueAt } from "../../../domain/wire/json.ts"
import { balancesOf, type SessionState } from "../../state/SessionState.ts"
import type { ModelRequest } from "./request.ts"

const MAX_ROUTES = 5000

export interface Route {
  /** Absent until a call has been answered. */
  prices?: ShownPrices
  /** An output limit that the host took after it had refused a higher one. */
  acceptedLimit?: AcceptedLimit | undefined
  refusesUsageOption?: boolean
  refusesLimitField?: boolean
  /** Completes when the call that is going alone has ended. */
  firstCall?: Deferred.Deferred<void> | undefined
}

const routesByMemory = new WeakMap<object, BoundedMap<string, Route>>()

export const routeOf = ({ providerMemory }: SessionState, { url, host, model, json, bound }: ModelRequest): Route => {
  const routes =
    routesByMemory.get(providerMemory) ??
    routesByMemory.set(providerMemory, new BoundedMap(MAX_ROUTES)).get(providerMemory)!
  const routing = host.routedBy ? JSON.stringify(host.routedBy.map((path) => valueAt(json, path))) : ""
  // A router can charge a fee for reading a file, which other calls must not be taken to pay.
  const hasFile = host.pricesVary === true && bound.input.opaque === "a file"
  const key = `${url.origin}${url.pathname} ${model} ${bound.tier} ${hasFile} ${routing}`
  return routes.get(key) ?? routes.set(key, {}).get(key)!
}

/** With hosted tools or fallback models, a call's cost says nothing of what a plain one costs. Searches are counted. */
export const showsCost = ({ bound }: ModelRequest): boolean => !bound.unbounded || bound.searches !== undefined

/** A deployment's price follows from its model, which any reply names. */
export const showsPrice = (request: ModelRequest): boolean => showsCost(request) || hasDeployments(request.host)

/** Whether a reply must show this request's price before a burst of them is safe. */
export const needsFirstCall = (request: ModelRequest, route: Route): boolean =>
  request.host.pricesVary === true && !request.host.free && !route.prices && showsPrice(request)

/**
 * Waits until the route's price is known, or until it is this call's turn to find it out. The turn lasts as long as the
 * scope. If a call keeps it for the session's `queueTimeout`, one more may go.
 */
export const awaitFirstCall = Effect.fnUntraced(function* (session: SessionState, route: Route) {
  // A named account's limits may not have been read yet.
  if (session.named.length === 0 && !hasMoneyCap(yield* balancesOf(session))) return
  let awaited: Route["firstCall"]
  while (!route.prices && route.firstCall && route.firstCall !== awaited) {
    awaited = route.firstCall
    yield* Effect.raceFirst(Deferred.await(awaited), session.clock.sleep(session.queueTimeoutMillis))
  }
  if (route.prices) return
  yield* Effect.acquireRelease(
    Effect.sync(() => (route.firstCall = Deferred.makeUnsafe())),
    (turn) => {
      if (route.firstCall === turn) route.firstCall = undefined
      return Deferred.succeed(turn, undefined)
    }
  )
})
