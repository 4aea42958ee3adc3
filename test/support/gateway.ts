/** Gateways on loopback: in this process on a test's clock, or as the built command. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { connect, createServer } from "node:net"
import { createInterface } from "node:readline"
import { Context, Effect, Exit, Layer, Logger, Scope } from "effect"
import { onTestFinished } from "vitest"
import { newKey } from "../../src/domain/access/key.ts"
import { serve } from "../../src/gateway/server.ts"
import { createKey } from "../../src/layers/fleet/keys.ts"
import { FleetParts } from "../../src/layers/fleet/parts.ts"
import { layerOnStore } from "../../src/layers/sets.ts"
import { storeSettings } from "../../src/layers/settings.ts"
import { command, run } from "./command.ts"
import { durableStores, postgres, sqlite, withClock } from "./stores.ts"

const inFrontOf =
  (create) =>
  async ({ serving, ...options }, clock) => {
    const { store: behind, ...place } = await create()
    const scope = Scope.makeUnsafe()
    onTestFinished(() => Effect.runPromise(Scope.close(scope, Exit.void)))
    const inScope = (effect) => Effect.runPromise(Scope.provide(effect, scope))
    const layer = layerOnStore(storeSettings({ store: behind, ...options })).pipe(
      Layer.provideMerge([clock, Layer.succeed(Logger.LogToStderr, true)])
    )
    const services = await inScope(Layer.build(layer))
    const admin = newKey({ role: "admin", accounts: [] }, 0)
    const port = await inScope(
      Effect.provide(serve({ host: "127.0.0.1", port: 0, ownKeys: [admin.key], ...serving }), services)
    )
    const store = `http://127.0.0.1:${port}`
    const keyFor = async (role, grant = {}) =>
      (await inScope(createKey(Context.get(services, FleetParts), { role, accounts: [], ...grant }))).secret

    return { ...place, store, behind, keyFor, apiKey: admin.secret }
  }

export const emptyGateway = withClock(inFrontOf(sqlite))
export const emptyPostgresGateway = withClock(inFrontOf(postgres))

/** Every store that processes can share. */
export const sharedStores = [...durableStores, { name: "a gateway", empty: emptyGateway, tags: [] }]

/** Plain HTTP, as an agent in another language has it. A body makes it a POST. */
export const clientOf =
  (url, key) =>
  async (path, body?, headers = {}) => {
    const response = await fetch(url + path, {
      method: body === undefined ? "GET" : "POST",
      headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }), ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body)
    })
    const isJson = response.headers.get("content-type")?.includes("json")
    const isStream = response.headers.get("content-type")?.includes("event-stream")
    return {
      status: response.status,
      body: await (isStream ? response.body.cancel() : isJson ? response.json() : response.text())
    }
  }

/** Runs the command, and gives what it printed as JSON once it is listening. */
export const startCommand = async (args, env = {}) => {
  const child = spawn(process.execPath, [command, "--json", ...args], {
    env: { XDG_STATE_HOME: process.env.XDG_STATE_HOME, ...env },
    stdio: ["ignore", "pipe", "inherit"]
  })
  const ended = once(child, "close")
  onTestFinished(() => (child.kill(), ended))
  let printed = ""
  for await (const line of createInterface(child.stdout)) if ((printed += line).endsWith("}")) break
  return { ...JSON.parse(printed), child, ended }
}

export const keyOn = async (store, ...flags) =>
  (await run(["keys", "create", "--store", store, "--role", ...flags])).stdout.trim()

/** A load balancer. `lose` is asked about each answer, and `isDown` refuses everything. */
export const startBalancer = async (...urls) => {
  const sockets = new Set()
  let turn = 0
  const balancer = {
    isDown: false,
    lose: (_request) => false,
    dropAll: () => sockets.forEach((socket) => socket.destroy())
  }
  const server = createServer({ noDelay: true }, (client) => {
    if (balancer.isDown) return client.destroy()
    const upstream = connect({
      port: Number(new URL(urls[turn++ % urls.length]).port),
      host: "127.0.0.1",
      noDelay: true
    })
    let request = ""
    for (const socket of [client, upstream]) {
      sockets.add(socket)
      socket
        .on("error", () => {})
        .on("close", () => [client, upstream].forEach((each) => sockets.delete(each.destroy())))
    }
    client.on("data", (bytes) => upstream.write(bytes) && (request = /^[A-Z]+ \S+/.exec(bytes)?.[0] ?? request))
    upstream.on("data", (bytes) => (balancer.lose(request) ? client.destroy() : client.write(bytes)))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => (server.close(), balancer.dropAll()))
  return Object.assign(balancer, { url: `http://127.0.0.1:${server.address().port}` })
}
