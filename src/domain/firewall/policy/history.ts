/**
 * What a policy remembers of a session's calls. Each name under `remember` has a tally, whose totals cover the whole
 * session. The size of a history is therefore bounded, but an early call always stays counted.
 */

export type Kept = string | number | boolean

/** A call that a policy asks to have remembered. */
export interface Remembered {
  readonly name: string
  /** A patch or a program is several calls. This says which, from 0. */
  readonly part: number
  readonly value?: Kept | undefined
}

interface CallTotals {
  readonly name: string
  readonly count: number
  readonly sum: number
  readonly latest: ReadonlyArray<{ readonly position: number; readonly value?: Kept | undefined }>
}

export interface CallHistory {
  /** It grows with every change. A call's position is the revision that added it. */
  readonly revision: number
  readonly tallies: ReadonlyArray<CallTotals>
}

/** The positions of one call's parts. */
export interface Positions {
  readonly first: number
  readonly last: number
}

export const MAX_VALUES = 100
export const MAX_VALUE_LENGTH = 1000

export const noHistory: CallHistory = { revision: 0, tallies: [] }

const totalsOf = ({ tallies }: CallHistory, name: string): CallTotals =>
  tallies.find((tally) => tally.name === name) ?? { name, count: 0, sum: 0, latest: [] }

/** Rounded, so that cents add up and a value that is taken back leaves no trace. */
const plus = (sum: number, value: Kept | undefined, sign = 1): number =>
  typeof value === "number" ? Number((sum + sign * value).toFixed(9)) : sum

export const withCall = (history: CallHistory, remembered: ReadonlyArray<Remembered>): CallHistory =>
  remembered.reduce((before, { name, part, value }) => {
    const { count, sum, latest } = totalsOf(before, name)
    const position = history.revision + 1 + part
    const tally = {
      name,
      count: count + 1,
      sum: plus(sum, value),
      latest: [...latest, { position, value }].slice(-MAX_VALUES)
    }
    return {
      revision: Math.max(before.revision, position),
      tallies: [...before.tallies.filter((each) => each.name !== name), tally]
    }
  }, history)

/** A call that is no longer among the latest stays counted. */
export const withoutCall = (history: CallHistory, positions: Positions | undefined): CallHistory => {
  if (!positions) return history
  const isOwn = ({ position }: CallTotals["latest"][number]) =>
    position >= positions.first && position <= positions.last
  const tallies = history.tallies.map(({ name, count, sum, latest }) => {
    const own = latest.filter(isOwn)
    const rest = own.reduce((total, { value }) => plus(total, value, -1), sum)
    return { name, count: count - own.length, sum: rest, latest: latest.filter((each) => !isOwn(each)) }
  })
  return { revision: history.revision + 1, tallies }
}

export const tallyFields = ["count", "sum", "last", "values"]

/** What a condition sees as `history.NAME`. CEL's integers are bigints. */
export const viewOf = (history: CallHistory, name: string): ReadonlyMap<string, unknown> => {
  const { count, sum, latest } = totalsOf(history, name)
  return new Map<string, unknown>([
    ["count", BigInt(count)],
    ["sum", sum],
    ["last", BigInt(latest.at(-1)?.position ?? 0)],
    ["values", latest.flatMap(({ value }) => value ?? [])]
  ])
}

/** Where two policies remember a call under one name, it counts once. */
export const merged = (a: ReadonlyArray<Remembered> = [], b: ReadonlyArray<Remembered> = []) => {
  const keyOf = ({ name, part }: Remembered) => `${part} ${name}`
  const known = new Set(a.map(keyOf))
  return [...a, ...b.filter((each) => !known.has(keyOf(each)))]
}
