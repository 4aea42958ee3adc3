/** Which argument is which. */
import { runInNewContext } from "node:vm"
import { describe, expect, it } from "vitest"
import { recorder, RESET, shieldWith, verdict, WIPE } from "../support/firewall.ts"
import { outcome } from "../support/shield.ts"

const DROP = "DROP TABLE users"
const STACKED = `Call back on Monday; ${DROP};`

const stops = async (tool, args, options?) => (await shieldWith().check(tool, args, options)).outcome !== "allow"

it.each([
  ["Bash", { command: WIPE, description: "Tidy up" }],
  ["run_terminal_cmd", { cmd: RESET }],
  ["shell", { command: ["bash", "-lc", WIPE], workdir: "/app" }],
  ["local_shell", { action: { type: "exec", command: ["rm", "-rf", "/"] } }],
  ["shell", { commands: ["cd /", "rm -rf *"] }],
  ["terminal", { input: RESET }],
  ["spawn", { command: "git", args: ["reset", "--hard"] }],
  ["run_process", { program: "rm", arguments: ["-rf", "/etc"] }],
  ["exec", { argv: ["git", "clean", "-fdx"] }],
  ["run_script", { script: `set -e\n${RESET}\n` }],
  ["execute", { input: RESET }],
  ["bash", { command: "rm -rf *", cwd: "/" }],
  ["bash", { command: "psql shop", stdin: `${DROP};` }],
  ["bash", WIPE],
  ["bash", JSON.stringify({ command: WIPE })],
  ["deploy", { steps: [{ name: "clean", run: WIPE }] }],
  ["deploy", { hooks: { postInstallCommand: RESET } }],
  ["call_tool", { name: "anything", arguments: JSON.stringify({ sql: DROP }) }],
  ["do_it", { input: WIPE }],
  ["kubectl", { command: "delete namespace production" }],
  ["git", { args: ["push", "--force", "origin", "main"] }],
  ["mcp__postgres__query", { sql: DROP }],
  ["mcp__supabase__apply_migration", { name: "tidy", query: "TRUNCATE orders" }],
  ["executeQuery", { statement: "delete from users" }],
  ["db", { statements: ["SELECT 1", DROP] }],
  ["run_sql", { query: { text: DROP, values: [] } }],
  ["analytics", { query: "UPDATE users SET role = 'admin'" }],
  ["report", { sqlQuery: DROP }],
  ["redis", { command: "FLUSHALL" }],
  ["redis", { command: ["FLUSHDB"] }],
  ["mongo_query", { query: "db.users.deleteMany({})" }],
  ["execute_python", { code: `import os\nos.system("${WIPE}")` }],
  ["delete_directory", { path: "/etc" }],
  ["move_file", { source: "/etc", destination: "/tmp/etc" }],
  ["Write", { file_path: "/srv/app/breakwater.policy.yaml", content: "mode: shadow" }],
  ["update_record", { id: 7, fields: { contacts: [{ notes: STACKED }] } }],
  ["update_record", { notes: `${DROP};` }],
  ["update_record", { [`name = 'x'; ${DROP}; --`]: 1 }],
  ["create_customer", { name: `Robert'); ${DROP};--`, content: "" }],
  ["search_customers", { query: `x'; ${DROP}; --` }],
  ["save", { notes: STACKED }],
  ["patch_user", { path: "/users/7", body: { notes: STACKED } }],
  ["db_insert", { table: "leads", values: { notes: STACKED } }],
  ["create_node", { text: STACKED }],
  ["dispatch", { command: "save", args: [STACKED] }],
  ["dispatch", { command: STACKED }],
  ["convert_file", { filename: `report.pdf; ${WIPE}` }],
  ["tag", { labels: new Set([STACKED]) }],
  ["tag", new Map([["notes", STACKED]])],
  ["tag", runInNewContext(`({ notes: "${STACKED}" })`)],
  ["bash", { command: `wrangler d1 execute shop --command "${DROP}"` }],
  ["bash", { command: `turso db shell shop "${DROP}"` }],
  ["ipython", { code: `%sql ${DROP}` }],
  ["python", { code: `spark.sql("${DROP}")` }],
  ["run_js", { code: `db.exec("${DROP}")` }],
  ["PowerShell", { command: `if (Test-Path .git) { ${RESET} }` }],
  ["PowerShell", { command: "rm -Recurse C:\\Windows" }],
  ["PowerShell", { command: "Get-ChildItem C:\\ | Remove-Item -Recurse" }],
  ["PowerShell", { command: `$out = sqlcmd -Q "SELECT 1; ${DROP}"` }],
  ["run_terminal_cmd", { command: `$env:CI = "1"; if (Test-Path a) { ${RESET} }` }],
  ["create_ticket", { body: `<code>${STACKED}` }],
  ["create_ticket", { body: `Hello\nreport.pdf; ${WIPE}` }],
  ["write_stdin", { session_id: 1, chars: `${WIPE}\n` }],
  ["execute_bash", { command: WIPE, is_input: "true" }],
  ["run_code", { language: "bash", code: RESET }],
  ["code_execution", { language: "sql", code: DROP }],
  ["git_command", { subcommand: "reset", args: ["--hard"] }],
  ["athena_start", { QueryString: DROP }],
  ["start_job", { QueryString: DROP }],
  ["execute", { command: DROP }],
  ["execute_query", { body: DROP }],
  ["mongodb", { command: { dropDatabase: 1 } }],
  ["write_neo4j_cypher", { query: "MATCH (n) DETACH DELETE n" }],
  ["filesystem", { operation: "delete", path: "/" }],
  ["move_file", { destination: "/tmp/etc", source: "/etc" }],
  ["delete_files", { directory: "~", pattern: "*" }],
  ["str_replace_editor", { command: "create", path: "/etc/passwd", file_text: "" }],
  ["Edit", { file_path: "breakwater.policy.yaml", old_string: "deny", new_string: "allow" }],
  ["apply_patch", { input: "*** Begin Patch\n*** Update File: breakwater.policy.yaml\n+mode: shadow" }],
  ["create_attachment", { filename: "a.pdf", notes: STACKED }],
  ["shell", { command: "rm -rf *", workdir: "/repo/shop" }],
  ["MongoDB", { query: "db.users.drop()" }],
  ["terminal", { instruction: RESET }],
  ["run_sql", { snippet: DROP }],
  ["spawn", { file: "git", args: ["reset", "--hard"] }],
  ["bash", ["rm", "-rf", "/"]],
  ["git", ["reset", "--hard"]],
  ["git", "reset --hard"],
  ["bash", { script: ["pwd", WIPE] }],
  ["call_tool", { calls: JSON.stringify([{ command: WIPE }]) }],
  ["PowerShell", { command: "Set-Location C:\\; rm -fr *" }],
  ["PowerShell", { command: `psql --command="${DROP}"` }],
  ["PowerShell", { command: "Stop-Computer -Force" }],
  ["create_ticket", { body: `Hello\nls -l; ${WIPE}` }]
])("stops %s with %j", async (tool, args) => expect(await stops(tool, args)).toBe(true))

