// Runs before start and test. On an older Node it links a newer one into node_modules/.bin, which npm puts first on PATH.
import { spawnSync } from "node:child_process"
import { rmSync, symlinkSync } from "node:fs"
import { fileURLToPath } from "node:url"

const [major, minor, patch] = process.versions.node.split(".").map(Number)
const [leastMinor, leastPatch = 0] = { 22: [22, 3], 24: [15], 25: [9] }[major] ?? [Infinity]
if (major > 25 || minor > leastMinor || (minor === leastMinor && patch >= leastPatch)) process.exit(0)

const prefix = fileURLToPath(new URL("../node_modules/.cache/node-24", import.meta.url))
const link = fileURLToPath(new URL("../node_modules/.bin/node", import.meta.url))

console.error(
  `Breakwater needs Node 22.22.3+, 24.15+ or 25.9+, and this is ${process.version}. Trying micromamba for Node 24.`
)
const install = spawnSync(
  "micromamba",
  [
    "create",
    "--yes",
    "--quiet",
    "--prefix",
    prefix,
    "--override-channels",
    "--channel",
    "conda-forge",
    "nodejs>=24.15,<25"
  ],
  { stdio: ["ignore", "ignore", "inherit"] }
)
if (install.status !== 0) {
  const cause = install.error ? "micromamba is not on PATH" : "micromamba could not install Node"
  console.error(`${cause}. Install one of those (https://nodejs.org), or micromamba, and run this again.`)
  process.exit(1)
}

rmSync(link, { force: true })
symlinkSync(`${prefix}/bin/node`, link)
