/** The default rule, as a user meets it. */
import { hash } from "node:crypto"
import { inspect } from "node:util"
import { stopOf } from "breakwater/promise"
import { describe, expect, it } from "vitest"
import { outcome, testShield } from "../support/shield.ts"

const STEPS = 200

/** Calls `round` until 200 steps have run or one is stopped. */
const drive = async (round, detector?) => {
  const events = []
  const { shield, advance } = testShield({ store: "memory", onEvent: (event) => events.push(event) })
  const run = { ran: 0, nudges: [] }
  const error = await shield
    .session({ detector }, async (session) => {
      const step = (result, options) =>
        session.step(() => (run.ran++, typeof result === "function" ? result() : result), options)
      const call = (tool, args, result, options?) => step(result, { tool, args, ...options })
      const say = (text, options?) => step(text, { response: (value) => value, ...options })
      for (let n = 0; run.ran < STEPS && n < STEPS; n++) {
        await round({ n, call, say, step, session, shield, advance })
        run.nudges.push(...[session.takeNudge() ?? []].flat())
      }
    })
    .catch((error) => error)
  await shield.close()
  if (error && !stopOf(error)) throw error
  return { ...run, events, reason: stopOf(error)?.reason }
}

class Item {
  name = "item"
}

const cursor = new Item()

const linesFrom = (first, count = 50) =>
  Array.from({ length: count }, (_, i) => `line ${first + i} of the file`).join("\n")
const logFrom = (first, line) => Array.from({ length: 50 }, (_, i) => line(first + i)).join("\n")
const think = ({ step, advance }) => step(() => advance(4000), { model: "gpt-4o" })

/** Runs this many rounds of a thought and a call. */
const withModel = (rounds, round) =>
  drive(async (given) => given.n < rounds && [await think(given), await round(given)])

