/** A host name, with a port or the start of a path if they matter. It gives nothing for a text that is no address. */
export const addressMatcher = (address: string): ((url: URL) => boolean) | undefined => {
  const [, wildcard, host, path = ""] = /^(?:https?:\/\/)?(\*\.)?([^/*@?#\s]+)(\/[^*?#\s]*)?$/i.exec(address) ?? []
  // With a scheme of its own, a URL keeps a port of 80 or 443.
  const given = host && URL.parse(`address://${host.toLowerCase()}`)
  if (!given) return undefined
  const prefix = path.replace(/\/?$/, "/")
  return ({ hostname, port, protocol, pathname }) =>
    (wildcard ? hostname.endsWith(`.${given.hostname}`) : hostname === given.hostname) &&
    (given.port === "" || given.port === (port || (protocol === "https:" ? "443" : "80"))) &&
    `${pathname}/`.startsWith(prefix)
}
