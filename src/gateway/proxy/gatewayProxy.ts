/** The proxy for a fleet. It decides who a request is from, what it may reach, and which session it belongs to. */
import { isUtf8 } from "node:buffer"
import * as Effect from "effect/Effect"
import { makeProxy } from "../../adapters/proxy/proxy.ts"
import { ProxyError } from "../../adapters/proxy/ProxyError.ts"
import type { Reply } from "../../adapters/proxy/reply.ts"
import type { ProxyRequest } from "../../adapters/proxy/request.ts"
import type { Reviewed } from "../../adapters/proxy/toolCalls/review.ts"
import type { Key } from "../../domain/access/key.ts"
import { countDecision, quotaNames } from "../../domain/access/quota.ts"
import { StepBlocked } from "../../domain/errors.ts"
import { isName, MAX_SHARED_ACCOUNTS, MAX_STORED_NAME_LENGTH } from "../../domain/fleet/options.ts"
import type { SessionOptions } from "../../domain/options/session.ts"
import { inQuotes } from "../../domain/util/text.ts"
import { type Reference, referencesIn } from "../../domain/wire/references.ts"
import { FleetParts } from "../../layers/fleet/parts.ts"
import { recordBlockedSession } from "../../programs/reporting/receipts.ts"
import type { SessionState } from "../../programs/state/SessionState.ts"
import { type Refused, statuses } from "../../protocol/problems.ts"
import { spenderOf } from "../handlers/handler.ts"
import type { ApiKeyCache } from "../middleware/apiKeyCache.ts"
import type { Authenticate } from "../middleware/authentication.ts"
import { explain } from "./explain.ts"
import { keyHeaders, type Provider, upstreamOf } from "./providers.ts"
import { type Route, routeOf } from "./routes.ts"
import { makeSessions } from "./sessions.ts"
import { StoredReplies } from "./storedReplies.ts"

export interface GatewayProxyOptions extends Pick<SessionOptions, "allowanceUsd" | "allowanceTokens"> {
  readonly providers: ReadonlyArray<Provider>
}

const spenders = ["agent", "admin"] as const

const refuse = (status: number, message: string) => new ProxyError({ status, message })

const asProxyError = ({ error, message }: Refused) => refuse(statuses[error as keyof typeof statuses], message)

/** Takes the agent's key out of the query, where Google's clients may put it, or else finds it in a header. */
const takeSecret = (request: ProxyRequest): string => {
  const inQuery = request.url.search ? request.url.searchParams.get("key") : null
  if (inQuery !== null) request.url.searchParams.delete("key")
  const given = [...keyHeaders.map((name) => request.header(name)?.replace(/^bearer +/i, "")), inQuery]
  return given.find((secret) => secret?.startsWith("bw_")) ?? ""
}

/** Node reads a header as Latin-1. Some clients do send that, and others send UTF-8. */
const headerText = (request: ProxyRequest, name: string): string | undefined => {
  const value = request.header(name)
  const bytes = value ? Buffer.from(value, "latin1") : undefined
  return bytes && isUtf8(bytes) ? bytes.toString() : value || undefined
}

const namesIn = (request: ProxyRequest) => {
  const [name, agent] = [headerText(request, "breakwater-session"), headerText(request, "breakwater-agent")]
  const accounts = headerText(request, "breakwater-account")?.split(/\s*,\s*/)
  // A misspelt header would leave a customer's spend uncapped.
  const unknown = Object.keys(request.incoming.headers).find((each) =>
    /^(x-breakwater|breakwater(?!-(session|agent|account)$))/.test(each)
  )
  if (unknown)
    return refuse(
      400,
      `There is no header ${inQuotes(unknown)}. Use Breakwater-Session, Breakwater-Account or Breakwater-Agent.`
    )
  if (name !== undefined && !isName(name))
    return refuse(
      400,
      `Breakwater-Session can have at most ${MAX_STORED_NAME_LENGTH} characters, and no control characters.`
    )
  if (accounts && accounts.length > MAX_SHARED_ACCOUNTS)
    return refuse(400, `Breakwater-Account can name at most ${MAX_SHARED_ACCOUNTS} accounts.`)
  return Effect.succeed({ name, agent, accounts })
}

