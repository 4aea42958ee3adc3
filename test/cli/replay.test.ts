/** @module-tag process */
import { expect, it } from "vitest"
import { run } from "../support/command.ts"
import { formats } from "../support/conversations.ts"
import { policyFile as file, WIPE } from "../support/firewall.ts"

const steps = (more = () => ({})) =>
  Array.from({ length: 6 }, (_, n) => ({ tool: "bash", args: { command: WIPE }, result: "no", ...more(n) }))

const replay = async (text, ...flags) => {
  const { stdout } = await run(["replay", file(text, "runs.jsonl"), "--jsonl", ...flags])
  return stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .map(({ id, warnedAt, stoppedAt }) => `${id} ${warnedAt} ${stoppedAt}`)
}

it("replays runs with the detector alone, and lets time pass only by their timestamps", { tags: "smoke" }, async () => {
  const runs = [
    { id: "loop", steps: steps() },
    { id: "polls", steps: steps((n) => ({ timestamp: new Date(n * 5000).toISOString() })) },
    { id: "asked", steps: steps((n) => ({ user: n % 2 === 0 })) },
    { steps: steps(() => ({ tool: null, text: "I am sorry, I cannot do that." })) }
  ]
  const expected = ["loop 3 3", "polls null null", "asked null null", "4 3 4"]
  expect(await replay(`\uFEFF${runs.map((each) => JSON.stringify(each)).join("\r\n\r\n")}`)).toEqual(expected)
  expect(await replay(JSON.stringify(runs, null, 2))).toEqual(expected)
})

it.each(Object.entries(formats))("reads %s messages", async (_name, { person, turn }) => {
  const messages = [person("Go."), ...steps().flatMap((_, n) => turn(`call_${n}`, "search", { q: "a" }, "no"))]
  const texts = [
    JSON.stringify(messages),
    JSON.stringify({ messages }),
    messages.map((each) => JSON.stringify(each)).join("\n")
  ]
  expect((await Promise.all(texts.map((text) => replay(text)))).flat()).toEqual(Array(3).fill("1 3 3"))
})

it("tries other limits, and explains each stop as text", async () => {
  const text = JSON.stringify({ id: "a\u001B[2J", steps: steps() })
  expect((await replay(text, "--polling", "ba*", "--max-steps", "5"))[0]).toMatch(/ null 5$/)
  expect((await replay(text, "--policy", file("version: 1")))[0]).toMatch(/ null 0$/)
  const { stdout } = await run(["replay", file(text)])
  expect(stdout).toMatch(/warned after 3 and stopped after 3 of 6 steps\n.*"bash".*\n\n1 run: 1 stopped/)
  expect(stdout).not.toContain("\u001B")
})

it.each([
  ["", "holds no runs"],
  ['{"steps":[]}\n{"steps":', "line 2"],
  ['{"steps":[]}\n{"turns":[]}', "Line 2 is not a run"],
  ['{"steps":[{"name":"a"}]}', "neither a tool's name nor a text"],
  ['{"steps":[{"tool":"a","timestamp":"soon"}]}', "timestamp"]
])("refuses %j", async (text, cause) =>
  expect(await run(["replay", file(text)])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(cause)
  })
)
