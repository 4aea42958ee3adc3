import { createShield } from "breakwater/promise"
import { expect, it } from "vitest"
import { count, newCounter, renewed, totalOf } from "../../src/domain/fleet/counter.ts"
import { windowAt } from "../../src/domain/fleet/window.ts"
import { seeded } from "../support/random.ts"

const calendar = { timeZone: "UTC" }

it.each([
  ["1 minute", 60_000],
  ["97 seconds", 97_000],
  ["31 days", 31 * 86_400_000]
])("counts all of the last %s and at most a twentieth more, in a bounded record", (rolling, millis) => {
  const [limit, random, charges] = [{ per: null, rolling }, seeded(millis), []]
  let counter = newCounter(limit, calendar, 0)
  for (
    let now = 1.8e12, step = 0;
    step < 1000;
    step++, now += random.int(0, random.chance(0.02) ? millis : millis / 50)
  ) {
    const charge = { nanoUsd: random.int(1, 1000), tokens: 0, modelCalls: 0, bucket: now }
    charges.push(charge)
    counter = count(limit, renewed(limit, counter, calendar, now), charge, now)
    const within = (length) =>
      charges.reduce((sum, { bucket, nanoUsd }) => sum + (bucket >= now - length ? nanoUsd : 0), 0)
    expect(totalOf(counter).nanoUsd).toBeGreaterThanOrEqual(within(millis))
    expect(totalOf(counter).nanoUsd).toBeLessThanOrEqual(within(millis * 1.05))
    expect(counter.slices.length).toBeLessThanOrEqual(21)
  }
})

it("lets no refund hide later spend", () => {
  const limit = { per: null, rolling: "1 minute" }
  const add = (counter, [nanoUsd, at]) => count(limit, counter, { nanoUsd, tokens: 0, modelCalls: 0, bucket: 0 }, at)
  const counter = [
    [5, 0],
    [-8, 30_000],
    [4, 31_000],
    [-4, 0]
  ].reduce(add, newCounter(limit, calendar, 0))
  expect(totalOf(counter).nanoUsd).toBe(4)
})

it.each([
  ["2027-02-27T12:00Z", 31, "UTC", "2027-01-31T00:00", "2027-02-28T00:00"],
  ["2027-02-28T00:00Z", 31, "UTC", "2027-02-28T00:00", "2027-03-31T00:00"],
  ["2028-02-29T00:00Z", 30, "UTC", "2028-02-29T00:00", "2028-03-30T00:00"],
  ["2027-01-05T00:00Z", 15, "UTC", "2026-12-15T00:00", "2027-01-15T00:00"],
  ["2027-03-20T00:00Z", 15, "Europe/Paris", "2027-03-14T23:00", "2027-04-14T22:00"]
])("has a month at %s that starts on day %i in %s", (at, billingDay, timeZone, start, end) =>
  expect(windowAt(Date.parse(at), "month", { timeZone, billingDay })).toEqual({
    startMillis: Date.parse(`${start}Z`),
    endMillis: Date.parse(`${end}Z`)
  })
)

it.each([
  [{ also: [{ usd: 1 }] }, "also.0 needs either per or rolling"],
  [{ also: [{ per: "day" }] }, "also.0 needs usd, tokens or modelCalls"],
  [{ also: [{ usd: 1, rolling: "5 seconds" }] }, 'also.0.rolling must be a time from "1 minute"'],
  [{ also: [{ usd: 1, per: "day", mode: "shadow" }] }, "also.0.mode is not an option"],
  [{ also: { usd: 1, per: "day" } }, "also must be a list"],
  [{ billingDay: 32 }, "billingDay must be a whole number from 1 to 31"]
])("refuses the budget %j", (budget, message) =>
  expect(createShield({ store: "memory" }).register("a", budget)).rejects.toThrow(message)
)

it.each(["customer", "*:eu", "a*b*", ""])("refuses the pattern %j", (pattern) =>
  expect(createShield({ store: "memory" }).setDefaultBudget(pattern, { usd: 1 })).rejects.toThrow("Invalid pattern")
)
