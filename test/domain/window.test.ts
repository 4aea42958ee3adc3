import { expect, it } from "vitest"
import { windowAt } from "../../src/domain/fleet/window.ts"
import { seeded } from "../support/random.ts"

const HOUR = 3_600_000
const iso = (millis) => new Date(millis).toISOString().replace(":00.000", "")

it.each([
  ["a midnight that is skipped", "America/Santiago", "day", "2027-09-05T12:00Z", "2027-09-05T04:00Z", 23],
  ["a midnight that comes twice", "America/Havana", "day", "2027-11-07T05:30Z", "2027-11-07T04:00Z", 25],
  ["a change of half an hour", "Australia/Lord_Howe", "day", "2027-10-03T00:00Z", "2027-10-02T13:30Z", 23.5],
  ["the second of two hours", "Europe/Berlin", "hour", "2027-10-31T01:30Z", "2027-10-31T01:00Z", 1],
  ["hours that start at half past", "Asia/Kolkata", "hour", "2027-01-01T00:10Z", "2026-12-31T23:30Z", 1],
  ["a week over the new year", "UTC", "week", "2027-01-03T23:59Z", "2026-12-28T00:00Z", 7 * 24],
  ["the longest month", "Europe/London", "month", "2027-10-31T23:59Z", "2027-09-30T23:00Z", 31 * 24 + 1],
  ["a leap February", "Pacific/Kiritimati", "month", "2028-02-01T00:00Z", "2028-01-31T10:00Z", 29 * 24]
])("finds %s", (_what, zone, per, at, start, hours) => {
  const { startMillis, endMillis } = windowAt(Date.parse(at), per, { timeZone: zone })
  expect([iso(startMillis), (endMillis - startMillis) / HOUR]).toEqual([start, hours])
})

it("starts each day, week and month where the calendar does, in every zone, with no gap", () => {
  const random = seeded(1)
  for (const timeZone of Intl.supportedValuesOf("timeZone")) {
    const at = Date.parse("2027-01-01") + random.int(0, 730 * 24 * HOUR)
    const format = new Intl.DateTimeFormat("en-US", { timeZone, weekday: "short", day: "numeric" })
    for (const [per, firstDay] of [
      ["day", /./],
      ["week", /Mon/],
      ["month", /\b1\b/]
    ]) {
      const { startMillis, endMillis } = windowAt(at, per, { timeZone })
      expect(startMillis <= at && at < endMillis).toBe(true)
      expect(windowAt(endMillis, per, { timeZone }).startMillis).toBe(endMillis)
      expect(format.format(startMillis)).toMatch(firstDay)
      expect(format.format(startMillis - 1), `${timeZone} ${per}`).not.toBe(format.format(startMillis))
    }
  }
})
