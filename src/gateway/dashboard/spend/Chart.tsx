import { useEffect, useRef } from "preact/hooks"
import type uPlot from "uplot"
import { dollars, formatTime } from "../format.ts"
import { ErrorMessage } from "../ui/components.tsx"
import { useQuery } from "../ui/hooks.ts"

/** A time and the dollars spent until then, or a day (as its midnight in UTC) and the dollars spent on it. */
export interface Point {
  readonly millis: number
  readonly usd: number
  readonly unconfirmedUsd: number
}

const HEIGHT = 200
const FONT = "12px system-ui, sans-serif"

const DAY_SECONDS = 86_400

const dayOf = (seconds: number, year?: "numeric") =>
  new Date(seconds * 1000).toLocaleDateString(undefined, { year, month: "short", day: "numeric", timeZone: "UTC" })

const optionsFor = (Plot: typeof uPlot, box: HTMLElement, daily: boolean): uPlot.Options => {
  const bars = Plot.paths.bars!({ size: [0.7, 48] })
  // A canvas cannot use CSS variables, so each colour is read from the computed style when drawing.
  const colour = (property: string) => () => getComputedStyle(box).getPropertyValue(property)
  const axis = { stroke: colour("color"), font: FONT, ticks: { show: false } }
  const clock = (seconds: number, step: number) =>
    new Date(seconds * 1000).toLocaleString(
      undefined,
      step >= 86_400
        ? { weekday: "short" }
        : { hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...(step < 60 && { second: "2-digit" }) }
    )
  return {
    width: box.clientWidth,
    height: HEIGHT,
    padding: [18, 28, 0, 0],
    cursor: { y: false, drag: { x: false, y: false } },
    scales: {
      x: daily
        ? {
            time: false,
            range: ({ data: [days] }) => [days[0]! - DAY_SECONDS / 2, days[days.length - 1]! + DAY_SECONDS / 2]
          }
        : {},
      y: { range: (_, min, max) => [Math.min(0, min), Math.max(max * 1.1, 0.04)] }
    },
    axes: [
      {
        ...axis,
        size: 28,
        space: 90,
        incrs: daily
          ? [1, 2, 7, 14, 30, 91, 365, 3650].map((days) => days * DAY_SECONDS)
          : [1, 5, 15, 30, 60, 300, 900, 3600, 7200, 10_800, 21_600, 43_200, 86_400, 172_800],
        grid: { show: false },
        values: (_, ticks, _axis, _space, step) =>
          ticks.map((tick) =>
            daily ? dayOf(tick, step > 30 * DAY_SECONDS ? "numeric" : undefined) : clock(tick, step)
          )
      },
      {
        ...axis,
        size: (_, labels) => 16 + 7.5 * Math.max(6, ...(labels ?? []).map(({ length }) => length)),
        space: 44,
        grid: { stroke: colour("outline-color"), width: 1 },
        values: (_, ticks) => ticks.map(dollars)
      }
    ],
    series: [
      {
        label: "Time",
        value: (_, seconds) => (daily ? dayOf(seconds, "numeric") : formatTime(new Date(seconds * 1000).toJSON()))
      },
      {
        label: "Spent",
        stroke: colour("caret-color"),
        ...(daily
          ? { paths: bars, fill: colour("caret-color"), width: 0 }
          : { fill: colour("text-decoration-color"), width: 2 }),
        points: { show: false },
        value: (_, usd) => dollars(usd ?? 0)
      },
      {
        label: "Unconfirmed",
        stroke: colour("column-rule-color"),
        ...(daily ? { paths: bars, fill: colour("column-rule-color"), width: 0 } : { dash: [5, 4], width: 2 }),
        points: { show: false },
        value: (_, usd) => (usd ? `${dollars(usd)} unconfirmed` : "")
      }
    ]
  }
}

export const Chart = ({
  points,
  label,
  daily = false
}: {
  readonly points: ReadonlyArray<Point>
  readonly label: string
  readonly daily?: boolean
}) => {
  const [box, plot] = [useRef<HTMLDivElement>(null), useRef<uPlot | undefined>(undefined)]
  // The library is over a third of the page's code, so the first screen does not wait for it.
  const library = useQuery(() => import("uplot"), "")
  const Plot = library.value?.default

  useEffect(() => {
    if (!Plot) return undefined
    const element = box.current!
    const chart = (plot.current = new Plot(optionsFor(Plot, element, daily), [[], [], []], element))
    const resized = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }))
    const redraw = () => chart.redraw()
    resized.observe(element)
    addEventListener("themechange", redraw)
    return () => {
      removeEventListener("themechange", redraw)
      resized.disconnect()
      chart.destroy()
    }
  }, [Plot])

  useEffect(() => {
    const hasUnconfirmed = points.some(({ unconfirmedUsd }) => unconfirmedUsd > 0)
    plot.current?.setData([
      points.map(({ millis }) => millis / 1000),
      points.map(({ usd }) => usd),
      points.map(({ unconfirmedUsd }) => (hasUnconfirmed ? unconfirmedUsd : null))
    ])
  })

  if (library.error) return <ErrorMessage error="The chart could not be loaded. Reload the page." />
  return <div ref={box} class="chart" role="img" aria-label={label} />
}
