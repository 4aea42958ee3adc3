/** The server-sent event streams. All listeners share one poll of the store. */
import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import { type Key, mayUse } from "../../domain/access/key.ts"
import { wasKilled } from "../../domain/approvals/lifecycle.ts"
import { accountsOf, openIn } from "../../domain/approvals/record.ts"
import { killAllStatusOf } from "../../domain/fleet/agentPage.ts"
import { FLEET } from "../../domain/fleet/record.ts"
import { type AgentStatus, statusesIn } from "../../domain/fleet/status.ts"
import { LOG } from "../../domain/log/appender.ts"
import { agentPage } from "../../layers/fleet/agentPages.ts"
import type { FleetParts } from "../../layers/fleet/parts.ts"
import type { Census } from "../activity/census.ts"
import type { ApiKeyCache } from "../middleware/apiKeyCache.ts"
import type { Handlers } from "./handler.ts"

const KILL_POLL = "50 millis"
const LIVE_POLL = "500 millis"
const HEARTBEAT_MILLIS = 1000
/** An event does not wait for a large fleet to be counted. */
const PATIENCE_MILLIS = 200

/** A failed poll is skipped, so the stream is silent while the store is down. */
const polling = <A, E>(look: Effect.Effect<A, E>, every: Parameters<typeof Schedule.spaced>[0]) =>
  Stream.fromEffectSchedule(Effect.option(look), Schedule.spaced(every)).pipe(
    Stream.filter((found) => found._tag === "Some"),
    Stream.map(({ value }) => value)
  )

const readActivity = Effect.fnUntraced(function* ({ access }: FleetParts) {
  const { open, ...activity } = yield* access.read(
    [LOG],
    ({ fleet, items, log, nowMillis }) => ({
      open: openIn(items),
      killAll: killAllStatusOf(fleet),
      receipts: log.head.size,
      nowMillis
    }),
    { collections: "all" }
  )
  // An expiry or a kill ends a request before that is written.
  const pending = open.filter(
    ({ state, expiresAtMillis }) => state === "pending" && expiresAtMillis > activity.nowMillis
  )
  if (pending.length === 0) return { ...activity, approvals: pending }
  const names = [...new Set(pending.flatMap(accountsOf))]
  return {
    ...activity,
    approvals: yield* access.read(names, (copy) => pending.filter((each) => !wasKilled(copy, each)))
  }
})

export const liveHandlers = Effect.fnUntraced(function* (
  fleet: FleetParts,
  census: Census,
  apiKeys: ApiKeyCache,
  closing: Effect.Effect<void>
) {
  const { access } = fleet
  const shared = <A>(stream: Stream.Stream<A>) => Stream.share(stream, { capacity: 1, strategy: "sliding", replay: 1 })

  const snapshotWith = <E>(listed: Effect.Effect<ReadonlyArray<AgentStatus>, E>) =>
    Effect.all({ count: census(PATIENCE_MILLIS), listed, activity: readActivity(fleet) })
  const firstPage = Effect.map(agentPage(fleet, {}), ({ agents }) => agents)
  const withAgents = yield* shared(polling(snapshotWith(firstPage), LIVE_POLL))
  const withoutAgents = yield* shared(polling(snapshotWith(Effect.succeed([])), LIVE_POLL))

  let lastSent = { changes: -1, at: 0 }
  const shouldSend = (changes: number) =>
    (changes !== lastSent.changes || performance.now() - lastSent.at >= HEARTBEAT_MILLIS) &&
    Boolean((lastSent = { changes, at: performance.now() }))
  const changes = yield* shared(
    Stream.suspend(() => {
      lastSent = { changes: -1, at: 0 }
      return Stream.filter(
        polling(
          access.read([FLEET], ({ fleet }) => fleet.changes),
          KILL_POLL
        ),
        shouldSend
      )
    })
  )

  const whileValid = <A>(stream: Stream.Stream<A>, key: Key) =>
    stream.pipe(
      Stream.takeWhileEffect(() => apiKeys.isValid(key)),
      Stream.interruptWhen(closing)
    )

  const killedOf = ({ agent, accounts }: Key) =>
    access.read(agent === undefined ? [] : [agent, ...accounts], (copy) =>
      copy.names
        .map((name) => copy.account(name))
        .flatMap(({ name, kill }) => (kill?.active ? { agent: name, reason: kill.reason } : []))
    )

  return {
    live: ({ agents = true, approvals = true }, key) =>
      Effect.sync(() => {
        const own = key.agent === undefined ? [] : [key.agent, ...key.accounts]
        let sent = new Map<string, string>()
        const eventOf = (
          { count, listed, activity }: Stream.Success<typeof withAgents>,
          ownStatuses: Array<AgentStatus>
        ) => {
          const followed = [...listed.filter(({ agent }) => mayUse(key, agent) && !own.includes(agent)), ...ownStatuses]
          const ids = activity.approvals.filter(({ agent = "" }) => mayUse(key, agent)).map(({ id }) => id)
          const before = sent
          sent = new Map(followed.map((status) => [status.agent, JSON.stringify(status)]))
          return {
            agents: followed.filter(({ agent }) => sent.get(agent) !== before.get(agent)),
            gone: [...before.keys()].filter((agent) => !sent.has(agent)),
            overview: key.role === "agent" ? null : (count?.overview ?? null),
            killAll: activity.killAll,
            approvals: approvals ? ids : [],
            waiting: { count: ids.length, version: hash("sha256", ids.join()).slice(0, 16) },
            receipts: activity.receipts,
            nowMillis: activity.nowMillis
          }
        }
        const readOwn = agents && own.length > 0 ? access.read(own, statusesIn) : Effect.succeed([])
        return Stream.ignore(
          Stream.mapEffect(whileValid(agents ? withAgents : withoutAgents, key), (seen) =>
            Effect.map(readOwn, (statuses) => eventOf(seen, statuses))
          )
        )
      }),
    kills: (_, key) =>
      Effect.sync(() => {
        let last: { readonly changes: number; readonly killed: Effect.Success<ReturnType<typeof killedOf>> } | undefined
        const eventOf = (count: number) =>
          last?.changes === count
            ? Effect.succeed(last)
            : Effect.map(killedOf(key), (killed) => (last = { changes: count, killed }))
        // A failed read ends the stream, and the client reconnects.
        return Stream.ignore(Stream.mapEffect(whileValid(changes, key), eventOf))
      })
  } satisfies Handlers<"live" | "kills">
})
