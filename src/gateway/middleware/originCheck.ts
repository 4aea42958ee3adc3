/** Rejects cross-site requests and DNS rebinding, before any route runs. */
import type { X509Certificate } from "node:crypto"
import type { IncomingMessage } from "node:http"
import { inQuotes } from "../../domain/util/text.ts"
import { isLoopback } from "../../layers/store/location.ts"

export interface AllowedHosts {
  /** The gateway's host names, in addition to loopback, its own address and the names in its certificate. */
  readonly hosts: ReadonlyArray<string>
  readonly certificate: X509Certificate | undefined
}

export const securityHeaders = new Map([
  [
    "content-security-policy",
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
  ],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "no-referrer"],
  ["x-content-type-options", "nosniff"],
  ["cache-control", "no-store"]
])

const nameIn = (authority: string): string | undefined =>
  /^(\[[\da-f:.]+\]|[\w.-]+)(:\d+)?$/i.exec(authority)?.[1]!.toLowerCase()

/** Returns why a request is rejected, if it is. An unknown Host means that a page may be using DNS rebinding. */
export const rejectionReason = (
  { headers, socket, method, url }: IncomingMessage,
  { hosts, certificate }: AllowedHosts
): string | undefined => {
  const { host = "", origin, "sec-fetch-site": site, "sec-fetch-mode": mode } = headers
  const name = nameIn(host) ?? ""
  const address = socket.localAddress?.replace(/^::ffff:/, "")
  const isOurs =
    isLoopback(name) ||
    hosts.includes(name) ||
    name === address ||
    name === `[${address}]` ||
    (name !== "" && Boolean(certificate?.checkHost(name)))
  if (!isOurs)
    return `This gateway does not go by the name ${inQuotes(host)}. If it should, start it with --allow-host.`

  const from = origin?.replace(/^https?:\/\//, "").toLowerCase()
  // A proxy may have replaced the Host header that the browser sent.
  const isOwnOrigin =
    from === undefined || from === host.toLowerCase() || (site === "same-origin" && hosts.includes(nameIn(from) ?? ""))
  const isOwnSite =
    site === undefined ||
    site === "same-origin" ||
    site === "none" ||
    (mode === "navigate" && method === "GET" && url === "/")
  return isOwnOrigin && isOwnSite ? undefined : "Requests from other sites are refused."
}
