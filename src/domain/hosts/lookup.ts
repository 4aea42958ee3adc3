/** Finds the description for an address. */
import { BoundedMap } from "../util/boundedMap.ts"
import { addressMatcher } from "./address.ts"
import { builtInHosts } from "./builtIn.ts"
import type { Host, HostDescription, HostDescriptions } from "./host.ts"

const MAX_REMEMBERED = 1000

const builtIn = Object.values(builtInHosts).map((host) => [new RegExp(`(^|\\.)${host.at.source}$`), host] as const)

const builtInAt = (url: URL): Host => {
  const named = builtIn.find(([at]) => at.test(url.host))?.[1]
  if (named) return named
  const behindProxy = builtIn.find(([, { path }]) => path?.test(url.pathname))?.[1]
  // A proxy may not pass a hang-up on.
  return { ...behindProxy, stopsOnHangUp: false }
}

const describe = (url: URL, own: HostDescription = {}): Host => {
  const base: Host = own.like ? builtInHosts[own.like] : builtInAt(url)
  return {
    ...base,
    ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined)),
    harmless: [...(base.harmless ?? []), ...(own.harmless ?? [])]
  }
}

/** Of the given addresses that match, the longest applies. */
export const hostLookup = (descriptions: HostDescriptions = {}): ((url: URL) => Host) => {
  const own = Object.entries(descriptions)
    .map(([address, description]) => ({
      length: address.replace(/^https?:\/\//i, "").length,
      matches: addressMatcher(address),
      description
    }))
    .toSorted((a, b) => b.length - a.length)
  const remembered = new BoundedMap<string, Host>(MAX_REMEMBERED)
  return (url) => {
    const key = url.origin + url.pathname
    if (!remembered.has(key)) remembered.set(key, describe(url, own.find(({ matches }) => matches?.(url))?.description))
    return remembered.get(key)!
  }
}
