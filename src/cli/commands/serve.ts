import { hostname } from "node:os"
import { createSecureContext } from "node:tls"
import { styleText } from "node:util"
import { setFlagsFromString } from "node:v8"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { newKey } from "../../domain/access/key.ts"
import { visible } from "../../domain/util/text.ts"
import type { GatewayOptions } from "../../gateway/server.ts"
import { fromEnvironment, pemFrom } from "../../layers/environment.ts"
import { checkStoreOptions, layerOnStore } from "../../layers/sets.ts"
import { type StoreOptions, storeSettings } from "../../layers/settings.ts"
import { isLoopback } from "../../layers/store/location.ts"
import { Audit } from "../../services/Audit.ts"
import { usage } from "../exit.ts"
import { allowanceFlags, firewallFlags, optional, pricesFlag, toggle } from "../flags.ts"
import { fields } from "../output/table.ts"
import { print, root } from "../root.ts"
import { keysCommandFor } from "../serve/keysCommand.ts"
import { providersOf } from "../serve/providers.ts"

const DEFAULT_PORT = 4747

export const portFlag = (description: string) =>
  optional(
    Flag.filter(
      Flag.Int("port"),
      (port) => port >= 0 && port <= 65_535,
      () => "a port from 0 to 65535"
    ),
    "N",
    description
  )

/** Runs the gateway until the scope closes. With `signIn`, it also returns a link that signs in as an admin. */
export const startGateway = Effect.fnUntraced(function* (
  storeOptions: StoreOptions,
  { port = DEFAULT_PORT, ...options }: Omit<GatewayOptions, "port"> & { readonly port: number | undefined },
  signIn: boolean
) {
  checkStoreOptions(storeOptions)
  const settings = storeSettings(storeOptions)
  const { location } = settings
  if (location.kind === "gateway")
    return yield* usage("A gateway needs a store of its own: a SQLite file or a postgres:// URL.")
  const services = yield* Layer.build(layerOnStore({ ...settings, location }))
  // Reading the log's state initialises the store, so an unreachable store is reported at startup.
  const { problem } = yield* Effect.provide(
    Audit.use((audit) => audit.state({ start: true })),
    services
  )
  if (problem) yield* Effect.logWarning(`This gateway cannot sign receipts. ${problem}`)

  const own = signIn ? newKey({ role: "admin", name: "the sign-in link", accounts: [] }, Date.now()) : undefined
  const keysCommand = keysCommandFor(location)
  const { serve } = yield* Effect.promise(() => import("../../gateway/server.ts"))
  const actual = yield* serve({ ...options, port, ownKeys: own ? [own.key] : [], keysCommand }).pipe(
    Effect.provide(services),
    Effect.mapError(({ code, message }) =>
      usage(
        code === "EADDRINUSE"
          ? `Port ${port} is in use. Give another with --port.`
          : `The gateway cannot listen: ${visible(message)}.`
      )
    )
  )
  const host = ["0.0.0.0", "::"].includes(options.host) ? hostname() : options.host
  const url = `${options.tls ? "https" : "http"}://${host.includes(":") ? `[${host}]` : host}:${actual}`
  return { url, store: location.label, keysCommand, signIn: own && `${url}/#key=${own.secret}`, services }
})

const tlsFrom = (cert: string, key: string) =>
  Effect.try({
    try: () => {
      const tls = { cert: pemFrom(cert), key: pemFrom(key) }
      if (!tls.cert || !tls.key) throw new Error("a file is empty")
      return createSecureContext(tls) && tls
    },
    catch: (error) =>
      usage(`--tls-cert and --tls-key must be a certificate and its key, in PEM: ${visible((error as Error).message)}.`)
  })

