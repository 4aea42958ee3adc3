// Effect's cli and sql modules can change in a minor release, so the command carries the versions that it was tested with.
import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { build } from "esbuild"

const command = await build({
  entryPoints: ["src/cli/main.ts"],
  outdir: "dist/cli",
  bundle: true,
  splitting: true,
  platform: "node",
  format: "esm",
  target: "node20",
  // Prices come from the installed package, so that they are the library's.
  external: ["@pydantic/genai-prices"],
  // The YAML parser is CommonJS, and requires Node's own modules.
  banner: { js: "const require = (name) => process.getBuiltinModule(name);" },
  // Less to parse at each start. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  metafile: true,
  logLevel: "warning"
})
chmodSync("dist/cli/main.js", 0o755)

const dashboard = await build({
  entryPoints: ["main.tsx", "main.css", "index.html", "icon.svg"].map((name) => `src/gateway/dashboard/${name}`),
  outdir: "dist/dashboard",
  bundle: true,
  format: "esm",
  target: "es2023",
  loader: { ".html": "copy", ".svg": "copy" },
  minify: true,
  metafile: true,
  logLevel: "warning"
})

const outputs = [command, dashboard].flatMap(({ metafile }) => Object.values(metafile.outputs))
const inputs = outputs.flatMap((output) => Object.keys(output.inputs))
const packages = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []))
const licences = [...packages].toSorted().map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name))
  return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${file}`, "utf8").trim()}\n`
})
writeFileSync("dist/LICENSES.txt", licences.join("\n\n"))

const { policySchema } = await import("../dist/domain/policy/format.js")
writeFileSync("dist/policy.schema.json", `${JSON.stringify(policySchema, null, 2)}\n`)
