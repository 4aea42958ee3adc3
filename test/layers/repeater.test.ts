import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { Effect } from "effect"
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest"
import { makeRepeater } from "../../src/layers/repeater.ts"

describe("a repeater", () => {
  beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] }))
  afterEach(() => void vi.useRealTimers())

  it("outlasts failures, stops when it is not needed, and can start again until it is closed", async () => {
    let [runs, isNeeded] = [0, true]
    const task = Effect.suspend(() => (++runs % 2 ? Effect.fail("failure") : Effect.die("defect")))
    const repeater = makeRepeater(task, { everyMillis: 100, isNeeded: () => isNeeded })
    const runsAfter = (millis) => vi.advanceTimersByTimeAsync(millis).then(() => runs)

    expect([repeater.start(), repeater.start(), runs, await runsAfter(300)]).toEqual([true, false, 0, 3])
    isNeeded = false
    expect([await runsAfter(300), vi.getTimerCount(), repeater.start()]).toEqual([3, 0, false])
    isNeeded = true
    expect([repeater.start(), await runsAfter(100)]).toEqual([true, 4])
    repeater.close()
    expect([repeater.start(), vi.getTimerCount()]).toEqual([false, 0])
  })
})

it.each([
  [false, "0"],
  [true, "3"]
])(
  "with keepsProcessAlive %s, an idle process exits after %s runs",
  { tags: "process" },
  async (keepsProcessAlive, expected) => {
    const program = `
    import { Effect } from "effect"
    import { makeRepeater } from "./src/layers/repeater.ts"
    let runs = 0
    const options = { everyMillis: ${keepsProcessAlive ? 1 : 60_000}, isNeeded: () => runs < 3, keepsProcessAlive: () => ${keepsProcessAlive} }
    makeRepeater(Effect.sync(() => runs++), options).start()
    process.on("exit", () => process.stdout.write(String(runs)))`
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", program])
    expect(stdout).toBe(expected)
  }
)