export const serve = Command.make(
  "serve",
  {
    port: portFlag(`By default ${DEFAULT_PORT}. With 0, any that is free`),
    host: optional(
      Flag.String("host"),
      "ADDRESS",
      "Where to listen. By default 127.0.0.1, which only this machine can reach"
    ),
    policy: firewallFlags.policy,
    prices: pricesFlag,
    proxied: Flag.String("proxy").pipe(
      Flag.withMetavar("NAME[=URL]"),
      Flag.withDescription(
        "Serve a provider's API to agents: openai, anthropic, gemini or any host. It can be repeated"
      ),
      Flag.atMost(100)
    ),
    ...allowanceFlags,
    cert: optional(Flag.String("tls-cert"), "FILE", "A certificate, or its chain, in PEM"),
    key: optional(Flag.String("tls-key"), "FILE", "Its private key, in PEM"),
    behindProxy: toggle("behind-proxy", "A proxy in front ends TLS, so plain HTTP may be served beyond this machine"),
    allowedHosts: Flag.String("allow-host").pipe(
      Flag.filter(
        (name) => /^([\w.-]+|\[[\da-f:]+\])$/i.test(name),
        () => "a host's name, with no scheme or port"
      ),
      Flag.withMetavar("NAME"),
      Flag.withDescription("A name that clients reach it by. It can be repeated"),
      Flag.atMost(100)
    ),
    requestsPerSecond: optional(
      Flag.filter(
        Flag.Int("rate-limit"),
        (rate) => rate > 0,
        () => "1 or more"
      ),
      "N",
      "Requests a second for each key. By default 10000"
    )
  },
  Effect.fnUntraced(function* ({
    host = "127.0.0.1",
    policy,
    prices,
    proxied,
    allowanceUsd,
    allowanceTokens,
    cert,
    key,
    behindProxy,
    allowedHosts,
    ...options
  }) {
    if ((cert === undefined) !== (key === undefined)) return yield* usage("Give both --tls-cert and --tls-key.")
    const tls = cert === undefined ? undefined : yield* tlsFrom(cert, key!)
    const isLocal = isLoopback(host)
    if (!isLocal && !tls && !behindProxy)
      return yield* usage(
        "Beyond this machine, keys would travel in the clear. Give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS."
      )

    const providers = yield* providersOf(proxied)
    const proxy = providers.length > 0 ? { providers, allowanceUsd, allowanceTokens } : undefined
    if ((allowanceUsd ?? allowanceTokens) !== undefined && !proxy)
      return yield* usage("An allowance has no effect without --proxy.")

    // A request's objects live until the next commit, so V8 would allocate them in the old generation. Collecting them
    // there takes about a tenth of the gateway's time.
    setFlagsFromString("--no-allocation-site-pretenuring")
    const hosts = isLocal ? allowedHosts : [...allowedHosts, hostname(), host]
    // Print a sign-in link only to a terminal, and only for a local gateway. Any other output is likely to be logged.
    const signIn = process.stdout.isTTY && isLocal && !behindProxy && allowedHosts.length === 0
    const {
      services: _,
      keysCommand,
      ...started
    } = yield* startGateway(
      // An agent behind the proxy cannot make the same tool call again, so its reply waits for the person's answer.
      { store: (yield* root).store, policy, prices, approvals: proxy && { wait: true } },
      { ...options, host, tls, allowedHosts: hosts, proxy },
      signIn
    )
    const keyFrom = (flags: string) =>
      keysCommand
        ? `with a key from \`${visible(keysCommand)} ${flags}\``
        : "A store in memory has no keys but the link's"
    yield* print(started, () =>
      [
        `The gateway is at ${styleText("bold", started.url)}`,
        fields([
          ["Store", visible(started.store)],
          ["Policy", visible(policy ?? fromEnvironment("BREAKWATER_POLICY") ?? "the built-in rules alone")],
          ["Prices", visible(prices ?? fromEnvironment("BREAKWATER_PRICES") ?? "those that `breakwater prices` shows")],
          ...providers.map(({ name, url, key, keyVariable }): [string, string] => [
            "Proxy",
            `${started.url}/proxy/${name} leads to ${url.host}, with ${key ? keyVariable : `no key, as ${keyVariable} is not set`}`
          ]),
          ["Sign in", started.signIn ?? keyFrom("--role admin")],
          ["Agents", keyFrom("--role agent --agent NAME")]
        ]),
        ...(started.signIn ? ["The link makes you an admin until the gateway stops. Ctrl-C stops it."] : [])
      ].join("\n")
    )
    return yield* Effect.never
  }, Effect.scoped)
).pipe(Command.withDescription("Run the gateway and its dashboard"))
