/**
 * The proxy against Portkey's gateway. Portkey listens on every interface, so all of it runs in a network namespace that
 * has only loopback. That takes Linux, with `unshare` and `ip`.
 */
import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, writeFileSync } from "node:fs"
import { resolve } from "node:path"

const folder = resolve(".scratch/portkey")
const portkey = `${folder}/node_modules/@portkey-ai/gateway/build/start-server.js`

/** It is no dependency of the project, since it brings a hundred packages. With a later Hono it cannot stream. */
const installPortkey = () => {
  const dependencies = { "@portkey-ai/gateway": "1.15.2" }
  const overrides = { "@hono/node-server": "1.13.5", hono: "4.9.7" }
  mkdirSync(folder, { recursive: true })
  writeFileSync(`${folder}/package.json`, JSON.stringify({ private: true, dependencies, overrides }))
  execFileSync("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund"], {
    cwd: folder,
    stdio: ["ignore", 2, 2]
  })
}

export const measureProxy = () => {
  if (process.platform !== "linux") return [{ measure: "The proxy", skipped: "It needs Linux." }]
  if (!existsSync(portkey)) installPortkey()
  const inside = [
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "sh",
    process.execPath,
    "bench/proxy/measure.ts",
    portkey
  ]
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` }
  return JSON.parse(
    execFileSync("unshare", ["-rn", ...inside], { env, encoding: "utf8", stdio: ["ignore", "pipe", 2] })
  )
}
