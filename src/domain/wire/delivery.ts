/** Whether a request that failed can have been billed. When in doubt, it can. */
import { objectOf } from "./json.ts"

/** A gateway gave up on a server that may have gone on working. 524 is Cloudflare's timeout. */
export const mayBeBilled = (status: number): boolean => status === 502 || status === 504 || status === 524

const connectCalls = new Set<unknown>(["connect", "getaddrinfo"])
const connectCodes = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/
const handshakeCodes = /CERT|^UNABLE_TO_VERIFY|^ERR_SSL_(WRONG_VERSION|PACKET_LENGTH|UNSUPPORTED_PROTOCOL|.*HANDSHAKE)/
/** What fetch says of a request that it will not build, such as one with a stray character in its key. */
const refusedByFetch = /^Cannot convert argument to a ByteString|is an invalid header (name|value)\.$|^bad port$/

/** Whether an error says that no connection was ever made. */
export const wasNeverSent = (error: unknown, depth = 0): boolean => {
  if (depth > 8 || !error) return false
  const { code, syscall, message, cause, errors } = objectOf(error)
  if (Array.isArray(errors)) return errors.length > 0 && errors.every((each) => wasNeverSent(each, depth + 1))
  return (
    connectCalls.has(syscall) ||
    connectCodes.test(String(code)) ||
    handshakeCodes.test(String(code)) ||
    refusedByFetch.test(String(message)) ||
    wasNeverSent(cause, depth + 1)
  )
}
