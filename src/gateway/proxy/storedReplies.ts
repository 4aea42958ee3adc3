/**
 * Records which agent each reply that a provider stores belongs to. All agents share the provider's account, so without
 * this one could read another's by its id. The records are in the store, so they hold on every gateway.
 */
import { hash } from "node:crypto"
import { buffer } from "node:stream/consumers"
import * as Effect from "effect/Effect"
import { isEventStream, type Reply } from "../../adapters/proxy/reply.ts"
import type { ProxyRequest } from "../../adapters/proxy/request.ts"
import { DAY_MILLIS } from "../../domain/fleet/window.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { type JsonObject, objectOf, parseJson } from "../../domain/wire/json.ts"
import { idsOf } from "../../domain/wire/references.ts"
import { dataOf, eventsIn, hasMarker } from "../../domain/wire/streams/events.ts"
import type { FleetParts } from "../../layers/fleet/parts.ts"

/** As long as OpenAI keeps a response. */
const KEPT_MILLIS = 30 * DAY_MILLIS

const nameOf = (agent: string, { upstream }: ProxyRequest, id: string): string =>
  `reply ${hash("sha256", JSON.stringify([agent, upstream, id]), "base64url")}`

/** The events that hold a whole reply, or its beginning. */
const holdsReply = /"type": ?"(response\.(created|completed|incomplete|failed)|message_start)"/

const repliesIn = (chunk: Uint8Array): Array<JsonObject> =>
  (hasMarker(holdsReply, chunk) ? eventsIn(chunk) : [])
    .filter((event) => hasMarker(holdsReply, event))
    .map(dataOf)
    .map((event) => objectOf(event?.["response"] ?? event?.["message"]))

const beforeEachChunk = (body: AsyncIterable<Uint8Array>, look: (chunk: Uint8Array) => Promise<void> | undefined) => {
  const source = body[Symbol.asyncIterator]()
  const chunks: AsyncIterator<Uint8Array> = {
    next: () => source.next().then((next) => (next.done ? next : (look(next.value)?.then(() => next) ?? next))),
    return: () => source.return!()
  }
  return { [Symbol.asyncIterator]: () => chunks }
}

export class StoredReplies {
  private readonly fleet: FleetParts

  constructor(fleet: FleetParts) {
    this.fleet = fleet
  }

  /** The first of `ids` that is not the agent's. */
  firstForeign(agent: string, request: ProxyRequest, ids: ReadonlyArray<string>) {
    const names = ids.map((id) => nameOf(agent, request, id))
    const find: Effect.Effect<string | undefined, GuardUnavailable> = this.fleet.access.read(
      [],
      ({ items }) => ids.find((_, index) => items.get(names[index]!) === undefined),
      { names }
    )
    return find
  }

  /** The same reply, which is recorded as the agent's before the agent has all of it. */
  claim(agent: string, request: ProxyRequest, reply: Reply): Reply {
    const { store, background, thread } = request.json!
    if (reply.status >= 300 || !(thread || /\/(responses|agent)\/?$/.test(request.url.pathname))) return reply

    const record = (replies: ReadonlyArray<JsonObject>) => {
      // Only a response that runs in the background is of use before it ends. Others need not delay their first token.
      const usable = replies.filter(({ status }) => background || status !== "in_progress")
      const names = usable.flatMap((each) => idsOf(each, store !== false)).map((id) => nameOf(agent, request, id))
      return names.length === 0 ? undefined : Effect.runPromise(this.save(names))
    }
    const { body } = reply
    if (isEventStream(reply) && !(body instanceof Uint8Array))
      return { ...reply, body: beforeEachChunk(body, (chunk) => record(repliesIn(chunk))) }
    const whole = async function* () {
      const bytes = body instanceof Uint8Array ? body : await buffer(body)
      await record([objectOf(parseJson(bytes))])
      yield bytes
    }
    return { ...reply, body: whole() }
  }

  /** The reply is paid for, so it is delivered even if the store is away. */
  private save(names: ReadonlyArray<string>): Effect.Effect<void> {
    const saved = this.fleet.batch.run({ names }, ({ items, nowMillis }) => {
      for (const name of names) items.put(name, "", { forgetAtMillis: nowMillis + KEPT_MILLIS })
    })
    return Effect.catch(saved, ({ message }) =>
      Effect.logWarning(`A stored response was not recorded, so its agent cannot go on from it. ${message}`)
    )
  }
}
