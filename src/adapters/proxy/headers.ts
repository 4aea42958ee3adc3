/** Which headers cross the proxy. Any that is not named here passes, whether the proxy knows it or not. */
export type Headers = Readonly<Record<string, string | Array<string> | undefined>>

/** These describe one connection (RFC 9110, section 7.6.1), or are addressed to a proxy. */
const hopByHop = new Set([
  "connection",
  "expect",
  "host",
  "keep-alive",
  "proxy-authenticate",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade"
])

/** These describe a body's bytes, and are wrong once it has been decoded or changed. */
export const isAboutBytes = (name: string): boolean => name === "content-length" || name === "content-encoding"

export const endToEnd = (headers: Headers, isDropped?: (name: string) => boolean) => {
  const named = headers["connection"]
    ?.toString()
    .toLowerCase()
    .match(/[^\s,]+/g)
  const passing: Record<string, string | Array<string>> = {}
  for (const name in headers) {
    const value = headers[name]
    if (value !== undefined && !hopByHop.has(name) && !named?.includes(name) && !isDropped?.(name))
      passing[name] = value
  }
  return passing
}
