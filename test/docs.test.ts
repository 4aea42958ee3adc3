/** Compiles every TypeScript example in the README and docs against the built package, runs it, and checks its output. */
import { execFile } from "node:child_process"
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { basename, dirname, resolve } from "node:path"
import { promisify } from "node:util"
import { afterAll, beforeAll, expect, it } from "vitest"
import { startProvider } from "./support/provider.ts"

const run = promisify(execFile)
const root = resolve(import.meta.dirname, "..")
// Inside the package, so that the examples can import it by name.
const scratch = resolve(root, ".scratch/docs")

const pages = globSync(["*.md", "docs/*.md"], { cwd: root }).map((path) => ({
  path,
  text: readFileSync(resolve(root, path), "utf8")
}))

const examples = pages.flatMap(({ path, text }) =>
  [...text.matchAll(/^```ts\n(.*?)^```$/gms)].map(([, code], index) => ({
    name: `${basename(path, ".md")}-${index + 1}`,
    code
  }))
)

beforeAll(async () => {
  mkdirSync(scratch, { recursive: true })
  for (const { name, code } of examples) writeFileSync(resolve(scratch, `${name}.ts`), code)
  const compilerOptions = { strict: true, target: "es2023", module: "nodenext", types: ["node"], skipLibCheck: true }
  writeFileSync(resolve(scratch, "tsconfig.json"), JSON.stringify({ compilerOptions }))
  await run(resolve(root, "node_modules/.bin/tsc"), ["-p", scratch]).catch((error) =>
    expect.fail(error.stdout || error)
  )
}, 60_000)

afterAll(() => rmSync(scratch, { recursive: true, force: true }))

const checkExample = async ({ name, code }, { expect }) => {
  const expected = [...code.matchAll(/\/\/ => (.*)/g)].map(([, line]) => `${line}\n`).join("")
  await using provider = await startProvider()
  const env = {
    NO_COLOR: "1",
    NODE_OPTIONS: "--disable-warning=ExperimentalWarning",
    XDG_STATE_HOME: resolve(scratch, name),
    OPENAI_BASE_URL: provider.url,
    ANTHROPIC_BASE_URL: provider.url,
    OPENAI_API_KEY: "test",
    ANTHROPIC_API_KEY: "test"
  }
  expect(await run(process.execPath, [resolve(scratch, `${name}.js`)], { env })).toEqual({
    stdout: expected,
    stderr: code.includes('"shadow"') ? expect.stringMatching(/^$|shadow mode/i) : ""
  })
}

for (const example of examples) {
  const tags = example.name.startsWith("README") ? ["process", "smoke"] : ["process"]
  it.concurrent(`example ${example.name} prints what it says`, { tags }, (context) => checkExample(example, context))
}

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (file) =>
  [
    ...readFileSync(file, "utf8")
      .replace(/^```.*?^```$/gms, "")
      .matchAll(/^#+ (.*)/gm)
  ].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-")
  )

it.each(pages)("$path links only to files and headings that exist", ({ path, text }) => {
  const links = [...text.matchAll(/\]\((?!https:)([^)]+)/g)].map(([, link]) => link)
  const broken = links.filter((link) => {
    const [target, anchor] = link.split("#")
    const file = resolve(root, dirname(path), target || basename(path))
    return !existsSync(file) || (anchor !== undefined && !anchorsOf(file).includes(anchor))
  })
  expect(broken).toEqual([])
})

it("the API page has every name that the package exports", async () => {
  const { exports: entries } = JSON.parse(readFileSync(resolve(root, "package.json"), "utf8"))
  const textOf = (page) => pages.find(({ path }) => path === `docs/${page}.md`).text
  const shown = ["api", "guarantees"].map(textOf).join()
  const modules = await Promise.all(
    Object.values(entries).flatMap((entry) => (entry.default ? import(resolve(root, entry.default)) : []))
  )
  const names = modules
    .flatMap(Object.entries)
    .flatMap(([name, value]) =>
      ["Guard", "Breakwater"].includes(name) ? Object.keys(value).map((member) => `${name}.${member}`) : name
    )
  expect(names.length).toBeGreaterThan(50)
  expect(names.filter((name) => !shown.includes(`\`${name}\``))).toEqual([])
})

it(
  "the demo keeps a burst under its cap, stops its agent three ways, and exits 0",
  { tags: ["process", "smoke"] },
  async () => {
    const { stdout } = await run(process.execPath, [resolve(root, "examples/demo/main.ts")], { env: { NO_COLOR: "1" } })
    expect(stdout.match(/billed \$[\d.]+/g)).toEqual(["billed $10.00", "billed $0.95"])
    expect(stdout.match(/Step\w+: \w+/g)).toEqual([
      "StepBlocked: BudgetExceeded",
      "StepBlocked: ToolRepetitionDetected",
      "StepInterrupted: DurationLimitExceeded"
    ])
  }
)
