/** The stretches of time that a budget is counted over. */
import * as DateTime from "effect/DateTime"
import { BoundedMap } from "../util/boundedMap.ts"

export const periods = ["life", "hour", "day", "week", "month"] as const

export type Period = (typeof periods)[number]

export interface Window {
  readonly startMillis: number
  /** The start of the next one. A budget for life has none. */
  readonly endMillis: number | null
}

/** Whose days they are, and the day on which a month starts. */
export interface Calendar {
  readonly timeZone: string
  readonly billingDay?: number
}

const HOUR_MILLIS = 3_600_000
export const DAY_MILLIS = 24 * HOUR_MILLIS

/** Spend is kept by the quarter hour. Every zone's offset is a multiple of that, so any window is made of whole buckets. */
export const BUCKET_MILLIS = HOUR_MILLIS / 4

/** Longer than any window that ends. */
export const LONGEST_WINDOW_MILLIS = 32 * DAY_MILLIS

export const bucketOf = (millis: number): number => Math.floor(millis / BUCKET_MILLIS) * BUCKET_MILLIS

const offsetAt = (millis: number, timeZone: string): number =>
  DateTime.zonedOffset(DateTime.makeZonedUnsafe(millis, { timeZone }))

/** The date on a calendar in that zone, as `2027-01-31`. */
export const dateAt = (millis: number, timeZone: string): string =>
  new Date(millis + offsetAt(millis, timeZone)).toISOString().slice(0, 10)

/** 1 January 1970 was a Thursday. */
const DAYS_SINCE_MONDAY = 3

/** A month that is too short to have the billing day starts on its last day. */
const monthOf = (date: Date, billingDay: number): number => {
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()]
  const lastDay = new Date(Date.UTC(year, month + 1, 0)).getUTCDate()
  return year * 12 + month - Number(date.getUTCDate() < Math.min(billingDay, lastDay))
}

/** For each period, maps a local time to a number that is the same throughout one window. */
const labels: Record<
  Exclude<Period, "life">,
  (localMillis: number, offsetMillis: number, billingDay: number) => number
> = {
  // The offset is included, so that the hour which comes twice in autumn is two windows.
  hour: (local, offset) => Math.floor(local / HOUR_MILLIS) * HOUR_MILLIS - offset,
  day: (local) => Math.floor(local / DAY_MILLIS),
  week: (local) => Math.floor((local / DAY_MILLIS + DAYS_SINCE_MONDAY) / 7),
  month: (local, _offset, billingDay) => monthOf(new Date(local), billingDay)
}

/** Searches for where the label changes, since in some zones a midnight is skipped or comes twice. */
const findWindow = (from: number, per: keyof typeof labels, timeZone: string, billingDay: number): Window => {
  const labelAt = (bucket: number) => {
    const offset = offsetAt(bucket, timeZone)
    return labels[per](bucket + offset, offset, billingDay)
  }
  const label = labelAt(from)
  const lastBucket = (direction: 1 | -1) => {
    let inside = from
    for (let stride = 2 ** 11 * BUCKET_MILLIS * direction; Math.abs(stride) >= BUCKET_MILLIS; stride /= 2) {
      if (labelAt(inside + stride) === label) inside += stride
    }
    return inside
  }
  return { startMillis: lastBucket(-1), endMillis: lastBucket(1) + BUCKET_MILLIS }
}

/** A search is slow, and every account with the same calendar needs the same one when its window ends. */
const found = new BoundedMap<string, Window>(2000)

export const windowAt = (millis: number, per: Period, { timeZone, billingDay = 1 }: Calendar): Window => {
  if (per === "life") return { startMillis: 0, endMillis: null }
  const key = `${bucketOf(millis)} ${per} ${timeZone} ${billingDay}`
  if (!found.has(key)) found.set(key, findWindow(bucketOf(millis), per, timeZone, billingDay))
  return found.get(key)!
}