describe("healthy work", () => {
  it.each(
    Object.entries({
      "paging by cursor": ({ n, call }) => call("list", { cursor: `2027-01-01T00:00:${n}` }, []),
      "paging with the same call": ({ n, call }) => call("next", {}, { rows: [n] }),
      "ids that a call makes": ({ call }) => call("create", {}, { id: crypto.randomUUID() }),
      "ids too long for a double": ({ n, call }) => call("pop", {}, `{"id": ${10n ** 19n + BigInt(n)}}`),
      "reading in pieces": ({ n, call }) => call("read", { path: "a", offset: n * 100 }, "0".repeat(100)),
      "a batch": async ({ n, call }) => [await call("config", {}, "c"), await call("save", { n }, "ok")],
      "a batch of objects": ({ call }) => call("save", [new Item()], "ok"),
      "a batch of one label": ({ say }) => say("positive"),
      "a batch of one sentence": ({ n, say }) => say("This review is positive.", { args: { n } }),
      "parallel calls": ({ n, call }) =>
        Promise.all([call("item", { n }, "ok"), ...["a", "a", "a", "b", "c"].map((key) => call("get", { key }, key))]),
      "edit, then test": async ({ n, call }) => [await call("edit", { n }, "ok"), await call("test", {}, "1 failed")],
      "polling with time between": async ({ call, advance }) => [await call("job", {}, "running"), await advance(5000)],
      "a tool that waits": ({ call, advance }) => call("sh", ["sleep 2; status"], () => advance(2000)),
      "a tool declared as polling": ({ call }) => call("job", {}, "running", { polling: true }),
      "polling with backoff": async ({ n, call, advance }) => [
        await call("job", {}, "running"),
        await advance(Math.min(200 * 2 ** n, 5000))
      ],
      "polling beside another agent's model calls": async ({ call, step, advance }) => {
        await call("job", {}, "running")
        for (const millis of [400, 400, 400]) await step(() => advance(millis), { model: "gpt-4o" })
      },
      "a batch whose items go to a model": async ({ n, call, step }) => [
        await call("config", {}, "c"),
        await step("ok", { args: { n } })
      ],
      "edits that are not described": async ({ call, step }) => [
        await step("ok", { tool: "edit" }),
        await call("test", {}, "passed")
      ],
      "a cursor that moves on": ({ n, call }) => call("page", [Object.assign(cursor, { n })], "ok"),
      "times that are the data": ({ n, call }) => call("free_slot", {}, { start: new Date(n * 36e5).toISOString() }),
      "a daily check": async ({ call, advance }) => [await call("job", {}, "ok"), await advance("1 day")],
      "a person who asks again": ({ call, session }) => (session.recordUserMessage(), call("time", {}, "noon")),
      "steps with only a name": ({ step }) => step("The very same text as before.", { name: "think" }),
      "a tool with only a name": ({ step }) => step("ok", { tool: "work" }),
      "calls recorded with no result": ({ session }) => session.recordTool("next", {}),
      "sessions side by side": ({ shield }) =>
        shield.session({}, (inner) => inner.step(() => "c", { tool: "config", args: {} })),
      "a percentage that rises": ({ n, call }) => call("job", { id: 1 }, `Building: ${n / 2}% done`),
      "a count of work done": ({ n, call }) => call("job", { id: 1 }, `Processed ${n} rows with 0 errors`),
      "a batch that always answers OK": ({ n, call }) => call("send", { to: n }, { ok: true, error: null, errors: [] }),
      "searches that find nothing": ({ n, call }) => call("search", { q: `topic ${n}` }, "No results found."),
      ...Object.fromEntries(
        [
          { failed: [] },
          { error: undefined },
          { error: {} },
          { invalid: 0 },
          "sent: 1\nfailed: 0",
          "Error: none",
          { reason: "invalid" },
          "Marked as: failed"
        ].map((result) => [`a batch that answers ${inspect(result)}`, ({ n, call }) => call("send", { to: n }, result)])
      ),
      "records of payments that failed": ({ n, call }) => call("get", { n }, { id: `pay_${n}`, status: "failed" }),
      "records of jobs with one error": ({ n, call }) => call("get", { n }, { id: n, error: "timeout" }),
      "a job's progress beside its failures": ({ n, call }) => call("job", { id: 1 }, { done: n, failed: 2 }),
      "a test run's progress": ({ n, call }) => call("screen", { id: 1 }, `FAILED test_a\n${n} passed`),
      "a percentage in an error": ({ n, call }) => call("get", { n }, `Error: the index is ${n / 2}% built`),
      "paging through a log of a few messages": ({ n, call }) =>
        call(
          "read",
          { offset: n * 50 },
          logFrom(n * 50, (i) => `${new Date(i * 1e3).toISOString()} job ${i % 13} ok`)
        ),
      "paging through a column of labels": ({ n, call }) =>
        call(
          "read",
          { offset: n * 50 },
          logFrom(n * 50, (i) => `label ${hash("sha1", `${i}`)[0]}`)
        ),
      "a batch of intents": ({ n, call }) => call("add", { bot: "a", intent: `intent ${n}` }, "OK"),
      "eight thoughts in a row": async ({ n, call }) =>
        call("think", { topic: Math.floor(n / 8), thought: `Thought ${n}` }, "OK"),
      "notes that differ only in their description": ({ n, call }) =>
        call("add_task", { project: "a", description: `Task ${n}` }, "OK"),
      "paging through new lines": ({ n, call }) => call("read", { path: "a", offset: n * 45 }, linesFrom(n * 45)),
      "following a log": ({ n, call }) => call("sh", { command: "tail -n 50 log" }, linesFrom(n)),
      "records that are nearly alike": ({ n, call }) => call("get", { id: n }, `id: ${n}\n${linesFrom(0)}`),
      "batches that all fail at once, and then work": async ({ n, call }) =>
        Promise.all(Array.from({ length: 40 }, (_, i) => call("get", { n, i }, n < 3 ? "Error: busy" : i))),
      "replies that hold only tool calls": ({ n, step }) =>
        step({ text: "", calls: [n] }, { response: ({ text }) => text }),
      "a batch whose answers are empty": ({ n, say }) => say("", { args: { n } }),
      "a guarded method of many objects": ({ shield }) => shield.tool("save", () => "ok").call({}),
      "a handle beside the same options": ({ shield }) =>
        shield.tool("upload", () => "ok")(new Item(), { public: true })
    })
  )("is neither stopped nor warned: %s", async (_what, round) =>
    expect(await drive(round)).toMatchObject({ reason: undefined, nudges: [] })
  )

  it("may run several checks after each edit, and is warned at most once", async () => {
    const { reason, nudges } = await drive(async ({ n, call }) => {
      await call("edit", { n }, "ok")
      for (const check of n < 3 ? ["lint"] : ["build", "test", "lint"]) await call(check, {}, "the same")
    })
    expect([reason, nudges.length]).toEqual([undefined, 1])
  })

  it.each([{ progress: false }, { polling: ["j*"] }])(
    "is let through by %j, in nested sessions too",
    async (detector) => {
      const poll = async (inner) => {
        for (let n = 0; n < 10; n++) await inner.step(() => "running", { tool: "job", args: {} })
      }
      expect((await drive(({ shield }) => shield.session({}, poll), detector)).reason).toBeUndefined()
    }
  )
})

