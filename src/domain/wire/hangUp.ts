/** What a call costs when its caller leaves before the answer is complete. */
import type { Host } from "../hosts/host.ts"
import type { WorstRates } from "../price.ts"
import type { JsonObject } from "./json.ts"

/** A reply that is not streamed, or that is made in the background, is always finished. */
export const hangingUpStops = (host: Host, request: JsonObject): boolean =>
  host.stopsOnHangUp === true && Boolean(request["stream"]) && !request["background"]

/** These are well above what models sustain. Only small ones, which are cheap, come near the higher speed. */
const TOKENS_PER_SECOND = 250
const CHEAP_TOKENS_PER_SECOND = 1000
const CHEAP_BELOW_USD_PER_MILLION = 8

/** How long the host may take to notice that the connection has closed. */
const NOTICE_MILLIS = 500

/** The most output, such as reasoning, that a model can have produced in this time without sending it. */
export const unseenTokens = (elapsedMillis: number, { output }: WorstRates): number => {
  const speed = output < CHEAP_BELOW_USD_PER_MILLION ? CHEAP_TOKENS_PER_SECOND : TOKENS_PER_SECOND
  return Math.ceil(((elapsedMillis + NOTICE_MILLIS) * speed) / 1000)
}

/** An error that takes longer than this to come may follow reasoning that was not sent. */
export const PROMPT_ERROR_MILLIS = 10_000
