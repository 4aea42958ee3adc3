/** Turns away requests that a web page elsewhere has had a browser make, before any route sees them. */
import type { X509Certificate } from "node:crypto"
import type { IncomingMessage } from "node:http"
import { quote } from "../domain/util/text.ts"
import { isLoopback } from "../layers/store/location.ts"

export interface AllowedHosts {
  /** Names that the gateway goes by, beside loopback, its own address and those of its certificate. */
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

/** Gives the objection, if there is one. A foreign Host is how a page would reach loopback under its own site's name. */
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
  if (!isOurs) return `This gateway does not go by the name ${quote(host)}. If it should, start it with --allow-host.`

  const from = origin?.replace(/^https?:\/\//, "").toLowerCase()
  // A proxy may have put its own Host in the place of the name that the browser used.
  const isOwnOrigin =
    from === undefined || from === host.toLowerCase() || (site === "same-origin" && hosts.includes(nameIn(from) ?? ""))
  const isOwnSite =
    site === undefined ||
    site === "same-origin" ||
    site === "none" ||
    (mode === "navigate" && method === "GET" && url === "/")
  return isOwnOrigin && isOwnSite ? undefined : "Requests from other sites are refused."
}
