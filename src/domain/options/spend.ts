import { checkUsage, hasTokens, type Usage } from "../usage.ts"
import * as Check from "./validation.ts"

/** A cost that had no step. */
export type Spend = Usage & {
  /** Input plus output, where the split is not known. With no `usd` it is all priced as output, and is unconfirmed. */
  readonly tokens?: number | undefined
}

const subject = "spend"
const checkTokens = Check.validator(subject, { tokens: Check.wholeNumber(0) })

/** Checks a spend, and gives its usage. `isEstimate` says that the cost of that usage is only an upper bound. */
export const usageOf = (spend: Spend): { readonly usage: Usage; readonly isEstimate: boolean } => {
  const { tokens, ...given } = { ...spend }
  checkTokens({ tokens })
  checkUsage(given)
  const isUnsplit = tokens !== undefined && !hasTokens(given)
  const usage = isUnsplit ? { ...given, inputTokens: 0, outputTokens: tokens } : given
  if (usage.usd === undefined && !(usage.model !== undefined && hasTokens(usage))) {
    throw Check.invalid(subject, "give usd, or model with its tokens")
  }
  return { usage, isEstimate: isUnsplit && usage.usd === undefined }
}
