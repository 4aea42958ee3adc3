/** Spend over time and by model, for the fleet or for one account. */
import { useRef, useState } from "preact/hooks"
import type { OutputOf } from "../../protocol/routes.ts"
import { call } from "./api.ts"
import { Chart } from "./Chart.tsx"
import { Card, ErrorMessage } from "./components.tsx"
import { dollars, visible } from "./format.ts"
import { useQuery } from "./hooks.ts"
import type { Live } from "./live.ts"

type Series = OutputOf<"spend">
type Point = readonly [millis: number, usd: number]

const QUARTER_MILLIS = 900_000
const LIVE_POINTS = 150
const MODELS_SHOWN = 5

const ranges = [
  { label: "Live", hours: 24, words: "since this page opened" },
  { label: "24 hours", hours: 24, words: "in the last 24 hours" },
  { label: "7 days", hours: 168, words: "in the last 7 days" }
] as const

const sumsBy = <Key,>(series: Series, keyOf: (row: Series[number]) => Key) =>
  series.reduce((sums, row) => sums.set(keyOf(row), (sums.get(keyOf(row)) ?? 0) + row.usd), new Map<Key, number>())

const runningTotal = (series: Series, hours: number): Array<Point> => {
  const sums = sumsBy(series, ({ atMillis }) => atMillis)
  const start = Math.floor((Date.now() - hours * 3_600_000) / QUARTER_MILLIS) * QUARTER_MILLIS
  const points: Array<Point> = [[start, 0]]
  for (let quarter = start; quarter <= Date.now(); quarter += QUARTER_MILLIS)
    points.push([Math.min(quarter + QUARTER_MILLIS, Date.now()), points.at(-1)![1] + (sums.get(quarter) ?? 0)])
  return points
}

/** Builds the live chart from the spend history. Summing agents' totals would count shared accounts twice. */
const useLivePoints = (series: Series | undefined): ReadonlyArray<Point> => {
  const seen = useRef<{ series?: Series; sums?: Map<number, number>; points: Array<Point> }>({ points: [] }).current
  const total = seen.points.at(-1)?.[1] ?? 0
  if (series && series !== seen.series) {
    const sums = sumsBy(series, ({ atMillis }) => atMillis)
    // Old quarter hours drop out of the series, so compare each one with its own earlier value.
    const added = [...sums].reduce((sum, [quarter, usd]) => sum + usd - ((seen.sums ?? sums).get(quarter) ?? 0), 0)
    Object.assign(seen, { series, sums, points: [...seen.points.slice(1 - LIVE_POINTS), [Date.now(), total + added]] })
  }
  return seen.points.length > 0 ? [...seen.points, [Date.now() + 1, seen.points.at(-1)![1]]] : []
}

const Models = ({ series }: { readonly series: Series }) => {
  const sums = [...sumsBy(series, ({ model }) => model || "No model")]
    .filter(([, usd]) => usd !== 0)
    .toSorted(([, a], [, b]) => b - a)
  const rest = sums.slice(MODELS_SHOWN)
  const rows = [
    ...sums.slice(0, MODELS_SHOWN),
    ...(rest.length > 0 ? [[`${rest.length} others`, rest.reduce((sum, [, usd]) => sum + usd, 0)] as const] : [])
  ]
  if (rows.length === 0) return <p class="quiet">Nothing was spent.</p>
  const most = Math.max(...rows.map(([, usd]) => usd))
  return (
    <ul class="models">
      {rows.map(([model, usd]) => (
        <li key={model}>
          <span class="clip">{visible(model)}</span>
          <span class="figure">{dollars(usd)}</span>
          <span class="bar" style={{ width: `${Math.max(1, (usd / most) * 100)}%` }} />
        </li>
      ))}
    </ul>
  )
}

export const useSpend = (live: Live, account: string | undefined) =>
  useQuery(
    () => call("spend", { account, hours: 24 }),
    `${account}`,
    live.receipts,
    (live.overview?.accounts ?? 0) > 100 && !account ? 10_000 : 1500
  )

export const Spend = ({
  live,
  account,
  today
}: {
  readonly live: Live
  readonly account?: string
  readonly today: Series | undefined
}) => {
  const [chosen, setRange] = useState<(typeof ranges)[number]>()
  // Default to the live view for a new fleet, which would be a single spike on the 24-hour chart.
  const isNew = today?.every(({ atMillis }) => atMillis > Date.now() - 2 * QUARTER_MILLIS)
  const range = chosen ?? ranges[isNew ? 0 : 1]
  const isWeek = range.hours > 24
  const week = useQuery(
    async () => (isWeek ? call("spend", { account, hours: range.hours }) : undefined),
    `${isWeek} ${account}`,
    live.receipts,
    60_000
  )
  const series = (isWeek ? week.value : today) ?? []
  const livePoints = useLivePoints(today)
  const points = range === ranges[0] ? livePoints : runningTotal(series, range.hours)
  const summary = `${dollars(points.at(-1)?.[1] ?? 0)} ${range.words}`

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
        <p class="quiet lead">{summary}</p>
        <ErrorMessage error={week.error} />
        <Chart points={points} label={summary} />
      </Card>
      <Card title="By model" aside={<span class="quiet">{isWeek ? "7 days" : "24 hours"}</span>}>
        <Models series={series} />
      </Card>
    </div>
  )
}
