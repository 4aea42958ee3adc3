/**
 * Keeps replies that are read in the background from holding the process open. `fetch` does not expose its sockets, but
 * its diagnostics channels do. They do not say which request is whose, so the sockets are unreferenced only while there
 * are no more requests in flight than replies in the background. A transport other than Node's `fetch` or undici
 * keeps the process alive until the shield or layer is closed.
 */
import { subscribe, unsubscribe } from "node:diagnostics_channel"
import type { Socket } from "node:net"
import * as Effect from "effect/Effect"

interface Message {
  readonly request: { readonly upgrade?: unknown }
  readonly socket: Socket
}

const inFlight = new Map<object, Socket>()
const unreferenced = new Set<Socket>()
let [watchers, inBackground] = [0, 0]

const update = (): void => {
  for (const socket of unreferenced) socket.ref()
  unreferenced.clear()
  if (inFlight.size > inBackground) return
  for (const socket of inFlight.values()) unreferenced.add(socket.unref())
}

const onSent = (message: unknown): void => {
  const { request, socket } = message as Message
  // A WebSocket's request never ends.
  if (!request.upgrade) inFlight.set(request, socket)
  update()
}

/** This comes before `fetch` decides whether the socket is idle, so it gets the socket back as it left it. */
const onEnded = (message: unknown): void => {
  inFlight.delete((message as Message).request)
  update()
}

const listeners = [
  ["undici:client:sendHeaders", onSent],
  ["undici:request:trailers", onEnded],
  ["undici:request:error", onEnded]
] as const

/** Follows the requests of `fetch` until the scope closes. */
export const watchSockets = Effect.acquireRelease(
  Effect.sync(() => {
    if (watchers++ === 0) for (const [channel, listener] of listeners) subscribe(channel, listener)
  }),
  () =>
    Effect.sync(() => {
      if (--watchers > 0) return
      for (const [channel, listener] of listeners) unsubscribe(channel, listener)
      inFlight.clear()
      update()
    })
)

const count = (change: number) =>
  Effect.sync(() => {
    inBackground += change
    update()
  })

/** Until the scope closes, one more request in flight is in the background. */
export const releaseSocket = Effect.acquireRelease(count(1), () => count(-1))
