/** The upstreams of one run. Each is added before the child starts, and the proxy forwards nowhere else. */
import type { IncomingHttpHeaders } from "node:http"
import * as Record from "effect/Record"
import type { Headers } from "../../adapters/proxy/headers.ts"
import type { Upstream } from "../../adapters/proxy/upstream.ts"
import { usage } from "../exit.ts"

/** The plugin for opencode adds it to each model call. It is not passed on. */
export const CONVERSATION_HEADER = "x-breakwater-conversation"

const withoutOwnHeader = (headers: Headers): Headers => Record.remove(headers, CONVERSATION_HEADER)

/** Clients treat a base URL that ends in a version differently, so that part stays in the URL that they get. */
const VERSION = /(\/v\d+\w*(\/.*)?|\/*)$/

export class Routes {
  readonly upstreams = new Map<string, Upstream>()
  private readonly diversions: Array<{ readonly header: string; readonly from: string; readonly to: string }> = []
  private readonly proxyUrl: string

  constructor(proxyUrl: string) {
    this.proxyUrl = proxyUrl
  }

  /** Adds an upstream, and gives the URL that a client must use in its place. `source` names the setting that it is from. */
  add(given: string, source: string): string {
    const url = URL.parse(given.trim())
    // The URL is not repeated, since it can hold a key.
    if (!url || !/^https?:$/.test(url.protocol)) throw usage(`${source} must be an http:// or https:// URL.`)
    if (url.username || url.password)
      throw usage(`${source} has a user or password in it, which the proxy cannot pass on.`)
    const version = VERSION.exec(url.pathname)![0]
    url.pathname = url.pathname.slice(0, url.pathname.length - version.length)

    const [known] = [...this.upstreams].find(([, upstream]) => upstream.url.href === url.href) ?? []
    // Some clients tell a provider by its name in the base URL.
    const name = known ?? `${this.upstreams.size + 1}-${url.hostname.replace(/[^\w.-]/g, "")}`
    this.upstreams.set(name, { url, headers: withoutOwnHeader })
    return `${this.proxyUrl}/${name}${version.replace(/\/+$/, "")}`
  }

  /** Sends the requests for one of the URLs from `add` to another, if they have this header. */
  divert(header: string, from: string, to: string): void {
    this.diversions.push({ header, from: from.slice(this.proxyUrl.length), to: to.slice(this.proxyUrl.length) })
  }

  pathFor(path: string, headers: IncomingHttpHeaders): string {
    const diversion = this.diversions.find(({ header, from }) => header in headers && path.startsWith(`${from}/`))
    return diversion ? diversion.to + path.slice(diversion.from.length) : path
  }

  /** Each upstream's URL with its address at the proxy, longest first. */
  get pairs(): Array<readonly [upstream: string, proxied: string]> {
    return [...this.upstreams]
      .map(([name, { url }]) => [url.origin + url.pathname.replace(/\/$/, ""), `${this.proxyUrl}/${name}`] as const)
      .toSorted(([a], [b]) => b.length - a.length)
  }
}
