/** What a refusal says of a call whose cost has no bound. */
import type { WorstRates } from "../../price.ts"
import { inQuotes } from "../../util/text.ts"

/** Most calls with a hosted tool stay within this much input and output, and these fees. */
const USUAL = { inputTokens: 60_000, outputTokens: 10_000, feesUsd: 0.05 }

const SUGGESTED_TOKENS = 100_000

/** For a call with no known price. */
const SUGGESTED_USD = 0.25

export interface Unbounded {
  /** What has no bound. */
  readonly what: string
  /** The limits that need an allowance. */
  readonly limits: ReadonlyArray<"usd" | "tokens">
  readonly rates?: WorstRates | undefined
  /** The names in the request that the guard does not know, and the host that they were meant for. */
  readonly unknown?: { readonly names: ReadonlyArray<string>; readonly address: string } | undefined
}

/** Rounded up to five cents. */
const suggestedUsd = ({ input, output }: WorstRates): number =>
  Math.ceil(((USUAL.inputTokens * input + USUAL.outputTokens * output) / 1e6 + USUAL.feesUsd) * 20) / 20

export const unboundedDetail = ({ what, limits, rates, unknown }: Unbounded): string => {
  const usd = rates ? suggestedUsd(rates) : SUGGESTED_USD
  const options = limits.map((limit) =>
    limit === "usd" ? `allowanceUsd: ${usd}` : `allowanceTokens: ${SUGGESTED_TOKENS}`
  )
  const allow = `give the session what to reserve for each, such as ${options.join(" and ")}`
  if (!unknown?.names.length) return `It uses ${what}. To let such calls through, ${allow}.`
  const harmless = `hosts: { ${inQuotes(unknown.address)}: { harmless: [${unknown.names.map((name) => inQuotes(name)).join(", ")}] } }`
  return `It uses ${what}, which the guard does not know to be free. If it is, say so with ${harmless}, in the options of createShield or the layer, or in the file that BREAKWATER_HOSTS names. Otherwise, ${allow}.`
}

/** The same advice for someone who has the flags of a command, and no session. `what` is the thing that they start. */
export const adviceAsFlags = (detail: string, what: string): string =>
  detail
    .replace(/If it is, say so with hosts: .* Otherwise, /, "To let such calls through, ")
    .replace("give the session what", `start ${what} with what`)
    .replace("allowanceUsd:", "--allowance-usd")
    .replace("allowanceTokens:", "--allowance-tokens")
