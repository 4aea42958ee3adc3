import { execFileSync } from "node:child_process"
import fs, { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { syncBuiltinESMExports } from "node:module"
import { dirname, join } from "node:path"
import { expect, it, onTestFinished, vi } from "vitest"
import { scanFolder } from "../../src/cli/scan/scanFolder.ts"
import { seeded } from "../support/random.ts"
import { temporaryFolder } from "../support/stores.ts"

const client = 'import OpenAI from "openai"\nnew OpenAI()\n'
const clients = (...files) => Object.fromEntries(files.map((file) => [file, client]))

const write = (root, files) => {
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, file)), { recursive: true })
    writeFileSync(join(root, file), text)
  }
  return root
}

const folderWith = (files) => write(temporaryFolder(), files)

const settings = ["core.excludesFile=", "core.ignoreCase=false", "user.name=Test", "user.email=test@example.com"]
const git = (cwd, ...args) =>
  execFileSync("git", [...settings.flatMap((setting) => ["-c", setting]), ...args], { cwd, encoding: "utf8" })

const seenByGit = (folder) =>
  git(folder, "ls-files", "-z", "--others", "--exclude-standard")
    .split("\0")
    .filter((file) => file.endsWith(".ts"))
    .toSorted()

const seen = async (path) => (await scanFolder(path)).findings.map(({ file }) => file)

it("reports findings by file and line, and counts the sources", async () => {
  const root = folderWith({
    "b.ts": `\uFEFF${client}new OpenAI()`.replaceAll("\n", "\r\n"),
    "a/agent.py": "from crewai import Agent\nAgent()",
    "plain.js": "",
    "notes.md": client
  })
  expect(await scanFolder(root)).toMatchObject({
    findings: [
      { file: "a/agent.py", line: 2, language: "python", library: "crewai", kind: "framework" },
      { file: "b.ts", line: 2 },
      { file: "b.ts", line: 3 }
    ],
    files: 3,
    skipped: []
  })
})

it("takes one file, and rejects a path that does not exist", async () => {
  const root = folderWith({ ...clients("a.ts", "notes.md"), ".gitignore": "a.ts" })
  expect(await seen(join(root, "a.ts"))).toEqual(["a.ts"])
  expect(await scanFolder(join(root, "notes.md"))).toMatchObject({ files: 0, skipped: [{ file: "notes.md" }] })
  await expect(scanFolder(join(root, "missing"))).rejects.toMatchObject({ code: "ENOENT" })
})

it("ignores what git ignores, from the root and from a folder inside", async () => {
  const root = folderWith({
    ...clients("top.ts", "Case.ts", "secret.ts", "kept.ts", "#hash.ts", "out/a.ts", "out/keep.ts", ".../a.ts"),
    ...clients("app/top.ts", "app/a.gen.ts", "app/keep.gen.ts", "app/secret.ts", "app/lib/a.ts", "app/é b.ts"),
    ...clients("app/[id]/out/a.ts", "app/[id]/out/a.gen.ts", "app/[id]/out/deep/a.ts", "app/[id]/out/out/a.ts"),
    ".gitignore": "\uFEFF/top.ts\r\n*.gen.ts\r\ncase.ts\r\nout/\r\n!out/keep.ts\r\n!kept.ts\r\n\\#hash.ts  \r\n",
    "app/.gitignore": "!keep.gen.ts\n/lib\n",
    "app/[id]/.gitignore": "!/out/"
  })
  git(root, "init", "-q")
  write(root, { ".git/info/exclude": "secret.ts\nkept.ts\n" })
  expect(seenByGit(root)).toContain("app/[id]/out/deep/a.ts")
  for (const folder of [root, join(root, "app"), join(root, "app/[id]")]) {
    expect(await seen(folder)).toEqual(seenByGit(folder))
  }
})

it("agrees with git on random rules", { tags: "stress" }, async () => {
  const { pick } = seeded(1)
  const folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"]
  const patterns = ["a", "b/", "/a", "a/b", "*", "*/", "*.ts", "x.ts", "/y.ts", "a/*", "**/b", "a/**", "a/**/x.ts"]
  const root = folderWith(clients(...folders.flatMap((folder) => [`${folder}x.ts`, `${folder}y.ts`])))
  git(root, "init", "-q")
  for (let round = 0; round < 200; round++) {
    const rules = () => Array.from({ length: pick([0, 1, 2, 3]) }, () => pick(["", "!"]) + pick(patterns)).join("\n")
    const files = Object.fromEntries(folders.map((folder) => [`${folder}.gitignore`, rules()]))
    expect(await seen(write(root, files)), JSON.stringify(files)).toEqual(seenByGit(root))
  }
})

it("reads a worktree's excludes from its repository", async () => {
  const root = folderWith({})
  git(root, "init", "-q", "main")
  git(join(root, "main"), "commit", "-q", "--allow-empty", "-m", "Start")
  git(join(root, "main"), "worktree", "add", "-q", "../other")
  write(root, { "main/.git/info/exclude": "a.ts", ".gitignore": "b.ts", ...clients("other/a.ts", "other/b.ts") })
  expect(await seen(join(root, "other"))).toEqual(["b.ts"])
})

it("needs no repository, and scans an ignored folder that is asked for", async () => {
  const root = folderWith({ ...clients("a.ts", "dist/a.ts"), ".gitignore": "dist" })
  expect(await seen(root)).toEqual(["a.ts"])
  git(root, "init", "-q")
  expect(await seen(join(root, "dist"))).toEqual(["a.ts"])
})

it("leaves out dependencies, virtual environments and links", async () => {
  const root = folderWith({
    ...clients("env/a.ts", "app/node_modules/a.ts", ".git/a.ts", "any/lib/a.ts"),
    "any/pyvenv.cfg": ""
  })
  symlinkSync(root, join(root, "loop"))
  symlinkSync(join(root, "env/a.ts"), join(root, "link.ts"))
  expect(await seen(root)).toEqual(["env/a.ts"])
  expect(await seen(join(root, "loop"))).toEqual(["env/a.ts"])
})

it("lists what it could not read", async () => {
  const root = folderWith({ "big.js": " ".repeat(2 * 2 ** 20 + 1), "wide.ts": Buffer.from(client, "utf16le") })
  expect((await scanFolder(root)).skipped).toEqual([
    { file: "big.js", why: "larger than 2 MiB" },
    { file: "wide.ts", why: "not UTF-8 text" }
  ])
  // File modes do not stop root, so a refusal is staged.
  const readFile = vi.spyOn(fs, "readFileSync").mockThrow({ code: "EACCES" })
  onTestFinished(() => (readFile.mockRestore(), syncBuiltinESMExports()))
  syncBuiltinESMExports()
  expect((await scanFolder(join(root, "wide.ts"))).skipped).toEqual([
    { file: "wide.ts", why: "cannot be read (EACCES)" }
  ])
})
