/** A throwaway PostgreSQL cluster on loopback, from the server binaries on the machine. */
import { execFile, execFileSync } from "node:child_process"
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"
import { promisify } from "node:util"
import { freePort } from "./server.ts"

const debian = "/usr/lib/postgresql"
const debianFolders = (existsSync(debian) ? readdirSync(debian) : []).toSorted((a, b) => b - a)

export const serverFolder = [
  ...debianFolders.map((version) => join(debian, version, "bin")),
  ...process.env.PATH.split(delimiter)
].find((folder) => existsSync(join(folder, "initdb")) && existsSync(join(folder, "postgres")))

export const hasPostgres = Boolean(process.env.BREAKWATER_TEST_POSTGRES || serverFolder)

const idOfPostgres = (flag) => Number(execFileSync("id", [flag, "postgres"]))

/** `files` go into its data folder, by name. */
export const startCluster = async (files = {}) => {
  const folder = mkdtempSync(join(tmpdir(), "breakwater-postgres-"))
  // The server refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: idOfPostgres("-u"), gid: idOfPostgres("-g") } : undefined
  if (user) chownSync(folder, user.uid, user.gid)
  const run = (program, ...args) =>
    promisify(execFile)(join(serverFolder, program), ["-D", "data", ...args], { cwd: folder, ...user })

  const port = await freePort()
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c max_connections=200 -c unix_socket_directories=`
  const start = () => run("pg_ctl", "start", "--wait", "--log=log", "-o", settings)
  const stop = (mode) => run("pg_ctl", "stop", "--wait", `--mode=${mode}`)
  /** With no checkpoint, so that the next start has to recover. */
  const crash = () => stop("immediate")

  await run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(folder, "data", name), text, { mode: 0o600 })
    if (user) chownSync(join(folder, "data", name), user.uid, user.gid)
  }
  await start()
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    start,
    stop,
    crash,
    [Symbol.asyncDispose]: async () => {
      await crash().catch(() => {})
      rmSync(folder, { recursive: true })
    }
  }
}

/** The server that the environment names, or else a throwaway one, or else nothing. */
export const findPostgres = async (files = {}) => {
  const url = process.env.BREAKWATER_TEST_POSTGRES
  if (url) return { url, [Symbol.asyncDispose]: async () => {} }
  return serverFolder && (await startCluster(files))
}

export const NO_POSTGRES =
  "PostgreSQL was skipped: install its server (Debian's postgresql), or set BREAKWATER_TEST_POSTGRES to a URL."

/** A URL whose tables go to a schema of their own. */
export const inSchema = (url, schema) =>
  `${url}${url.includes("?") ? "&" : "?"}options=${encodeURIComponent(`-c search_path=${schema},pg_catalog`)}`
