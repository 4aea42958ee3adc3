/** While sessions run, listens for the gateway to say that something has changed, and then looks at their accounts. */
import type { ClientRequest } from "node:http"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Sse from "effect/encoding/Sse"
import { objectOf, parseJson } from "../../domain/wire/json.ts"
import { MAX_BATCH } from "../../protocol/messages.ts"
import { routes } from "../../protocol/routes.ts"
import type { GatewayClient } from "./client.ts"

const BEAT_MILLIS = 100
/** The gateway sends something every second. */
const SILENT_BEATS = 30
/** The stream stays open between sessions, so that each tool call does not open its own. */
const IDLE_BEATS = 50

export class KillWatch {
  private readonly gateway: GatewayClient
  private stream: ClientRequest | undefined
  private timer: NodeJS.Timeout | undefined
  /** The last that the stream said. */
  private changes: number | undefined
  private isLooking = false
  private silentBeats = 0
  private idleBeats = 0

  constructor(gateway: GatewayClient) {
    this.gateway = gateway
  }

  /** Only a session keeps the process alive. */
  readonly onWatchesChanged = (): void => {
    const isWatching = this.gateway.accounts.watches.size > 0
    if (isWatching) (this.timer ??= setInterval(() => this.beat(), BEAT_MILLIS)).ref()
    else this.timer?.unref()
    this.idleBeats = 0
  }

  close(): void {
    this.timer = void clearInterval(this.timer)
    this.hangUp()
  }

  private beat(): void {
    if (this.gateway.accounts.watches.size === 0 && ++this.idleBeats > IDLE_BEATS) return this.close()
    if (++this.silentBeats > SILENT_BEATS) this.hangUp()
    if (!this.stream) this.listen()
    this.look()
  }

  private hangUp(): void {
    this.stream?.destroy()
    this.stream = undefined
  }

  private listen(): void {
    const parser = Sse.makeParser((event) => {
      const { changes } = objectOf(event._tag === "Event" ? parseJson(event.data) : undefined)
      if (typeof changes !== "number") return
      this.changes = changes
      this.silentBeats = 0
      this.look()
    })
    const onEnd = () => this.stream === stream && this.hangUp()
    let stream: ClientRequest | undefined
    this.silentBeats = 0
    // A refusal is left to fall silent, so that it is not tried again at every beat.
    stream = this.gateway.connection.open(routes.kills, {}, undefined, onEnd, (response) => {
      if (response.statusCode === 401) this.endSessions()
      if (response.statusCode !== 200) return void response.resume()
      response.setEncoding("utf8").on("data", parser.feed).on("close", onEnd)
    })
    this.stream = stream?.on("socket", (socket) => socket.unref())
  }

  /** With a revoked key, no kill could ever reach them. */
  private endSessions(): void {
    const reason = this.gateway.connection.failure("no longer accepts this key")
    const listeners = [...this.gateway.accounts.watches.values()].flatMap((watch) => Array.from(watch.listeners))
    for (const listener of listeners) listener(reason)
  }

  /** A kill keeps its serial number after it is lifted, so one that fell in a gap between two streams is still seen. */
  private look(): void {
    const { changes, gateway } = this
    const stale = [...gateway.accounts.watches].filter(([, watch]) => watch.polledAt !== changes)
    if (this.isLooking || changes === undefined || stale.length === 0) return
    this.isLooking = true
    const looks = Effect.forEach(Arr.chunksOf(stale, MAX_BATCH), (some) =>
      gateway.refresh(some.map(([account]) => account))
    )
    Effect.runFork(looks).addObserver((exit) => {
      this.isLooking = false
      if (exit._tag === "Success") for (const [, watch] of stale) watch.polledAt = changes
    })
  }
}
