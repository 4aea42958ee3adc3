/** Where a named account stands in each of its budget's windows, as one process sees it. A step must fit them all. */
import { type Amount, nothing, returnable } from "../amount.ts"
import type { Balance } from "../balance.ts"
import { add, type Tally } from "../tally.ts"
import { heldOn, type Usage, usagesOf } from "./account.ts"
import { renewalOf } from "./counter.ts"
import type { AccountRecord } from "./record.ts"
import { tallyOf } from "./spend.ts"

export interface WindowBalance extends Balance, Pick<Usage, "startMillis" | "counter"> {
  tally: Tally
}

/** `unwritten` gives what this process has held and spent since some time, and the record does not have yet. */
export const windowBalancesOf = (
  account: AccountRecord,
  unwritten: (startMillis: number) => Tally
): Array<WindowBalance> =>
  usagesOf(account).map(({ limits, spent, startMillis, renewsAtMillis, per, counter }) => ({
    name: account.name,
    limits,
    tally: add(tallyOf(spent, heldOn(account, startMillis)), unwritten(startMillis)),
    startMillis,
    renewsAtMillis,
    per,
    counter
  }))

/** A rolling window frees its room bit by bit, so when it renews depends on how much is needed. */
export const asNeeding = (window: WindowBalance, needed: Amount): WindowBalance =>
  window.counter ? { ...window, renewsAtMillis: renewalOf(window.counter, window.limits, needed) } : window

/** One balance for all the windows. Each dimension has the figures of the window in which the least of it is left. */
export const tightestOf = (
  windows: ReadonlyArray<WindowBalance>
): Pick<Balance, "limits" | "tally" | "renewsAtMillis" | "windows"> => {
  if (windows.length === 1) return windows[0]!
  const [nanoUsd, tokens, modelCalls] = returnable.map((dimension) => {
    const leftIn = ({ limits, tally }: Balance) => limits[dimension] - tally.spent[dimension]
    return windows.reduce((a, b) => (leftIn(b) < leftIn(a) ? b : a))
  }) as [WindowBalance, WindowBalance, WindowBalance]
  const pick = (amountIn: (window: Balance) => Amount, steps = nothing.steps): Amount => ({
    steps,
    nanoUsd: amountIn(nanoUsd).nanoUsd,
    tokens: amountIn(tokens).tokens,
    modelCalls: amountIn(modelCalls).modelCalls
  })
  const about = ({ per, renewsAtMillis }: Balance) => ({ per, renewsAtMillis })
  const renewals = [nanoUsd, tokens, modelCalls].flatMap(({ renewsAtMillis }) => renewsAtMillis ?? [])
  return {
    limits: pick(({ limits }) => limits, Infinity),
    tally: {
      committed: pick(({ tally }) => tally.committed),
      spent: pick(({ tally }) => tally.spent),
      confirmedNanoUsd: nanoUsd.tally.confirmedNanoUsd
    },
    renewsAtMillis: renewals.length > 0 ? Math.min(...renewals) : undefined,
    windows: { nanoUsd: about(nanoUsd), tokens: about(tokens), modelCalls: about(modelCalls) }
  }
}
