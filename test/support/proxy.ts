/** Stands between a shield and PostgreSQL on loopback, and fails as networks do. */
import { once } from "node:events"
import { connect, createServer } from "node:net"
import { onTestFinished } from "vitest"

export const startProxy = async (store) => {
  const target = new URL(store)
  const sockets = new Set()
  const proxy = {
    /** `"open"`, `"refusing"`, or `"silent"`: connected, with nothing getting through. */
    state: "open",
    sockets,
    /** Asked at each commit. `"request"` loses the commit, and `"reply"` the news that it happened. */
    loseCommit: () => undefined,
    /** The connections that are open now carry nothing more, and nobody is told. New ones work. */
    forgetAll: () => sockets.forEach((socket) => socket.removeAllListeners("data")),
    dropAll: () => sockets.forEach((socket) => socket.destroy())
  }

  const server = createServer({ noDelay: true }, (client) => {
    if (proxy.state === "refusing") return client.destroy()
    const upstream = connect({ port: Number(target.port || 5432), host: target.hostname, noDelay: true })
    let hasWritten = false
    let lost
    for (const socket of [client, upstream]) {
      sockets.add(socket)
      socket
        .on("error", () => {})
        .on("close", () => [client, upstream].forEach((each) => sockets.delete(each.destroy())))
    }
    client.on("data", (bytes) => {
      if (proxy.state === "silent") return
      // The commit is the statement that carries the records, or the one after it.
      const writes = /revision|signedSize|atMillis|killAll/.test(bytes.toString())
      lost = writes || hasWritten ? proxy.loseCommit() : undefined
      hasWritten = writes
      if (lost === "request") client.destroy()
      else if (proxy.state !== "silent") upstream.write(bytes)
    })
    upstream.on("data", (bytes) =>
      lost === "reply" ? client.destroy() : proxy.state === "silent" || client.write(bytes)
    )
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => {
    server.close()
    proxy.dropAll()
  })
  const url = Object.assign(new URL(store), { host: `127.0.0.1:${server.address().port}` })
  // Commits can be recognised only in the clear.
  if (!url.searchParams.has("sslmode")) url.searchParams.set("sslmode", "disable")
  return Object.assign(proxy, { store: url.href })
}
