/** Spend over time and by model, for the fleet or for one account. */
import { useMemo, useRef, useState } from "preact/hooks"
import type { OutputOf } from "../../../protocol/routes.ts"
import { call } from "../api.ts"
import { dollars, now } from "../format.ts"
import { Card, Pending, Stat, Text } from "../ui/components.tsx"
import { type QueryState, usePolling } from "../ui/hooks.ts"
import { Chart, type Point } from "./Chart.tsx"

type Series = OutputOf<"spend">

const QUARTER_MILLIS = 900_000
const LIVE_POINTS = 150
const MODELS_SHOWN = 5

const ranges = [
  { label: "Live", hours: 24, words: "since this page opened" },
  { label: "24 hours", hours: 24, words: "in the last 24 hours" },
  { label: "7 days", hours: 168, words: "in the last 7 days" }
] as const

type Sum = Pick<Series[number], "usd" | "unconfirmedUsd">

const nothing: Sum = { usd: 0, unconfirmedUsd: 0 }

const plus = (a = nothing, b = nothing, sign = 1): Sum => ({
  usd: a.usd + sign * b.usd,
  unconfirmedUsd: a.unconfirmedUsd + sign * b.unconfirmedUsd
})

const sumOf = (sums: ReadonlyArray<Sum>): Sum => sums.reduce((a, b) => plus(a, b), nothing)

const sumsBy = <Key,>(series: Series, keyOf: (row: Series[number]) => Key) =>
  series.reduce((sums, row) => sums.set(keyOf(row), plus(sums.get(keyOf(row)), row)), new Map<Key, Sum>())

const unconfirmedIn = ({ unconfirmedUsd }: Sum): string =>
  unconfirmedUsd > 1e-10 ? `, ${dollars(unconfirmedUsd)} of it unconfirmed` : ""

const runningTotal = (series: Series, hours: number, nowMillis: number): Array<Point> => {
  const sums = sumsBy(series, ({ atMillis }) => atMillis)
  const start = Math.min(Math.floor((nowMillis - hours * 3_600_000) / QUARTER_MILLIS) * QUARTER_MILLIS, ...sums.keys())
  const end = Math.max(nowMillis, ...sums.keys())
  const points: Array<Point> = [{ millis: start, ...nothing }]
  for (let quarter = start; quarter <= end; quarter += QUARTER_MILLIS)
    points.push({ millis: Math.min(quarter + QUARTER_MILLIS, end), ...plus(points.at(-1), sums.get(quarter)) })
  return points
}

/** Builds the live chart from the spend history. Summing agents' totals would count shared accounts twice. */
const useLivePoints = (series: Series | undefined): ReadonlyArray<Point> => {
  const seen = useRef<{ series?: Series; sums?: Map<number, Sum>; points: Array<Point> }>({ points: [] }).current
  if (series && series !== seen.series) {
    const sums = sumsBy(series, ({ atMillis }) => atMillis)
    // Old quarter hours drop out of the series, so compare each one with its own earlier value.
    const added = sumOf([...sums].map(([quarter, sum]) => plus(sum, (seen.sums ?? sums).get(quarter), -1)))
    const point = { millis: Date.now(), ...plus(seen.points.at(-1), added) }
    Object.assign(seen, { series, sums, points: [...seen.points.slice(1 - LIVE_POINTS), point] })
  }
  return seen.points.length > 0 ? [...seen.points, { ...seen.points.at(-1)!, millis: Date.now() + 1 }] : []
}

const Models = ({ series }: { readonly series: Series }) => {
  const sums = [...sumsBy(series, ({ model }) => model || "No model")]
    .filter(([, { usd }]) => usd !== 0)
    .toSorted(([, a], [, b]) => b.usd - a.usd)
  const rest = sums.slice(MODELS_SHOWN).map(([, sum]) => sum)
  const rows = [
    ...sums.slice(0, MODELS_SHOWN),
    ...(rest.length > 0 ? [[`${rest.length} more`, sumOf(rest)] as const] : [])
  ]
  if (rows.length === 0) return <p class="quiet">Nothing was spent.</p>
  const most = Math.max(...rows.map(([, { usd }]) => usd))
  const width = (share: number) => ({ width: `${Math.max(0, share) * 100}%` })
  return (
    <ul class="models">
      {rows.map(([model, sum]) => (
        <li key={model} title={`${dollars(sum.usd)}${unconfirmedIn(sum)}`}>
          <Text>{model}</Text>
          <span class="figure">{dollars(sum.usd)}</span>
          <span class="bar" style={width(Math.max(0.01, sum.usd / most))}>
            <span class="unconfirmed" style={width(sum.unconfirmedUsd / sum.usd)} />
          </span>
        </li>
      ))}
    </ul>
  )
}

export const SpentToday = ({ today: { value, error } }: { readonly today: QueryState<Series> }) =>
  value ? (
    <Stat
      label="Spent"
      value={dollars(sumOf(value).usd)}
      note={`in the last 24 hours${error ? ", when last read" : ""}`}
    />
  ) : (
    <Stat label="Spent" value={error ? "Unknown" : "…"} note={error ? "It could not be loaded" : "Loading"} />
  )

/** A crashed process's hold is charged by the passing of time alone, so this is read again even if no receipt is new. */
export const useSpend = (account: string | undefined, everyMillis: number) =>
  usePolling(() => call("spend", { account, hours: 24 }), `${account}`, everyMillis)

export const RecentSpend = ({ account, today }: { readonly account?: string; readonly today: QueryState<Series> }) => {
  const [chosen, setRange] = useState<(typeof ranges)[number]>()
  // A new fleet opens on the live view, since it would be a single spike on the 24-hour chart. That is decided once.
  const isNew = useMemo(
    () => today.value?.every((row) => row.atMillis > now() - 2 * QUARTER_MILLIS && row.unconfirmedUsd === 0),
    [today.value === undefined]
  )
  const range = chosen ?? ranges[isNew ? 0 : 1]
  const isWeek = range.hours > 24
  const week = usePolling(
    async () => (isWeek ? call("spend", { account, hours: range.hours }) : undefined),
    `${isWeek} ${account}`,
    60_000
  )
  const query = isWeek ? week : today
  const livePoints = useLivePoints(today.value)
  const points = range === ranges[0] ? livePoints : runningTotal(query.value ?? [], range.hours, now())
  const total = points.at(-1) ?? nothing
  const summary = `${dollars(total.usd)} ${range.words}${unconfirmedIn(total)}`

  const switcher = (
    <div class="segments" role="group" aria-label="Period">
      {ranges.map((each) => (
        <button key={each.label} aria-pressed={each === range} onClick={() => setRange(each)}>
          {each.label}
        </button>
      ))}
    </div>
  )
  return (
    <div class="split">
      <Card title="Spend" aside={switcher}>
        {query.value && <p class="quiet lead">{summary}</p>}
        <Pending query={query} />
        {query.value ? <Chart points={points} label={summary} /> : <div class="chart" />}
      </Card>
      <Card title="By model" aside={<span class="quiet">{isWeek ? "7 days" : "24 hours"}</span>}>
        {query.value ? <Models series={query.value} /> : <Pending query={query} />}
      </Card>
    </div>
  )
}
