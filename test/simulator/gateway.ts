/** A gateway with a proxy. It can crash, and a new one then starts on the same store, knowing nothing else. */
import http from "node:http"
import { Cause, Effect, Queue, Stream } from "effect"
import { newKey } from "../../src/domain/access/key.ts"
import { serve } from "../../src/gateway/server.ts"
import { addressOf, connectOver, dial, latestServer } from "./network.ts"
import { serverFor } from "./provider.ts"

/** Unlike Node's own iterator, it keeps what had arrived when the connection was cut. */
const bytesOf = (response) => {
  const queue = Effect.runSync(Queue.unbounded())
  response
    .on("data", (chunk) => Queue.offerUnsafe(queue, chunk))
    .on("end", () => Queue.endUnsafe(queue))
    .on("error", (error) => Queue.failCauseUnsafe(queue, Cause.fail(error)))
  return Stream.ensuring(
    Stream.fromQueue(queue),
    Effect.sync(() => response.destroy())
  )
}

/** `startProcess` gives a new process on the gateway's store. */
export const openGateway = Effect.fnUntraced(function* (world, startProcess) {
  const { random, oracle } = world
  const admin = newKey({ role: "admin", accounts: [] }, 0)
  const provider = serverFor(world)
  const processes = []
  /** The gateway's ends of its connections. */
  const sockets = new Set()
  /** The names of sessions that no call is using. A receipt is matched to its call by that name. */
  const idleSessions = []
  let server

  const track = (socket) => (sockets.add(socket), socket.on("close", () => sockets.delete(socket)))
  const connect = () => {
    const [near, far] = dial(server)
    track(far)
    return near
  }
  const providerAddress = addressOf(() => track(dial(provider)[0]))
  const providers = ["openai", "anthropic", "gemini"].map((name) => ({
    name,
    url: new URL(`${providerAddress}/${name}`),
    key: "the-provider's-key",
    hasVersion: false
  }))

  const start = Effect.gen(function* () {
    const process = yield* startProcess()
    yield* process.run(serve({ host: "127.0.0.1", port: 0, ownKeys: [admin.key], proxy: { providers } }))
    server = latestServer()
    processes.push((gateway.process = process))
  })

  const crash = Effect.gen(function* () {
    const { process } = gateway
    const open = oracle.steps.filter((step) => step.decision && !step.decision.outcome && !step.process.link.hasCrashed)
    world.count("gateway crashes")
    for (const { kind } of open) world.count(`${kind === "proxy" ? "proxied" : "clients'"} holds open at those crashes`)
    // A machine that loses power closes no connection.
    process.isSilent = random.chance(0.3)
    process.crash()
    server = undefined
    for (const socket of sockets) socket.destroy()
    yield* Effect.sleep(random.chance(0.1) ? 4000 : random.pick([0, 50, 500]))
    yield* start
  })

  const proxyUrl = `${addressOf(connect)}/proxy`
  const agent = new http.Agent({ keepAlive: true })
  const post = (step, signal) =>
    Effect.callback((resume) => {
      step.label = idleSessions.pop() ?? world.newName("proxied session")
      step.process = gateway.process
      world.proxied.set(step.name, step)
      const headers = {
        authorization: `Bearer ${admin.secret}`,
        "content-type": "application/json",
        "breakwater-agent": step.session.agent,
        "breakwater-account": step.session.accounts.join(),
        "breakwater-session": step.label
      }
      const onResponse = (response) => {
        response.on("end", () => step.started && idleSessions.push(step.label))
        resume(Effect.succeed({ status: response.statusCode, bytes: bytesOf(response) }))
      }
      http
        .request(proxyUrl + step.path, { method: "POST", agent, headers, signal }, onResponse)
        .on("error", (error) => resume(Effect.fail(error)))
        .end(step.body)
    })

  const addressOver = (link) =>
    addressOf(() => {
      const reached = server && gateway.process
      return connectOver(link, connect, () => reached?.isSilent)
    })

  const gateway = {
    process: undefined,
    apiKey: admin.secret,
    addressOver,
    post,
    crash: Effect.uninterruptible(crash),
    wasTroubled: () => processes.some((process) => process.isTroubled())
  }
  yield* start
  return gateway
})
