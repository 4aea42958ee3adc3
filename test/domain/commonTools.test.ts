import { describe, expect, it } from "vitest"
import { shieldWith, verdict, WIPE } from "../support/firewall.ts"

const rules = [
  { id: "no-deploy", outcome: "deny", tool: "Bash", when: 'args.command.startsWith("deploy")' },
  { id: "no-env", outcome: "deny", tool: ["Read", "Write", "Edit"], when: 'args.file_path.endsWith(".env")' },
  { id: "no-todo", outcome: "ask", tool: "Edit", when: 'args.new_string.contains("TODO")' }
]

const patch = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n")

const shellCalls = (command) => [
  ["Bash", { command }],
  ["bash", { command }],
  ["run_shell_command", { command }],
  ["shell_command", { command }],
  ["exec_command", { cmd: command }],
  ["write_stdin", { session_id: 1, chars: `${command}\n` }],
  ["shell", { commands: ["ls", command] }],
  ["local_shell", { type: "exec", command: command.split(" ") }],
  ["local_shell", { type: "exec", command: ["bash", "-lc", command] }],
  ["exec", { input: `text(await tools.exec_command({ cmd: ${JSON.stringify(command)} }))` }]
]

const fileCalls = (path) => [
  ["Write", { file_path: path, content: "a" }],
  ["write", { filePath: path, content: "a" }],
  ["write_file", { file_path: path, content: "a" }],
  ["edit", { filePath: path, oldString: "a", newString: "b" }],
  ["replace", { file_path: path, old_string: "a", new_string: "b" }],
  ["read", { filePath: path }],
  ["read_file", { file_path: path }],
  ["str_replace_based_edit_tool", { command: "view", path }],
  ["str_replace_based_edit_tool", { command: "insert", path, insert_text: "a" }],
  ["apply_patch", { input: patch("*** Add File: a.txt", "+a", `*** Update File: ${path}`, "@@", "-a", "+b") }],
  ["apply_patch", { patchText: patch(`*** Add File: ${path}`, "+a").replaceAll("\n", "\r\n") }],
  ["apply_patch", { command: patch("*** Update File: a.txt", `*** Move to: ${path}`, "@@", "+b") }],
  ["apply_patch", { input: patch(`*** Delete File: ${path}`) }],
  ["apply_patch", { type: "update_file", path, diff: "@@\n-a\n+b" }],
  ["exec", { input: `const patch = \`${patch(`*** Add File: ${path}`, "+a")}\`\nawait tools.apply_patch(patch)` }]
]

const verdicts = (policy, calls) => {
  const shield = shieldWith({ version: 1, ...policy })
  return Promise.all(calls.map((call) => verdict(shield, ...call)))
}

const expectAll = async (policy, calls, expected) =>
  expect(await verdicts(policy, calls)).toEqual(calls.map(() => expected))

it("holds one rule on a command in every client", async () => {
  await expectAll({ rules }, shellCalls("deploy production"), "deny no-deploy")
  await expectAll({ rules }, shellCalls("git status"), "allow default")
})

it("holds one rule on a path in every client", async () => {
  await expectAll({ rules }, fileCalls("app/.env"), "deny no-env")
  await expectAll({ rules }, fileCalls("app/notes.md"), "allow default")
})

it("gives the lines that a patch adds as the new text", async () => {
  const changes = [["+// TODO"], ["-// TODO", "+done"]].map((lines) => patch("*** Update File: a.ts", "@@", ...lines))
  expect(
    await verdicts(
      { rules },
      changes.map((input) => ["apply_patch", { input }])
    )
  ).toEqual(["ask no-todo", "allow default"])
})

it("opens a strict default with one rule, and lifts a built-in rule with one exception", async () => {
  const open = { default: "deny", rules: [{ id: "shell", outcome: "allow", tool: "Bash" }] }
  await expectAll(open, shellCalls("git status"), "allow shell")
  await expectAll(open, fileCalls("notes.md"), "deny default")

  const [stopped] = await verdicts({}, shellCalls(WIPE))
  await expectAll(
    {},
    shellCalls(WIPE).filter(([tool]) => tool !== "local_shell"),
    stopped
  )
  await expectAll({ exceptions: [{ rule: stopped.split(" ")[1], tool: "Bash" }] }, shellCalls(WIPE), "allow default")
})

it("still holds a rule on a tool's own name and arguments", async () => {
  const own = [
    { id: "own", outcome: "deny", tool: "exec_command", when: 'tool == "exec_command" && args.cmd == "ls"' },
    { id: "own-program", outcome: "ask", tool: "exec", when: 'args.input.contains("pwd")' }
  ]
  const calls = [shellCalls("ls")[4], shellCalls("ls").at(-1), shellCalls("pwd").at(-1), shellCalls("ls")[0]]
  expect(await verdicts({ rules: own }, calls)).toEqual(["deny own", "deny own", "ask own-program", "allow default"])
})

describe("Codex's JavaScript", () => {
  const programs = (...sources) => sources.map((input) => ["exec", { input }])

  it("is read wherever a call stands, and however its text is written", () =>
    expectAll(
      { rules },
      programs(
        'await Promise.all([tools.exec_command({ cmd: "ls" }), tools.exec_command({ "cmd": "deploy" })])',
        'const cmd = "dep" + "loy"; if (a) await tools.exec_command({ cmd, workdir: "/app" })',
        'const verb = "deploy"; return tools["exec_command"]({ cmd: `${verb} now` })',
        "// @exec: {}\ntools.exec_command({ cmd: String.raw`deploy \\d` })",
        'tools.exec_command({ cmd: "\\x64eploy" })'
      ),
      "deny no-deploy"
    ))

  it("is denied where it hides what it runs", () =>
    expectAll(
      { rules },
      programs(
        "for (const cmd of list) await tools.exec_command({ cmd })",
        'const cmd = "ls"; list.map((cmd) => tools.exec_command({ cmd }))',
        'let cmd = "ls"; cmd = other; tools.exec_command({ cmd })',
        'const args = { cmd: "ls" }; args.cmd = other; tools.exec_command(args)',
        'tools.exec_command({ cmd: "ls", ...more })',
        'const { exec_command: run } = tools; run({ cmd: "ls" })',
        'tools[name]({ cmd: "ls" })',
        "eval(source)",
        'tools.exec_command({ cmd: "ls" '
      ),
      "deny call.unreadable"
    ))

  it("is allowed where only a harmless value is computed, or a command is only mentioned", () =>
    expectAll(
      { rules },
      programs(
        'const r = await tools.exec_command({ cmd: "ls" }); await tools.write_stdin({ session_id: r.session_id, chars: "" })',
        `await tools.apply_patch(\`${patch("*** Add File: notes.md", `+Never run ${WIPE}`)}\`)`,
        'text({ tools: result.tools, note: "tools.exec_command({ cmd: deploy })" })',
        "ls /tools"
      ),
      "allow default"
    ))

  it("leaves a shell command in another agent's exec to the shell rules", async () =>
    expect(await verdicts({}, programs(WIPE))).toEqual(await verdicts({}, [["Bash", { command: WIPE }]])))
})
