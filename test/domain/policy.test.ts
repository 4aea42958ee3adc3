import { renameSync, rmSync, writeFileSync } from "node:fs"
import Ajv from "ajv"
import { createShield } from "breakwater/promise"
import { describe, expect, it, vi } from "vitest"
import { parse } from "yaml"
import { policySchema } from "../../src/domain/firewall/policy/format.ts"
import { logging, policyFile, recorder, RESET, shieldWith, verdict, WIPE } from "../support/firewall.ts"
import { outcome } from "../support/shield.ts"

const sample = `\
version: 1
default: deny
rules:
  - id: reads
    outcome: allow
    tool: [get_*, refund, bash]
  - id: large-refund
    outcome: ask
    tool: refund
    when: args.amount > 100
    reason: It is large
    challenge: Split it, or hand over
    safePath: escalate(ORDER)
    examples:
      - { args: { amount: 250 }, matches: true }
      - { args: { amount: 20 }, matches: false }
  - id: interns
    outcome: deny
    agent: intern-*
    tool: refund
exceptions:
  - rule: git.*
    agent: ci
    when: args.command.startsWith("git reset")
`

const verdictsOn = (shield) =>
  Promise.all([
    verdict(shield, "get_order", {}),
    verdict(shield, "send_email", {}),
    verdict(shield, "Refund", { amount: 100 }),
    verdict(shield, "refund", { amount: 100.5 }),
    verdict(shield, "refund", { amount: 500 }, { agent: "intern-7" }),
    verdict(shield, "bash", { command: RESET }, { agent: "ci" })
  ])
const expected = ["allow reads", "deny default", "allow reads", "ask large-refund", "deny interns", "allow reads"]

it.each([
  ["YAML", sample, "policy.yaml"],
  ["YAML with a BOM, CRLF and blank lines", `\uFEFF\r\n${sample.replaceAll("\n", " \r\n\r\n")}`, "policy.yml"],
  [
    "YAML in other letter case",
    sample.replaceAll("outcome: deny", "Outcome: DENY").replace("safePath", "safe_path"),
    "policy.YAML"
  ],
  ["YAML with carriage returns alone", sample.replaceAll("\n", "\r"), "policy.yaml"],
  ["JSON with tabs", JSON.stringify(parse(sample), null, "\t"), "policy.json"],
  ["JSON on one line", JSON.stringify(parse(sample)), "policy.json"]
])("lets the strictest match win, in %s", async (_kind, text, name) =>
  expect(await verdictsOn(shieldWith(policyFile(text, name)))).toEqual(expected)
)

it("takes the same in code and from the environment, and its JSON Schema agrees", async () => {
  expect(await verdictsOn(shieldWith(parse(sample)))).toEqual(expected)
  vi.stubEnv("BREAKWATER_POLICY", policyFile(sample))
  const shield = shieldWith()
  vi.unstubAllEnvs()
  expect(await verdictsOn(shield)).toEqual(expected)
  const validate = new Ajv({ allowUnionTypes: true }).compile(policySchema)
  expect([validate(parse(sample)), validate({ rules: [{ id: "a", outcome: "block" }] })]).toEqual([true, false])
})

it("writes a challenge from the rule's own words", async () => {
  expect(await shieldWith(parse(sample)).check("refund", { amount: 500 })).toMatchObject({
    reason: "It is large.",
    safePath: "escalate(ORDER)",
    challenge: expect.stringMatching(
      /needs a person's approval\. It is large\. Split it, or hand over\. A safer way: `escalate\(ORDER\)`/
    ),
    receiptId: expect.stringMatching(/^[\da-f-]{36}$/)
  })
})

it("lifts a built-in rule only by an exception, and only that rule", async () => {
  const shield = shieldWith(parse(sample))
  expect((await shield.check("bash", { command: RESET })).outcome).toBe("ask")
  expect((await shield.check("bash", { command: `${RESET} && ${WIPE}` }, { agent: "ci" })).outcome).toBe("deny")
  expect((await shield.check("bash", { command: `true; ${RESET}` }, { agent: "ci" })).outcome).toBe("ask")
})

