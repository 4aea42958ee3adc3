/** Fetches one JSON document, within limits of size and time. What it throws has a message that names the cause. */
import { objectOf } from "../../domain/wire/json.ts"
import { isLoopback } from "../../layers/store/location.ts"

const MAX_MIB = 32
const MAX_REDIRECTS = 5

/** Whoever can change a download in transit can set the prices. */
export const isSafeAddress = (address: string): boolean => {
  const url = URL.parse(address)
  if (!url || url.username || url.password) return false
  return url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url.hostname))
}

const get = async (url: string, signal: AbortSignal, redirects = 0): Promise<Response> => {
  const response = await fetch(url, { signal, redirect: "manual", headers: { accept: "application/json" } })
  if (response.ok) return response
  await response.body?.cancel()
  const location = response.status < 400 ? response.headers.get("location") : null
  if (location === null) throw new Error(`the server answered ${response.status}`)
  const next = URL.parse(location, url)?.href ?? ""
  if (!isSafeAddress(next)) throw new Error("it redirects to an address that is not https://")
  if (redirects === MAX_REDIRECTS) throw new Error(`it redirects over ${MAX_REDIRECTS} times`)
  return get(next, signal, redirects + 1)
}

const readText = async ({ body }: Response): Promise<string> => {
  const chunks: Array<Uint8Array> = []
  let bytes = 0
  // These are the bytes after decompression.
  for await (const chunk of body ?? []) {
    if ((bytes += chunk.length) > MAX_MIB * 2 ** 20) throw new Error(`it is over ${MAX_MIB} MiB`)
    chunks.push(chunk)
  }
  return new TextDecoder().decode(Buffer.concat(chunks))
}

export const download = async (url: string, timeoutSeconds: number, interrupt: AbortSignal): Promise<unknown> => {
  const timeout = AbortSignal.timeout(Math.ceil(timeoutSeconds * 1000))
  try {
    return JSON.parse(await readText(await get(url, AbortSignal.any([timeout, interrupt]))))
  } catch (error) {
    const explained = (message: string) => new Error(message, { cause: error })
    if (timeout.aborted) throw explained(`it took over ${timeoutSeconds} s. Allow more with --timeout`)
    if (error instanceof SyntaxError) throw explained("it is not JSON, or is cut short")
    if (!(error instanceof TypeError)) throw error
    const { code, message } = objectOf(error.cause)
    const cause = String(code ?? message ?? error.message)
    throw explained(`the connection failed (${cause}). Behind a proxy, set HTTPS_PROXY and NODE_USE_ENV_PROXY=1`)
  }
}