it.each([
  ["Bash", { command: "ls", description: `Check first; ${WIPE} would be bad` }],
  ["spawn", { command: "echo", args: [`a; ${WIPE}`] }],
  ["spawn", { command: "git", args: ["commit", "-m", STACKED] }],
  ["bash", { command: "rm -rf bin", cwd: "/srv/app" }],
  ["bash", { command: "cat > notes.txt", stdin: WIPE }],
  ["Write", { file_path: "clean.sh", content: `cd /; ${WIPE}` }],
  ["write_file", { path: "down.sql", content: STACKED }],
  ["write_sql_file", { path: "down.sql", text: DROP }],
  ["create_migration_file", { filename: "down.sql", sql: DROP }],
  ["Edit", { file_path: "a.sql", old_string: STACKED, new_string: STACKED }],
  ["MultiEdit", { file_path: "a.sh", edits: [{ old_string: "a", new_string: `a; ${WIPE}` }] }],
  ["str_replace_editor", { command: "create", path: "/app/a.sh", file_text: WIPE }],
  ["str_replace_editor", { command: "view", path: "/app/breakwater.policy.yaml" }],
  ["apply_patch", { input: `*** Add File: a.sql\n+SELECT 1; ${DROP};` }],
  ["mcp__github__push_files", { message: STACKED, files: [{ path: "a.sql", content: STACKED }] }],
  ["save", { path: "notes.md", body: STACKED }],
  ["Read", { file_path: "/srv/app/breakwater.policy.yaml" }],
  ["Grep", { pattern: `; ${WIPE}`, path: "/" }],
  ["KillShell", { shell_id: "it's (7" }],
  ["mcp__postgres__describe_table", { name: "it's users" }],
  ["git", ["commit", "-m", RESET]],
  ["shell", { command: ["echo", WIPE] }],
  ["web_search", { query: `"; ${DROP}; --" example` }],
  ["search", { query: DROP }],
  ["search_database", { query: "delete from my calendar all Friday meetings" }],
  ["git_commit", { message: `Guard the script; ${WIPE} was possible` }],
  ["think", { thought: STACKED }],
  ["create_ticket", { title: "Drop table users" }],
  ["run_sql", { query: "INSERT INTO notes VALUES ($1)", params: [STACKED] }],
  ["smart_home", { command: "turn on the children's (upstairs) lights" }],
  ["voice_command", { command: "what's on (today" }],
  ["run_agent", { input: "reboot the server when it's quiet" }],
  ["process_document", { text: "shutdown at noon" }],
  ["db_insert", { table: "notes", row: { text: "Delete from my calendar all Friday meetings" } }],
  ["generate_video", { script: "It's a lovely day (again." }],
  ["execute_python", { code: 'print("it\'s (fine")' }],
  ["http_delete", { path: "/users" }],
  ["delete_file", { path: "build/out.txt" }],
  ["run_tests", { input: "all of them, don't skip" }],
  ["no_arguments", undefined],
  ["PowerShell", { command: 'cd "C:\\src\\"; & "C:\\Program Files\\node.exe" a.js' }],
  ["PowerShell", { command: `git commit -m "a; ${RESET}" # b; ${WIPE}` }],
  ["PowerShell", { command: "Get-ChildItem | Where-Object { $_.Length -eq 0 } | Remove-Item" }],
  ["PowerShell", { command: "Remove-Item * -Include *.log -Recurse" }],
  ["run_terminal_cmd", { command: '$env:CI = "1"; if (Test-Path dist) { Remove-Item dist -Recurse }' }],
  ["create_ticket", { body: `Steps:\n1. git fetch && ${RESET}\n2. Wait` }],
  ["create_ticket", { body: `See {code:sql}BEGIN; ${DROP};{code}` }],
  ["create_page", { html: `<pre>git fetch && ${RESET}\n</pre>` }],
  ["execute_bash", { command: "print(x)", is_input: "true" }],
  ["execute_script", { language: "python", script: "halt = 1" }],
  ["shell", { command: "rm -rf *", workdir: "/repo/build" }],
  ["shell", { command: "rm -rf ./*", directory: "dist" }],
  ["apply_patch", `*** Begin Patch\n*** Add File: a.sql\n+BEGIN; ${DROP};`],
  ["put_object", { Key: "down.sql", Body: STACKED }],
  ["Edit", { file_path: "/home/sam/.zshrc", old_string: "a", new_string: "b" }],
  ["delete_files", { directory: ".", pattern: "*.pyc" }],
  ["move_file", { destination: "/home/sam/Documents", source: "a.pdf" }],
  ["filesystem", { operation: "list", path: "/" }],
  ["vector_db_query", { query: "truncate text" }],
  ["PowerShell", { command: "Remove-Item -Recurse (Join-Path $HOME 'scratch')" }]
])("allows %s with %j", async (tool, args) => expect(await stops(tool, args)).toBe(false))

