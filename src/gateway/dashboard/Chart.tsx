import { useEffect, useRef } from "preact/hooks"
import uPlot from "uplot"
import { dollars } from "./format.ts"

/** A time, and the dollars that were spent until then. */
export interface Point {
  readonly millis: number
  readonly usd: number
  readonly unconfirmedUsd: number
}

const HEIGHT = 200
const FONT = "12px system-ui, sans-serif"

const optionsFor = (box: HTMLElement): uPlot.Options => {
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
    scales: { y: { range: (_, min, max) => [Math.min(0, min), Math.max(max * 1.1, 0.04)] } },
    axes: [
      {
        ...axis,
        size: 28,
        space: 90,
        incrs: [1, 5, 15, 30, 60, 300, 900, 3600, 7200, 10_800, 21_600, 43_200, 86_400, 172_800],
        grid: { show: false },
        values: (_, ticks, _axis, _space, step) => ticks.map((tick) => clock(tick, step))
      },
      {
        ...axis,
        size: 64,
        space: 44,
        grid: { stroke: colour("outline-color"), width: 1 },
        values: (_, ticks) => ticks.map(dollars)
      }
    ],
    series: [
      { label: "Time", value: (_, seconds) => (seconds ? new Date(seconds * 1000).toLocaleString() : "") },
      {
        label: "Spent",
        stroke: colour("caret-color"),
        fill: colour("text-decoration-color"),
        width: 2,
        points: { show: false },
        value: (_, usd) => dollars(usd ?? 0)
      },
      {
        label: "Unconfirmed",
        stroke: colour("column-rule-color"),
        dash: [5, 4],
        width: 2,
        points: { show: false },
        value: (_, usd) => (usd ? `${dollars(usd)} unconfirmed` : "")
      }
    ]
  }
}

export const Chart = ({ points, label }: { readonly points: ReadonlyArray<Point>; readonly label: string }) => {
  const [box, plot] = [useRef<HTMLDivElement>(null), useRef<uPlot | undefined>(undefined)]

  useEffect(() => {
    const element = box.current!
    const chart = (plot.current = new uPlot(optionsFor(element), [[], [], []], element))
    const resized = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }))
    resized.observe(element)
    return () => {
      resized.disconnect()
      chart.destroy()
    }
  }, [])

  useEffect(() => {
    const hasUnconfirmed = points.some(({ unconfirmedUsd }) => unconfirmedUsd > 0)
    plot.current!.setData([
      points.map(({ millis }) => millis / 1000),
      points.map(({ usd }) => usd),
      points.map(({ unconfirmedUsd }) => (hasUnconfirmed ? unconfirmedUsd : null))
    ])
  })

  return <div ref={box} class="chart" role="img" aria-label={label} />
}