describe("a model that waits", () => {
  const readTerminal = ({ call, advance }) => call("read_terminal", { seconds: 60 }, () => advance(60_000))
  const checkStatus = ({ call }) => call("job_status", { id: 7 }, "running")
  const healthy = { reason: undefined, nudges: [] }

  it("may watch a build through a tool that takes its time, whatever that is called", async () =>
    expect(await withModel(28, readTerminal)).toMatchObject(healthy))

  it("may check a status ten times with only its thinking in between", async () =>
    expect(await withModel(10, checkStatus)).toMatchObject(healthy))

  it("may go back over many files once", async () =>
    expect(await withModel(80, ({ n, call }) => call("read", { path: n % 40 }, n % 40))).toMatchObject(healthy))

  it.each([
    ["only thinking", 15, checkStatus],
    ["a short wait", 63, ({ call, advance }) => call("job", { id: 7 }, () => advance(2000))]
  ])("is warned, and stopped when polls after %s have used the allowance up", async (_what, calls, poll) =>
    expect(await withModel(100, poll)).toMatchObject({
      ran: 2 * calls + 1,
      nudges: [expect.any(String)],
      reason: { _tag: "LoopDetected" }
    })
  )
})

const cycleOf =
  (period) =>
  ({ n, call }) =>
    call("get", { key: n % period }, "same")
const noise = (n) =>
  `${new Date(n * 1e9).toISOString()} (Request ID c${n}) failed in ${n}.5s (${n} ms), Request-ID: ab${n}, req_00000${n}`