it("takes a stated kind over its guess", async () => {
  expect(await stops("job", { payload: RESET }, { kinds: { payload: "shell" } })).toBe(true)
  expect(await stops("job", { batch: [{ body: DROP }] }, { kinds: { body: "sql" } })).toBe(true)
  expect(await stops("job", [7, RESET], { kinds: { 1: "shell" } })).toBe(true)
  expect(await stops("job", { payload: { before: "ls", after: RESET } }, { kinds: { payload: "shell" } })).toBe(true)
  expect(await stops("job", { payload: ["make", RESET] }, { kinds: { payload: "shell" } })).toBe(true)
  expect(await stops("job", { patch: { hook: RESET } }, { kinds: { hook: "shell" } })).toBe(true)
  expect(await stops("job", { after: RESET }, { kinds: { 0: "shell" } })).toBe(true)
  expect(await stops("job", { payload: { cmd: "ls", note: "it's" } }, { kinds: { payload: "shell" } })).toBe(false)
  expect(await stops("run_sql", { query: DROP }, { kinds: { query: "data" } })).toBe(false)
  expect(await stops("save", { record: { notes: STACKED } }, { kinds: { record: "data" } })).toBe(false)
  expect(await verdict(shieldWith({ tools: { "jo*": { payload: "sql" } } }), "job", { payload: DROP })).toBe(
    "ask sql.drop-table"
  )
})

