/** Middleware for every route that needs an API key: authentication, roles, rate limits, body size and idempotency. */

import * as Effect from "effect/Effect"
import { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import type { Key, Role } from "../../domain/access/key.ts"
import type { FleetParts } from "../../layers/fleet/parts.ts"
import { type Authentication, Caller } from "../../protocol/api.ts"
import { type Refused, refused } from "../../protocol/problems.ts"
import { MAX_BODY_MIB, type RouteName, routes } from "../../protocol/routes.ts"
import { respondTo } from "../responses.ts"
import type { ApiKeyCache } from "./apiKeyCache.ts"
import { idempotent } from "./idempotency.ts"
import { RateLimiter } from "./rateLimiter.ts"

const BAD_KEYS_PER_SECOND = 100

const tooLarge = refused("TooLarge", `A body can be at most ${MAX_BODY_MIB} MiB.`)
/** This error omits the store's address, because the caller is not authenticated yet. */
const noStore = refused("GuardUnavailable", "The gateway cannot reach its store.")
const unauthorized = refused(
  "Unauthorized",
  "The key is missing, unknown or revoked. Send one from `breakwater keys create`, as Authorization: Bearer KEY."
)

/** Finds a caller's key, and checks its role and its rate. */
export type Authenticate = (
  caller: { readonly secret: string; readonly address: string },
  roles: ReadonlyArray<Role>,
  path: string
) => Effect.Effect<Key, Refused>

export const makeAuthenticate = (apiKeys: ApiKeyCache, perSecond: number): Authenticate => {
  const [keyLimiter, badKeyLimiter] = [new RateLimiter(perSecond), new RateLimiter(BAD_KEYS_PER_SECOND)]
  const rateLimited = refused("RateLimited", `A key can make ${perSecond} requests a second. Try again in a moment.`)

  return Effect.fnUntraced(function* ({ secret, address }, roles, path) {
    const key = yield* Effect.mapError(apiKeys.find(secret), () => noStore)
    if (!key)
      return yield* badKeyLimiter.take(address)
        ? unauthorized
        : refused("RateLimited", "Too many requests had a bad key.")
    if (!roles.includes(key.role))
      return yield* refused(
        "Forbidden",
        `This is an ${key.role}'s key, and ${path} needs an ${roles.join("'s or an ")}'s.`
      )
    return keyLimiter.take(key.id) ? key : yield* rateLimited
  })
}

export const makeAuthentication = (
  { batch }: FleetParts,
  authenticate: Authenticate,
  onResponse: (route: string, status: number) => void
): Authentication["Service"] => {
  return {
    bearer: Effect.fnUntraced(
      function* (handler, { credential, endpoint }) {
        const { roles, method, path } = routes[endpoint.identifier as RouteName]
        const request = yield* HttpServerRequest
        const caller = {
          secret: Redacted.value(credential),
          address: Option.getOrElse(request.remoteAddress, () => "")
        }
        const key = yield* authenticate(caller, roles, path)

        const asCaller = Effect.provideService(handler, Caller, key)
        if (method === "GET") return yield* asCaller
        if (Number(request.headers["content-length"]) > MAX_BODY_MIB * 2 ** 20) return yield* tooLarge
        if (!/^application\/json\b/i.test(request.headers["content-type"] ?? "application/json"))
          return yield* refused("InvalidOptions", "Send JSON, with Content-Type: application/json.")
        const body = yield* Effect.mapError(request.text, () => tooLarge)
        const id = request.headers["idempotency-key"]
        return yield* id === undefined ? asCaller : idempotent(batch, { key, id, request: `${path} ${body}` }, asCaller)
      },
      (answer, _, { endpoint }) =>
        Effect.map(
          Effect.catchCause(answer, respondTo),
          (response) => (onResponse(endpoint.path, response.status), response)
        )
    )
  }
}
