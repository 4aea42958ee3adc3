/** @module-tag process */
import { spawnSync } from "node:child_process"
import { expect, it } from "vitest"
import { mutations } from "./simulator/mutations.ts"

const simulate = (...args) =>
  JSON.parse(spawnSync(process.execPath, ["test/simulator/main.ts", ...args.map(String)], { encoding: "utf8" }).stdout)

it("finds every promise kept, on every kind of store and through every way of ending", () => {
  const { faults, replay, places, endings } = simulate("--seed", 23, "--steps", 33_000)
  expect(faults, replay).toEqual([])
  expect(Object.keys(places).toSorted()).toEqual(["gateway", "memory", "no store", "postgres", "sqlite"])
  expect(Object.keys(endings)).toEqual(
    expect.arrayContaining([
      "completed",
      "failed",
      "cancelled",
      "StepBlocked BudgetExceeded",
      "StepBlocked GuardUnavailable",
      "StepBlocked ApprovalRejected",
      "StepInterrupted Killed",
      "StepInterrupted DurationLimitExceeded"
    ])
  )
})

it("tries a nested step again when the holds in its way ended while the store was answering", () =>
  expect(simulate("--seed", 30_064).faults).toEqual([]))

it.each(Object.entries(mutations))("catches a kernel that is made to %s", (name, { promise }) => {
  const { faults } = simulate("--seed", 1, "--steps", 100_000, "--mutation", name, "--steer")
  expect(faults.map((fault) => fault.promise)).toContainEqual(expect.stringMatching(promise))
})

it("prints a command that replays a failure exactly", () => {
  const first = simulate("--seed", 1, "--steps", 100_000, "--mutation", "guess-at-a-lost-reply", "--steer")
  const again = simulate(...first.replay.split(" -- ")[1].split(" "))
  expect([again.seeds, again.lastDigest, again.faults]).toEqual([1, first.lastDigest, first.faults])
})
