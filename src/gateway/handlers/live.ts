/** The server-sent event streams. All listeners share one poll of the store. */
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import { type Key, mayUse } from "../../domain/access/key.ts"
import { openIn } from "../../domain/approvals/record.ts"
import { FLEET } from "../../domain/fleet/record.ts"
import { type AgentStatus, statusOfAll } from "../../domain/fleet/status.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { Fleet } from "../../layers/fleet/fleet.ts"
import type { ApiKeyCache } from "../apiKeyCache.ts"
import type { Handlers } from "./handler.ts"

const KILL_POLL = "50 millis"
const LIVE_POLL = "500 millis"
const HEARTBEAT_MILLIS = 1000

/** A failed poll is skipped, so the stream is silent while the store is down. */
const polling = <A, E>(look: Effect.Effect<A, E>, every: Parameters<typeof Schedule.spaced>[0]) =>
  Stream.fromEffectSchedule(Effect.option(look), Schedule.spaced(every)).pipe(
    Stream.filter((found) => found._tag === "Some"),
    Stream.map(({ value }) => value)
  )

const snapshotOf = (copy: WorkingCopy) => ({
  agents: statusOfAll(copy).map((status) => ({ status, text: JSON.stringify(status) })),
  approvals: openIn(copy.items).filter(
    ({ state, expiresAtMillis }) => state === "pending" && expiresAtMillis > copy.nowMillis
  ),
  receipts: copy.log.head.size
})

export const liveHandlers = Effect.fnUntraced(function* (
  { access }: Fleet,
  apiKeys: ApiKeyCache,
  closing: Effect.Effect<void>
) {
  const shared = <A>(stream: Stream.Stream<A>) => Stream.share(stream, { capacity: 1, strategy: "sliding", replay: 1 })

  const snapshots = yield* shared(polling(access.read("all", snapshotOf, { collections: "all" }), LIVE_POLL))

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
    live: (_, key) =>
      Effect.sync(() => {
        const sent = new Map<string, string>()
        const isChanged = ({ status: { agent }, text }: { status: AgentStatus; text: string }) =>
          mayUse(key, agent) && sent.get(agent) !== text && Boolean(sent.set(agent, text))
        return Stream.map(whileValid(snapshots, key), ({ agents, approvals, receipts }) => ({
          agents: agents.filter(isChanged).map(({ status }) => status),
          approvals: approvals.filter(({ agent = "" }) => mayUse(key, agent)).map(({ id }) => id),
          receipts
        }))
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
