import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeEach, expect, it, vi } from "vitest"
import { watchForLoops } from "../../src/cli/hook/loops.ts"
import { eventIn } from "../../src/cli/hook/messages.ts"
import { run } from "../support/command.ts"

beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"] }))
afterEach(() => void vi.useRealTimers())

const inputOf = (hook_event_name, fields) =>
  JSON.stringify({ hook_event_name, tool_name: "Bash", tool_input: { command: "cat secret.txt" }, ...fields })
const send = (name, fields) => watchForLoops(eventIn(inputOf(name, fields), "claude-code"))
const pass = (millis) => vi.setSystemTime(Date.now() + millis)
const files = () => {
  const folder = join(process.env.XDG_STATE_HOME, "breakwater", "hooks")
  return readdirSync(folder).map((name) => join(folder, name))
}

/** A model that thinks for three seconds before each call. Gives the calls at which it was nudged and stopped. */
const work = (turn, calls = 100) => {
  const [session_id, seen] = [crypto.randomUUID(), {}]
  for (let n = 1; n <= calls && !seen.stop; n++) {
    const { takes = 50, prompted, ...own } = turn(n)
    const fields = { session_id, tool_use_id: `call_${n}`, ...own }
    if (prompted) send("UserPromptSubmit", { session_id })
    pass(3000)
    for (const said of Object.keys(send("PreToolUse", fields))) seen[said] ??= n
    pass(takes)
    if (own.error ?? own.tool_response) send(own.error ? "PostToolUseFailure" : "PostToolUse", fields)
  }
  return seen
}

it.each([
  ["one error", () => ({ error: "No such file" }), { nudge: 4, stop: 5 }],
  ["one result", () => ({ tool_response: { stdout: "secret" } }), { nudge: 15, stop: 16 }],
  ["one call, whose results are not reported", () => ({}), { nudge: 27, stop: 28 }],
  [
    "a reworded description",
    (n) => ({ tool_input: { command: "make", description: `Go ${n}` }, error: "No rule" }),
    { nudge: 4, stop: 5 }
  ]
])("a hook warns of a loop of %s, and then stops it", (_what, turn, seen) => {
  expect(work(turn)).toEqual(seen)
})

it.each([
  ["results that change", (n) => ({ tool_response: { stdout: `${n}%` } }), 700],
  ["new calls", (n) => ({ tool_input: { command: `echo ${n}` } }), 100],
  ["a tool that waits", () => ({ tool_response: { stdout: "building" }, takes: 60_000 }), 25],
  ["a person who asks again", (n) => ({ error: "No such file", prompted: n % 2 }), 30],
  ["sub-agents that make the same call", (n) => ({ error: "No such file", agent_id: `agent_${n}` }), 30]
])("a hook lets %s run on", (_what, turn, calls) => expect(work(turn, calls)).toEqual({}))

it("keeps no content, and starts afresh from a damaged file", () => {
  const fields = { session_id: "damaged", error: "secret" }
  for (const name of ["PreToolUse", "PostToolUseFailure"]) send(name, fields)
  for (const file of files()) {
    expect(readFileSync(file, "utf8")).not.toContain("secret")
    writeFileSync(file, "{\n")
  }
  const count = files().length
  expect([send("PreToolUse", fields), files().length]).toEqual([{}, count - 1])
})

it("gives Claude Code the nudge as context, and ends its run at the stop", async () => {
  const fields = (n) => ({ session_id: "real", tool_use_id: `call_${n}`, error: "No such file" })
  const hook = async (name, n) => (await run(["hook", "claude-code"], {}, { input: inputOf(name, fields(n)) })).stdout
  vi.setSystemTime(Date.now() - 1000)
  for (const n of [1, 2, 3]) for (const name of ["PreToolUse", "PostToolUseFailure"]) send(name, fields(n))
  expect(JSON.parse(await hook("PreToolUse", 4))).toEqual({
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      additionalContext: expect.stringContaining("repeating yourself")
    }
  })
  expect(await hook("PostToolUseFailure", 4)).toBe("")
  // The time between two processes must not pass for the tool's own.
  for (const file of files())
    writeFileSync(
      file,
      readFileSync(file, "utf8").replaceAll(/"atMillis":\d+/g, `"atMillis":${vi.getRealSystemTime()}`)
    )
  expect(JSON.parse(await hook("PreToolUse", 5))).toMatchObject({
    continue: false,
    hookSpecificOutput: { permissionDecision: "deny" }
  })
})