it("denies when a condition fails, and does not say what the arguments held", async () => {
  const shield = shieldWith(policyFile(sample))
  for (const args of [{}, { amount: "secret" }, { amount: null }]) {
    const decision = await shield.check("refund", args)
    expect(decision).toMatchObject({
      outcome: "deny",
      rule: "large-refund",
      reason: expect.stringContaining("the condition on line 10 failed")
    })
    expect(JSON.stringify(decision)).not.toContain("secret")
  }
  expect((await shield.check("bash", { cmd: RESET }, { agent: "ci" })).outcome).toBe("deny")
  const odd = shieldWith({ rules: [{ id: "odd", outcome: "allow", when: "args[args.key]" }] })
  expect(JSON.stringify(await odd.check("a", { key: "secret" }))).toMatch(/^(?!.*secret).*"deny"/)
  expect(await verdict(odd, "a", { key: "key" })).toBe("deny odd")
})

it("finds a named argument in a call's one object, and denies where arguments have no names", async () => {
  const shield = shieldWith({ rules: [{ id: "forced", outcome: "ask", when: "has(args.force) && args.force" }] })
  const [deploy, forced] = [shield.tool("deploy", recorder(), { onBlock: "return" }), { force: true }]
  for (const parameters of [
    [forced, {}],
    [forced, { signal: AbortSignal.abort() }],
    [JSON.stringify(forced)],
    [{ ...forced, constructor: "a" }]
  ])
    expect(await deploy(...parameters)).toMatchObject({ outcome: "ask", rule: "forced" })
  expect(await deploy("shop", forced)).toMatchObject({
    outcome: "deny",
    reason: expect.stringContaining("`parameters`")
  })
  expect(await deploy()).toBe("done")
})

it("reads a duration, and refuses a text too long to be one", async () => {
  const shield = shieldWith({ rules: [{ id: "long", outcome: "ask", when: 'duration(args.ttl) > duration("1h")' }] })
  const verdicts = ["90m", "5m", "1".repeat(100_000)].map((ttl) => verdict(shield, "a", { ttl }))
  expect(await Promise.all(verdicts)).toEqual(["ask long", "allow default", "deny long"])
})

it("matches patterns in linear time, wherever they stand", async () => {
  const rules = [
    { id: "plain", outcome: "deny", tool: "a", when: 'args.text.matches("^(a+)+$")' },
    { id: "in-macro", outcome: "deny", tool: "b", when: 'args.list.exists(x, {"k": [x.matches(args.pattern)]}.k[0])' },
    { id: "glob", outcome: "deny", tool: `${"*a".repeat(30)}*b` }
  ]
  const [shield, text] = [shieldWith({ rules }), `${"a".repeat(1000)}!`]
  expect([await verdict(shield, "a", { text }), await verdict(shield, "a", { text: "aaa" })]).toEqual([
    "allow default",
    "deny plain"
  ])
  expect(await verdict(shield, "b", { list: [text], pattern: "^(a|a?)+$" })).toBe("allow default")
  expect(await verdict(shield, text, {})).toBe("allow default")
})

describe("shadow mode", () => {
  it("runs the call, and reports what would have happened", async () => {
    const [lines, events, bash] = [[], [], recorder()]
    const shield = shieldWith({ mode: "shadow" }, { layer: logging(lines), onEvent: (event) => events.push(event) })
    await shield.tool("bash", bash)({ command: WIPE })
    await shield.close()
    expect([bash.calls.length, lines]).toEqual([
      1,
      [expect.stringMatching(/In shadow mode, "shell\..*" would deny a call of "bash"/)]
    ])
    expect(events).toContainEqual(
      expect.objectContaining({ _tag: "PolicyDecided", outcome: "allow", shadowOutcome: "deny" })
    )
  })

  it("can be for one rule, which then neither stops nor allows", async () => {
    const shield = shieldWith({
      default: "ask",
      rules: [
        { id: "trial", outcome: "deny", tool: "a", mode: "shadow" },
        { id: "opening", outcome: "allow", tool: "b", mode: "shadow" }
      ]
    })
    expect(await shield.check("a")).toMatchObject({ outcome: "ask", shadow: { outcome: "deny", rule: "trial" } })
    expect(await verdict(shield, "b")).toBe("ask default")
  })
})

const rule = (lines) => `rules:\n  - id: a\n    outcome: deny\n${lines.replace(/^/gm, "    ")}\n`