const referencesOf = Effect.fnUntraced(function* (request: ProxyRequest, route: Route) {
  if (route._tag === "Listing") return []
  if (route._tag === "StoredResponse") return [{ field: "path", id: route.id }]
  yield* request.body
  return request.json ? referencesIn(request.json) : yield* refuse(400, "The body must be a JSON object.")
})

const noRoute = "The gateway passes on only model calls, token counts, the list of models and an agent's own responses."

export const makeGatewayProxy = Effect.fnUntraced(function* (
  { providers, ...allowances }: GatewayProxyOptions,
  apiKeys: ApiKeyCache,
  authenticate: Authenticate
) {
  const fleet = yield* FleetParts
  const sessionFor = yield* makeSessions(apiKeys)
  const storedReplies = new StoredReplies(fleet)
  /** The agent whose stored replies and remembered sizes a request may use. */
  const tenants = new WeakMap<ProxyRequest, string>()

  const checkReferences = Effect.fnUntraced(function* (tenant: string, request: ProxyRequest, all: Array<Reference>) {
    const shared = all.find(({ id }) => id === undefined)
    if (shared) {
      const message = `${inQuotes(shared.field)} names something in the provider's account, which all agents share. Put the content itself in the request.`
      return yield* refuse(403, message)
    }
    const foreign = yield* Effect.mapError(
      storedReplies.firstForeign(
        tenant,
        request,
        all.map(({ id }) => id!)
      ),
      () => refuse(503, "The gateway cannot reach its store.")
    )
    if (foreign)
      return yield* refuse(404, `The agent ${inQuotes(tenant)} has no stored response or item ${inQuotes(foreign)}.`)
  })

  const countAgainstQuota = (key: Key, session: SessionState) =>
    fleet.batch
      .run({ names: quotaNames(key) }, (copy) => countDecision(copy, key, "others"))
      .pipe(
        Effect.flatMap((overQuota) => overQuota ?? Effect.void),
        Effect.tapError((reason) => recordBlockedSession(session, session.name, reason)),
        Effect.mapError((reason) => new StepBlocked({ reason }))
      )

  const sessionOf = Effect.fnUntraced(function* (request: ProxyRequest) {
    const caller = { secret: takeSecret(request), address: request.incoming.socket.remoteAddress ?? "" }
    const key = yield* Effect.mapError(authenticate(caller, spenders, "/proxy"), asProxyError)
    const route = routeOf(request)
    // Some servers let such a parameter change the method.
    if (!route || /[?&](\$|%24|_method)/.test(request.url.search)) return yield* refuse(403, noRoute)
    const { name, ...named } = yield* namesIn(request)
    if (key.agent === undefined && named.agent === undefined)
      return yield* refuse(400, "This is an admin's key. Use an agent's, or name one in the header Breakwater-Agent.")
    const { agent, accounts } = yield* Effect.mapError(spenderOf(key, named), asProxyError)
    const tenant = key.agent ?? agent
    tenants.set(request, tenant)
    request.stepName = name

    const references = yield* referencesOf(request, route)
    if (references.length > 0) yield* checkReferences(tenant, request, references)
    const current = yield* sessionFor(key, tenant, { name, agent, accounts, historyId: name ?? "", ...allowances })
    if (key.quota && route._tag === "Metered") yield* countAgainstQuota(key, current.session)
    return current
  })

  const review = (request: ProxyRequest, call: () => Reviewed<Reply>) =>
    Effect.map(call(), (reply) => storedReplies.claim(tenants.get(request)!, request, reply))

  const upstreams = new Map(providers.map((provider) => [provider.name, upstreamOf(provider)]))
  return yield* makeProxy({ upstreams, sessionOf, explain, review })
})