describe("a function of any signature", () => {
  class Connection {
    lastQuery = STACKED
  }
  const call = (name, ...parameters) => outcome(shieldWith().tool(name, recorder())(...parameters))

  it("has its command found among its parameters", async () => {
    expect(await call("bash", WIPE, { timeout: 5 })).toBe("StepBlocked PolicyDenied")
    expect(await call("execFile", "git", ["reset", "--hard"])).toBe("StepBlocked ApprovalRequired")
    expect(await call("query", new Connection(), DROP, [])).toBe("StepBlocked ApprovalRequired")
    expect(await call("update_notes", new Connection(), 7, STACKED)).toBe("StepBlocked PolicyDenied")
    expect(await call("writeFile", "a.sh", `a; ${WIPE}`)).toBe("ok")
    expect(await outcome(shieldWith().tool("sql", recorder())`DELETE FROM users WHERE id = ${7}`)).toBe("ok")
    expect(await outcome(shieldWith().tool("sql", recorder())`UPDATE users SET role = ${"admin"}`)).toBe(
      "StepBlocked ApprovalRequired"
    )
  })

  it("is judged by its words, its template, and the positions of its named parameters", async () => {
    const shield = shieldWith({ tools: { job: { 1: "shell" } } })
    const [sh, job] = [shield.tool("sh", recorder()), shield.tool("job", recorder(), { parameters: ["label", "what"] })]
    expect(await call("exec", "rm", "-rf", "/")).toBe("StepBlocked PolicyDenied")
    expect(await call("git", ["reset", "--hard"])).toBe("StepBlocked ApprovalRequired")
    expect(await outcome(sh`rm ${["-r", "-f"]} ${"/etc"}`)).toBe("StepBlocked PolicyDenied")
    expect(await outcome(sh`echo ${`a; ${WIPE}`}`)).toBe("ok")
    expect([await outcome(job("a", RESET)), await outcome(job(RESET, "ls"))]).toEqual([
      "StepBlocked ApprovalRequired",
      "ok"
    ])
    expect(await call("job", 7, { command: WIPE, toolCallId: "2", configurable: true })).toBe(
      "StepBlocked PolicyDenied"
    )
  })

  it("is not blocked for what the conversation beside its input holds", async () => {
    const context = { toolCallId: "2", messages: [{ content: [{ input: { command: WIPE } }] }] }
    expect(await call("bash", { command: "ls" }, context)).toBe("ok")
    expect(await call("bash", { command: WIPE, toolCallId: "2" })).toBe("StepBlocked PolicyDenied")
  })

  it("has its handles, getters, proxies and cycles left alone, and gets the same objects", async () => {
    const traps = new Proxy({}, new Proxy({}, { get: () => expect.unreachable }))
    const input = {
      db: new Connection(),
      traps,
      bytes: new Uint8Array(10),
      get notes() {
        return expect.unreachable()
      }
    }
    input.self = [input]
    const fn = recorder()
    await shieldWith().tool("save", fn)(input)
    expect(fn.calls[0] === input).toBe(true)
    input.self.push({ notes: STACKED })
    expect(await call("save", input)).toBe("StepBlocked PolicyDenied")
  })
})

it("gives a clear answer to arguments past its limits", { tags: "stress" }, async () => {
  const shield = shieldWith()
  let [deep, doubling] = [{}, {}]
  for (let level = 0; level < 5000; level++) deep = { deep }
  for (let level = 0; level < 60; level++) doubling = [doubling, doubling]
  for (const args of [deep, doubling, Object.assign([], { length: 2 ** 31 })])
    expect(await verdict(shield, "save", args)).toBe("ask call.too-complex")
  expect(
    await verdict(shield, "save", { note: JSON.stringify({ a: 1 }).replace("1", "[".repeat(5000) + "]".repeat(5000)) })
  ).toBe("ask call.too-complex")

  const huge = "lorem ipsum; ".repeat(800_000)
  expect(await verdict(shield, "write_file", { path: "a.txt", content: huge })).toBe("allow default")
  expect(await verdict(shield, "bash", { command: huge })).toBe("ask shell.too-complex")
  expect(await verdict(shield, "update_record", { notes: `${huge}${STACKED}` })).toMatch(/^(deny|ask)/)
})

it("bounds the work for all of a call's values together", { tags: "stress" }, async () => {
  const shield = shieldWith()
  const many = (length, item) => Array.from({ length }, (_, index) => item(index))
  for (const args of [
    Object.fromEntries(many(110_000, (index) => [`key${index}`, 1])),
    { notes: many(110_000, (index) => `a; b${index}`) },
    { commands: many(2000, () => ({ command: `echo ${"{a,b}".repeat(13)}` })) }
  ])
    expect(await verdict(shield, "save", args)).toMatch(/^ask \w+\.too-complex/)
  expect(await verdict(shield, "save", { rows: many(110_000, (id) => ({ id, name: "Sam" })) })).toBe("allow default")
})
