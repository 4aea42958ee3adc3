/** Relays connections to a port on loopback, with a delay in each direction, as if that server were far away. */
import { once } from "node:events"
import { connect, createServer } from "node:net"

const [host, port, roundTripMillis] = process.argv.slice(2)

const later = (act) => setTimeout(act, roundTripMillis / 2)

const forward = (from, to) =>
  from
    .on("data", (bytes) => later(() => to.write(bytes)))
    .on("close", () => later(() => to.destroy()))
    .on("error", () => {})

const server = createServer({ noDelay: true }, (client) => {
  const upstream = connect({ host, port: Number(port), noDelay: true })
  forward(client, upstream)
  forward(upstream, client)
})
await once(server.listen(0, "127.0.0.1"), "listening")
process.send(server.address().port)
process.on("disconnect", () => process.exit())
