/** Real HTTP between clients and a gateway, over pipes in memory. A client's port number says whose link it is. */
import http from "node:http"
import { duplexPair } from "node:stream"

const links = []
let gateway

const socketPair = () =>
  duplexPair().map((side) =>
    Object.assign(
      side.on("error", () => {}),
      Object.fromEntries(["ref", "unref", "setKeepAlive", "setNoDelay", "setTimeout"].map((name) => [name, () => side]))
    )
  )

const dial = () => {
  const [near, far] = socketPair()
  gateway.emit("connection", far)
  return near.on("close", () => far.destroy())
}

/** As a proxy that retries might: the request arrives once more, seconds later, and nobody reads that answer. */
const repeatLater = (request, link) =>
  setTimeout(() => {
    const socket = dial()
    socket.once("data", () => socket.destroy()).write(request)
  }, link.lagMillis() * 50)

const isWhole = (request) => {
  const [head] = request.split("\r\n\r\n", 1)
  return Buffer.byteLength(request) >= head.length + 4 + Number(/content-length: (\d+)/i.exec(head)?.[1] ?? 0)
}

const connect = (link) => {
  const [[client, inner], upstream] = [socketPair(), dial()]
  const hangUp = () => [client, inner, upstream].forEach((socket) => socket.destroy())
  let [request, fault] = ["", undefined]
  inner.on("data", (bytes) => {
    if (!isWhole((request += bytes))) return
    const whole = request
    request = ""
    setTimeout(() => {
      fault = link.nextFault()
      if (fault === "refused") return hangUp()
      if (fault === "repeated") repeatLater(whole, link)
      if (fault !== "lost" && !upstream.destroyed) upstream.write(whole)
    }, link.lagMillis())
  })
  upstream.on("data", (bytes) => {
    if (fault === "lostReply") hangUp()
    else if (fault !== "silentReply" && !link.hasCrashed && !link.isDown) inner.write(bytes)
  })
  client.on("close", hangUp)
  return client
}

export const takeOverHttp = () => {
  http.Agent.prototype.createConnection = ({ port }) => connect(links[port - 1])
  http.Server.prototype.listen = function (_options, onListening) {
    // oxlint-disable-next-line no-this-alias
    gateway = Object.assign(this, { address: () => ({ port: 0 }), close: (onClose) => onClose() })
    links.length = 0
    onListening()
  }
}

export const addressOver = (link) => `http://127.0.0.1:${links.push(link)}`
