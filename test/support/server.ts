import { randomInt } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import { text } from "node:stream/consumers"

/** An HTTP server on loopback. `handle` gets each request with its body, and the response to write. */
export const serve = async (handle, create = createServer) => {
  const server = create(async (request, response) => {
    const body = await text(request).catch(() => undefined)
    if (body !== undefined)
      await handle({ method: request.method, url: request.url, headers: request.headers, body }, response)
  })
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 1024 }), "listening")
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    [Symbol.asyncDispose]: async () => {
      server.close()
      server.closeAllConnections?.()
      await once(server, "close")
    }
  }
}

/** A port for another program. It is below those that the system gives out, which any connection could take first. */
export const freePort = async () => {
  const [server, port] = [createServer(), randomInt(20_000, 32_768)]
  try {
    await once(server.listen(port, "127.0.0.1"), "listening")
  } catch (error) {
    if (error.code === "EADDRINUSE") return freePort()
    throw error
  }
  await once(server.close(), "close")
  return port
}

export const sendJson = (response, body, status = 200) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body))
