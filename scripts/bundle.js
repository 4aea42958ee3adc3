import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { build } from "esbuild"

const { exports: entries } = JSON.parse(readFileSync("package.json", "utf8"))

// Node takes longer to find two hundred small files than to read them.
const library = await build({
  entryPoints: Object.values(entries).flatMap(({ default: file }) => file?.replace(/^.\/dist(.*)js$/, "src$1ts") ?? []),
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  assetNames: "chunks/[name]",
  bundle: true,
  splitting: true,
  packages: "external",
  loader: { ".cjs": "copy" },
  platform: "node",
  format: "esm",
  target: "node22",
  metafile: true,
  logLevel: "warning"
})
// No chunk has side effects, and a user's bundler would warn of each import that names nothing.
for (const file of Object.keys(library.metafile.outputs))
  writeFileSync(file, readFileSync(file, "utf8").replaceAll(/^import "\.[^"]*";\n/gm, ""))

// The YAML parser's build for Node requires Node's modules, which a user's ESM bundle could not. Its other build needs none.
const yaml = await build({
  stdin: { contents: 'export * from "yaml"', resolveDir: "." },
  outfile: "dist/chunks/yamlParser.cjs",
  bundle: true,
  platform: "browser",
  format: "cjs",
  minifyWhitespace: true,
  metafile: true
})
writeFileSync("dist/chunks/yaml.cjs", 'exports.yaml = () => require("./yamlParser.cjs")\n')

// Effect's cli and sql modules can change in a minor release, so the command carries the versions that it was tested with.
const command = await build({
  entryPoints: ["src/cli/main.ts", "src/cli/hook/opencode.ts"],
  outdir: "dist/cli",
  bundle: true,
  splitting: true,
  platform: "node",
  format: "esm",
  target: "node20",
  // Prices come from the installed package, so that they are the library's.
  external: ["@pydantic/genai-prices"],
  // For the prices, and for the modules of Node's that CommonJS libraries require.
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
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
  chunkNames: "[name]",
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2023",
  loader: { ".html": "copy", ".svg": "copy" },
  minify: true,
  metafile: true,
  logLevel: "warning"
})

const outputs = [yaml, command, dashboard].flatMap(({ metafile }) => Object.values(metafile.outputs))
const inputs = outputs.flatMap((output) => Object.keys(output.inputs))
const packages = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []))
const licences = [...packages].toSorted().map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name))
  return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${file}`, "utf8").trim()}\n`
})
writeFileSync("dist/LICENSES.txt", licences.join("\n\n"))

const format = await build({
  entryPoints: ["src/domain/firewall/policy/format.ts"],
  bundle: true,
  platform: "node",
  format: "esm",
  write: false
})
const { policySchema } = await import(`data:text/javascript,${encodeURIComponent(format.outputFiles[0].text)}`)
writeFileSync("dist/policy.schema.json", `${JSON.stringify(policySchema, null, 2)}\n`)
