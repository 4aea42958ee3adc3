import { execFile } from "node:child_process"
import { describe, expect, it } from "vitest"
import { mutations } from "./simulator/mutations.ts"
import { serverFolder } from "./support/postgres.ts"

/** Gives the report, which a run that finds a fault prints too. */
const run = (script, ...args) =>
  new Promise((resolve, reject) =>
    execFile(process.execPath, [`test/simulator/${script}`, ...args.map(String)], (error, report) =>
      report ? resolve(JSON.parse(report)) : reject(error)
    )
  )

const simulate = (...args) => run("main.ts", ...args)

const mutated = (name) => simulate("--seed", 1, "--steps", 50_000, "--small", "--mutation", name, "--steer")

it(
  "finds every promise kept, on every kind of store and through every way of ending",
  { tags: ["process", "smoke"], timeout: 180_000 },
  async () => {
    const { faults, replay, stores, formats, providerFates, endings, events } = await simulate(
      "--seed=1",
      "--steps=5000",
      "--small"
    )
    expect(faults, replay).toEqual([])
    expect(Object.keys(stores).toSorted().join()).toBe(
      "crashing-gateway,gateway,memory,no account,postgres-model,sqlite"
    )
    expect(Object.keys(stores["crashing-gateway"])).toEqual(expect.arrayContaining(["fetch", "HttpClient", "proxy"]))
    expect(Object.keys(events)).toEqual(
      expect.arrayContaining(["clients' holds open at those crashes", "proxied holds open at those crashes"])
    )
    expect([Object.keys(formats).length, Object.keys(providerFates).length]).toEqual([8, 7])
    expect(Object.keys(endings)).toEqual(
      expect.arrayContaining([
        "completed",
        "failed",
        "cancelled",
        "aborted",
        "unread",
        "broken",
        "error status",
        "StepBlocked BudgetExceeded",
        "StepBlocked GuardUnavailable",
        "StepBlocked ApprovalRejected",
        "StepInterrupted Killed",
        "StepInterrupted DurationLimitExceeded"
      ])
    )
  }
)

describe("the simulator's checks", { tags: ["process"] }, () => {
  it.each(Object.entries(mutations))("catch a kernel that is made to %s", async (name, { promise }) => {
    const { faults } = await mutated(name)
    expect(faults.map((fault) => fault.promise)).toContainEqual(expect.stringMatching(promise))
  })

  it.each(["guess-at-a-lost-reply", "forget-holds-at-a-restart"])("replay a failure of %s exactly", async (name) => {
    const first = await mutated(name)
    const again = await simulate(...first.replay.split(" -- ")[1].split(" "))
    expect([again.seeds, again.lastDigest, again.faults]).toEqual([1, first.lastDigest, first.faults])
  })
})

it.skipIf(!serverFolder)(
  "finds every promise kept on real processes that are killed, while PostgreSQL restarts",
  { tags: ["postgres"], timeout: 300_000 },
  async () => {
    const { faults, stores, events } = await run("real/main.ts", "--seed=1", "--seconds=6")
    expect(faults).toEqual([])
    expect(stores.postgres.started).toBeGreaterThan(0)
    expect(Object.keys(events).toSorted()).toEqual(["fast restarts", "immediate restarts", "workers killed"])
  }
)
