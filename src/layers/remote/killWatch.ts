/** While sessions run, listens to the gateway's stream of changes, and reloads their accounts after each change. */
import type { ClientRequest } from "node:http"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Sse from "effect/encoding/Sse"
import * as Semaphore from "effect/Semaphore"
import { objectOf, parseJson } from "../../domain/wire/json.ts"
import { MAX_BATCH } from "../../protocol/messages.ts"
import { routes } from "../../protocol/routes.ts"
import { KILL_POLL_MILLIS } from "../fleet/accountCache.ts"
import { makeRepeater } from "../repeater.ts"
import type { GatewayClient } from "./client.ts"

/** The gateway sends an event every second, so a stream that is silent for 3 seconds is dead. */
const MAX_SILENT_CHECKS = 3000 / KILL_POLL_MILLIS
/** The stream stays open between sessions for up to this long, so that each tool call does not open its own. */
const IDLE_MILLIS = 5000

export const makeKillWatch = (gateway: GatewayClient) => {
  const { accounts, connection } = gateway
  const { watches } = accounts
  let stream: ClientRequest | undefined
  /** The fleet's count of changes, from the stream's latest event. */
  let latestChanges: number | undefined
  let silentChecks = 0

  // A kill keeps its serial number after it is lifted, so one that fell between two streams is still noticed.
  const reload = Effect.gen(function* () {
    const changes = latestChanges
    if (changes === undefined) return
    const stale = [...watches].filter(([, watch]) => watch.seenChanges !== changes)
    for (const some of Arr.chunksOf(stale, MAX_BATCH)) yield* gateway.refresh(some.map(([account]) => account))
    for (const [, watch] of stale) watch.seenChanges = changes
  }).pipe(Effect.ignore, Semaphore.makeUnsafe(1).withPermitsIfAvailable(1))

  const disconnect = () => {
    stream?.destroy()
    stream = undefined
  }

  const connect = () => {
    const parser = Sse.makeParser((event) => {
      const { changes } = objectOf(event._tag === "Event" ? parseJson(event.data) : undefined)
      if (typeof changes !== "number") return
      latestChanges = changes
      silentChecks = 0
      Effect.runFork(reload)
    })
    let request: ClientRequest | undefined
    const onEnd = () => stream === request && disconnect()
    silentChecks = 0
    request = connection.open(routes.kills, {}, undefined, onEnd, (response) => {
      // With a revoked key no kill could ever arrive, so the sessions end now.
      if (response.statusCode === 401)
        for (const watch of watches.values()) accounts.halt(watch, connection.failure("no longer accepts this key"))
      // A refused stream is left to time out as silent, so that it is not tried again at every check.
      if (response.statusCode !== 200) return void response.resume()
      response.setEncoding("utf8").on("data", parser.feed).on("close", onEnd)
    })
    stream = request?.on("socket", (socket) => socket.unref())
    idleChecks.start()
  }

  const check = Effect.sync(() => {
    if (++silentChecks > MAX_SILENT_CHECKS) disconnect()
    if (!stream) connect()
    Effect.runFork(reload)
  })
  const checks = makeRepeater(check, {
    everyMillis: KILL_POLL_MILLIS,
    isNeeded: () => watches.size > 0,
    keepsProcessAlive: () => accounts.foregroundListeners > 0
  })
  const idleChecks = makeRepeater(
    Effect.sync(() => watches.size === 0 && disconnect()),
    { everyMillis: IDLE_MILLIS, isNeeded: () => stream !== undefined }
  )

  return {
    watch: accounts.watcher((account) => gateway.refresh([account]), checks.startOrStop),
    close: () => {
      checks.close()
      idleChecks.close()
      disconnect()
    }
  }
}
