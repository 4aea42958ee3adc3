import { useEffect, useRef } from "preact/hooks"
import uPlot from "uplot"
import { dollars } from "./format.ts"

const HEIGHT = 200
const FONT = "12px system-ui, sans-serif"

const optionsFor = (box: HTMLElement): uPlot.Options => {
  // A canvas cannot use CSS variables, so each colour is read from the computed style when drawing.
  const colour = (property: "color" | "caretColor" | "outlineColor" | "textDecorationColor") => () =>
    getComputedStyle(box)[property]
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
        grid: { stroke: colour("outlineColor"), width: 1 },
        values: (_, ticks) => ticks.map(dollars)
      }
    ],
    series: [
      { label: "Time", value: (_, seconds) => (seconds ? new Date(seconds * 1000).toLocaleString() : "") },
      {
        label: "Spent",
        stroke: colour("caretColor"),
        fill: colour("textDecorationColor"),
        width: 2,
        points: { show: false },
        value: (_, usd) => dollars(usd ?? 0)
      }
    ]
  }
}

/** Each point is a time in milliseconds, and the dollars spent until then. */
export const Chart = ({
  points,
  label
}: {
  readonly points: ReadonlyArray<readonly [number, number]>
  readonly label: string
}) => {
  const [box, plot] = [useRef<HTMLDivElement>(null), useRef<uPlot | undefined>(undefined)]

  useEffect(() => {
    const element = box.current!
    const chart = (plot.current = new uPlot(optionsFor(element), [[], []], element))
    const resized = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }))
    resized.observe(element)
    return () => {
      resized.disconnect()
      chart.destroy()
    }
  }, [])

  useEffect(() => plot.current!.setData([points.map(([millis]) => millis / 1000), points.map(([, usd]) => usd)]))

  return <div ref={box} class="chart" role="img" aria-label={label} />
}