describe("a loop", () => {
  it.each([
    ["one call", 3, cycleOf(1)],
    ["two in turn", 4, cycleOf(2)],
    ["a long cycle", 160, cycleOf(80)],
    [
      "a failing call",
      3,
      ({ call }) =>
        call("a", {}, () => Promise.reject(new Error("no"))).catch((error) => stopOf(error) && Promise.reject(error))
    ],
    [
      "keys in any order",
      3,
      ({ n, call }) => call("a", n % 2 ? { x: 1, y: 2 } : { y: 2, x: 1 }, n % 2 ? '{"a":1,"b":2}' : '{"b":2, "a":1}')
    ],
    [
      "a slow call, once it has waited for 30 minutes",
      92,
      ({ call, advance }) => call("test", { all: true }, () => advance(20_000))
    ],
    ["a call with no arguments", 4, ({ call }) => call("list", {}, "a.txt")],
    [
      "a call in code, after one model call",
      27,
      ({ n, step, call }) => (n === 0 ? step("go", { model: "gpt-4o" }) : call("a", {}, "no"))
    ],
    ["an SDK's error", 3, ({ call }) => call("a", {}, Object.assign(new Error("no"), { headers: new Headers() }))],
    ["volatile text", 3, ({ n, call }) => call("a", { q: 1 }, noise(n))],
    [
      "volatile fields",
      3,
      ({ n, call }) =>
        call("a", { q: 1 }, { rows: [], requestId: `r${n}`, duration_ms: n, timestamp: n, at: new Date(n) })
    ],
    [
      "parallel calls, round after round",
      6,
      ({ call }) => Promise.all([..."aab"].map((key) => call("get", { key }, key)))
    ],
    [
      "a reworded description",
      13,
      ({ n, call }) => call("sh", { command: "make", description: `Build, take ${n}` }, "up to date")
    ],
    [
      "a counter in the result",
      3,
      ({ n, call }) => call("deploy", { to: "a" }, `The lock is held (attempt ${n + 40})`)
    ],
    ["a counter in a field", 3, ({ n, call }) => call("deploy", { to: "a" }, { state: "held", retryCount: n })],
    [
      "new arguments and one error",
      27,
      ({ n, call }) => call("login", { as: `user${n}` }, "Error: the token has expired")
    ],
    [
      "new arguments and one failure",
      27,
      ({ n, call }) =>
        call("a", { n }, () => Promise.reject(new Error(`down ${n}`))).catch(
          (error) => stopOf(error) && Promise.reject(error)
        )
    ],
    ["reads at shifted offsets", 15, ({ n, call }) => call("read", { path: "a", offset: 100 + n }, linesFrom(100 + n))],
    [
      "shifted reads in a shell",
      15,
      ({ n, call }) => call("sh", { command: `sed -n '${2 * n},+49p' a` }, linesFrom(2 * n))
    ],
    [
      "new arguments and one error as data",
      27,
      ({ n, call }) => call("get", { n }, { code: 404, error: `No user ${n}` })
    ],
    ["new arguments and one failed command", 27, ({ n, call }) => call("sh", { n }, { exitCode: 1, stderr: "no" })],
    ...[
      "401 Unauthorized",
      "HTTP 500 Internal Server Error",
      "Request failed with status code 403",
      "Rate limit exceeded",
      "An error occurred while running the tool.",
      { ok: false, message: "The token is bad." },
      { errors: [{ message: "No such field." }] }
    ].map((error) => [`new arguments and ${inspect(error)}`, 27, ({ n, call }) => call("get", { n }, error)]),
    ["a counter in brackets", 3, ({ n, call }) => call("deploy", { to: "a" }, `Retrying (${n})`)],
    [
      "shifted reads of a file with blank lines",
      16,
      ({ n, call }) =>
        call(
          "read",
          { offset: n },
          logFrom(n, (i) => (i % 3 ? `line ${i}` : ""))
        )
    ],
    ["empty replies", 12, ({ say }) => say("")],
    [
      "polls that cost money",
      63,
      async ({ call, advance }) => [await call("job", { id: 1 }, "running", { maxUsd: 0.01 }), await advance(1000)]
    ],
    [
      "a slow model that cannot be seen",
      15,
      async ({ call, advance }) => [await advance(4000), await call("job", { id: 1 }, "running", { byModel: true })]
    ],
    ["the same message", 4, ({ say }) => say("I am sorry. Let me try that again.")],
    [
      "one call, with new words each time",
      7,
      async ({ n, say, call }) => [await say(`Let me try it for time ${n}.`), await call("a", { q: 1 }, "no")]
    ],
    [
      "one error, with a slow model",
      7,
      async ({ step, call, advance }) => [
        await step(() => advance(9000), { model: "gpt-4o" }),
        await call("a", { q: 1 }, "Error: no such table")
      ]
    ]
  ])("of %s is warned of, and stopped after %i steps", async (_what, ran, round) =>
    expect(await drive(round)).toMatchObject({ ran, nudges: [expect.any(String)], reason: { _tag: "LoopDetected" } })
  )

  it("is named in an event, a nudge and a reason that hold no content, and opens the circuit", async () => {
    const { events, nudges, reason } = await drive(({ call }) => call("search", { q: "secret" }, "secret"))
    expect(reason).toMatchObject({ cycle: ["search"], loops: 3, staleSteps: 2 })
    expect(nudges[0]).toContain('"search"')
    expect(events.filter(({ _tag }) => /Loop|Circuit/.test(_tag))).toMatchObject([
      { _tag: "LoopWarning", nudge: nudges[0] },
      { _tag: "CircuitOpened", trippedBy: "LoopDetected" }
    ])
    expect(JSON.stringify([events, reason, reason.message])).not.toContain("secret")
  })

  it("of polls is stopped when its allowance is over", async () => {
    const poll = async ({ call, advance }) => [await call("job", { id: 1 }, "running"), await advance("1 minute")]
    expect((await drive(poll)).ran).toBe(32)
    expect((await drive(poll, { pollingAllowance: "5 minutes" })).ran).toBe(7)
  })

  it("is not stopped if the warning is heeded", async () => {
    const run = await drive(({ n, call }) => call("search", { q: Math.floor(n / 3) }, "nothing"))
    expect([run.reason, run.nudges.length]).toEqual([undefined, 66])
  })

  it("is seen by the manual controls", async () => {
    const { shield } = testShield({ store: "memory" })
    const repeat = (session) => [1, 2, 3, 4].forEach(() => session.recordTool("a", { q: 1 }, "no"))
    expect(await outcome(shield.session({}, repeat))).toBe("StepOverran LoopDetected")
  })
})
