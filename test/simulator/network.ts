/** Real HTTP over pipes in memory. A port number says where a connection leads, and none reaches a real socket. */
import http from "node:http"
import net from "node:net"
import { Duplex } from "node:stream"

/** By port, the function that gives a new connection. */
const ports = []
let lastListening

/** One end of a connection. Unlike Node's `duplexPair`, it never delivers within a write, as no socket does. */
class Socket extends Duplex {
  _read() {}

  _write(bytes, _encoding, done) {
    process.nextTick(() => this.peer.receive(bytes))
    done()
  }

  _final(done) {
    this._write(null, undefined, done)
  }

  /** A socket closes in a later turn, so a request that has just taken it still hears of that. */
  _destroy(error, done) {
    setImmediate(done, error)
  }

  receive(bytes) {
    if (!this.hasHeardEnd && !this.destroyed) this.push(bytes)
    this.hasHeardEnd ||= bytes === null
  }

  destroySoon() {
    this.end(() => this.destroy())
  }
}

for (const name of ["ref", "unref", "setKeepAlive", "setNoDelay", "setTimeout"])
  Socket.prototype[name] = function () {
    return this
  }

const socketPair = () => {
  const [near, far] = [new Socket(), new Socket()].map((side) => side.on("error", () => {}))
  return [Object.assign(near, { peer: far }), Object.assign(far, { peer: near })]
}

/** What one side has written still arrives after it has closed. */
const closeAfter = (one, other) =>
  one.on("close", () => {
    other.once("end", () => other.destroy()).receive(null)
    setTimeout(() => other.destroy(), 1)
  })

/** Gives both ends of a new connection to a server, which may be down. */
export const dial = (server) => {
  const [near, far] = socketPair()
  if (server) server.emit("connection", far)
  else process.nextTick(() => near.destroy(Object.assign(new Error("connect refused"), { code: "ECONNREFUSED" })))
  closeAfter(near, far)
  closeAfter(far, near)
  return [near, far]
}

/** As a proxy that retries might: the request arrives once more, seconds later, and nobody reads that answer. */
const repeatLater = (request, link, connect) =>
  setTimeout(() => {
    const socket = connect()
    socket.once("data", () => socket.destroy()).write(request)
  }, link.lagMillis() * 50)

const isWhole = (request) => {
  const [head] = request.split("\r\n\r\n", 1)
  return Buffer.byteLength(request) >= head.length + 4 + Number(/content-length: (\d+)/i.exec(head)?.[1] ?? 0)
}

/** A connection with all of a link's faults. `isSilent` says that the other end has gone without a word. */
export const connectOver = (link, connect, isSilent) => {
  const [[client, inner], upstream] = [socketPair(), connect()]
  const hangUp = () => [client, inner, upstream].forEach((socket) => socket.destroy())
  let [request, fault] = ["", undefined]
  const deliver = (whole) => {
    fault = link.nextFault()
    if (fault === "refused") return hangUp()
    if (fault === "repeated") repeatLater(whole, link, connect)
    if (fault !== "lost" && !upstream.destroyed) upstream.write(whole)
  }
  inner.on("data", (bytes) => {
    if (!isWhole((request += bytes))) return
    setTimeout(deliver, link.lagMillis(), request)
    request = ""
  })
  upstream.on("data", (bytes) => {
    if (fault === "lostReply") hangUp()
    else if (fault !== "silentReply" && !link.hasCrashed && !link.isDown) inner.write(bytes)
  })
  upstream.on("close", () => isSilent() || hangUp())
  client.on("close", hangUp)
  return client
}

const connectTo = ({ port }) => {
  const socket = ports[port - 1]()
  process.nextTick(() => socket.destroyed || socket.emit("connect"))
  return socket
}

export const takeOverHttp = () => {
  net.connect = net.createConnection = http.Agent.prototype.createConnection = connectTo
  http.Server.prototype.listen = function (_options, onListening) {
    lastListening = Object.assign(this, { address: () => ({ port: 0 }), close: (onClose) => onClose() })
    onListening()
  }
}

export const latestServer = () => lastListening

export const forgetAddresses = () => void (ports.length = 0)

export const addressOf = (connect) => `http://127.0.0.1:${ports.push(connect)}`