it.each([
  ["", ":1: The file is empty"],
  ["# only a comment\n", ":1: The file is empty"],
  ["- a\n", ":1: The policy must be a mapping"],
  ["version: 2\nnovelty: true\n", ":1: This format is from a newer release"],
  ["default: allow\ndefault: deny\n", ":2: Map keys must be unique"],
  ["default: allow\nDefault: deny\n", '"default" is given twice'],
  ["version: 1\n---\nversion: 1\n", ":2: The file must be one document"],
  ["\ndefault: block\n", ':2: "default" must be one of allow, ask, deny'],
  ["rules:\n\t- id: a\n", ":2: Tabs are not allowed"],
  ["rules:\n  - outcome: deny\n", ':2: An item of "rules" has no "id"'],
  [rule("tools: bash"), ':4: "tools" is not a key here. The keys are id, outcome, tool'],
  [rule("tool: bash, shell"), ":4: Several tools must be a list"],
  [rule("tool: bash shell"), ":4: Several tools must be a list"],
  [rule("agent: a|b"), ":4: Several agents must be a list"],
  [rule("tool: mcp__.*"), ":4: A name is not a regular expression"],
  [rule("tool: Bash(git *)"), ":4: A tool is named without its arguments"],
  ["tools:\n  a, b: { body: sql }\n", ":2: Several tools"],
  [rule(String.raw`when: tool.matches("\bdrop")`), "is a backspace here"],
  [rule("tool:"), ':4: "tool" must be a text or a list'],
  [rule("tool: *_order"), ":4: *_order names no anchor. Put a value"],
  [rule("when: !has(args.a)"), "in quotes"],
  [rule("when: ! has(args.a)"), ":4: YAML drops a ! that stands alone"],
  [rule("when: args.a >"), ":4: The condition is not valid"],
  [rule("when: arg.a > 1"), ":4: The condition is not valid: Unknown variable: arg"],
  [rule("when: 1 + 1"), ":4: The condition is not valid: it gives a int"],
  [rule(`when: tool.matches("(?<=a")`), ":4: The condition is not valid"],
  [
    rule("when: args.a > 1\nexamples:\n  - { args: { a: 2 }, matches: true }\n  - { args: { a: 1 }, matches: true }"),
    ":7: This example should match, and does not"
  ],
  [
    rule("when: args.a > 1\nexamples: [{ args: {}, matches: false }]"),
    ":5: On this example, the condition on line 4 failed with no such key"
  ],
  [`${rule("tool: a")}  - { id: a, outcome: ask }\n`, ':5: The id "a" is taken'],
  ["exceptions:\n  - rule: sql.truncat\n", ':2: No built-in rule is called "sql.truncat"'],
  ["tools:\n  job:\n    body: python\n", ':3: "body" must be one of shell, sql'],
  [
    `a: &a [${"x,".repeat(9)}x]\n${"bcdefghi".replace(/./g, (name) => `${name}: &${name} [${`*${String.fromCharCode(name.charCodeAt(0) - 1)},`.repeat(9)}x]\n`)}`,
    "alias"
  ],
  [Buffer.from("\uFEFFversion: 1", "utf16le"), "it is not UTF-8 text"]
])("refuses %j at the start, by file, line and cause", (text, message) => {
  const policy = policyFile(text)
  expect(() => createShield({ policy })).toThrow(expect.objectContaining({ _tag: "InvalidPolicy", file: policy }))
  expect(() => createShield({ policy })).toThrow(message)
})

it("refuses a missing file, and says where a policy in code is wrong", () => {
  expect(() => createShield({ policy: "/no/such/policy.yaml" })).toThrow(
    "/no/such/policy.yaml: The policy cannot be read: there is no such file."
  )
  expect(() => createShield({ policy: { rules: [{ id: "a", outcome: "no" }] } })).toThrow("at rules.0.outcome")
})

it("follows its file, and keeps the last good policy through a bad one", async () => {
  const [policy, lines] = [policyFile("default: deny"), []]
  const call = shieldWith(policy, { layer: logging(lines) }).tool("a", recorder())
  for (const spoil of [
    () => writeFileSync(policy, "default: [allow"),
    () => writeFileSync(policy, ""),
    () => rmSync(policy)
  ]) {
    spoil()
    expect([await outcome(call()), await outcome(call())]).toEqual([
      "StepBlocked PolicyDenied",
      "StepBlocked PolicyDenied"
    ])
  }
  expect(lines).toEqual(Array(3).fill(expect.stringContaining(`The last good policy stays in force. ${policy}`)))
  renameSync(policyFile("default: allow"), policy)
  expect(await outcome(call())).toBe("ok")
})

it("keeps an agent from the policy file and the store that are in use", async () => {
  const policy = policyFile("version: 1", "rules.yaml")
  const shield = shieldWith(policy, { store: "/srv/fleet/books.sqlite" })
  for (const path of [policy, "/srv/fleet/books.sqlite"])
    expect(await verdict(shield, "write_file", { path, content: "" })).toMatch(/^deny breakwater\./)
})
