/**
 * Closes connections that a firewall or a load balancer has dropped without a reset. A query on one would wait for
 * minutes. Once it is closed, the query fails, and is tried again on a new connection.
 */
import { connect, type NetConnectOpts, type Socket } from "node:net"
import * as Effect from "effect/Effect"

export const SILENCE_MILLIS = 500

/** `isServerIdle` asks on a new connection. It tells a dead connection from a query that is only slow. */
export const watchConnections = (address: NetConnectOpts, isServerIdle: Effect.Effect<boolean, unknown>) => {
  const sockets = new Set<Socket>()
  let isAsking = false

  const open = (): Socket => {
    const socket = connect(address).once("close", () => sockets.delete(socket))
    sockets.add(socket)
    return socket
  }

  const startTimer = () => {
    const before = Array.from(sockets, (socket) => ({ socket, read: socket.bytesRead, written: socket.bytesWritten }))
    const silent = () => before.filter(({ socket, read }) => read > 0 && socket.bytesRead === read)
    const isUnanswered = () =>
      silent().some(({ socket, written }) => socket.bytesWritten > written && !socket.destroyed)
    return setInterval(async () => {
      if (isAsking || !isUnanswered()) return
      isAsking = true
      const isIdle = await Effect.runPromise(isServerIdle).catch(() => false)
      isAsking = false
      // What dropped one connection has probably dropped the others that have said nothing since.
      if (isIdle && isUnanswered()) for (const { socket } of silent()) socket.destroy()
    }, SILENCE_MILLIS).unref()
  }

  const during = <A, E, R>(query: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    Effect.acquireUseRelease(
      Effect.sync(startTimer),
      () => query,
      (timer) => Effect.sync(() => clearInterval(timer))
    )

  return { open, during }
}
