/** A status's limits one by one, for showing them. This file uses no Node API, so that the dashboard can use it too. */
import type { Limits, StoredBudget } from "./record.ts"

export const limitOptions = ["usd", "tokens", "modelCalls"] as const

interface Windowed {
  readonly per: string | null
  readonly rolling?: string | null
}

/** Such as `day`, `life` or `5 minutes`. */
export const windowNameOf = ({ per, rolling }: Windowed): string => rolling ?? per!

const perWindow = (name: string): string => (name === "life" ? "" : ` per ${name}`)

interface Used {
  readonly spentUsd: number
  readonly heldUsd: number
  readonly tokens: number
  readonly modelCalls: number
}

/** A text for each window that has a limit, such as `$5.00, 100 calls per day`. */
export const describeLimits = (
  windows: ReadonlyArray<Limits & Windowed>,
  format: (limit: (typeof limitOptions)[number], max: number) => string
): Array<string> =>
  windows.flatMap((window) => {
    const limits = limitOptions.flatMap((limit) => (window[limit] === null ? [] : format(limit, window[limit])))
    return limits.length > 0 ? limits.join(", ") + perWindow(windowNameOf(window)) : []
  })

/** The shares that are spent and held of the limit which is nearest to being used up. */
export const nearestLimitOf = (
  status: Used & { readonly budget: StoredBudget; readonly also: ReadonlyArray<Used> }
): { readonly spent: number; readonly held: number } | undefined => {
  const windows = [status.budget, ...status.budget.also]
  return [status, ...status.also]
    .flatMap(({ spentUsd, heldUsd, tokens, modelCalls }, index) =>
      limitOptions.flatMap((limit) => {
        const max = windows[index]![limit]
        if (max === null) return []
        const spent = { usd: spentUsd, tokens, modelCalls }[limit]
        return max === 0 ? { spent: 1, held: 0 } : { spent: spent / max, held: limit === "usd" ? heldUsd / max : 0 }
      })
    )
    .toSorted((a, b) => b.spent + b.held - a.spent - a.held)[0]
}
