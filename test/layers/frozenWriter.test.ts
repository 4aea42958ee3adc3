/**
 * A real process that is stopped while it has SQLite's write lock.
 *
 * @module-tag process
 */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { DatabaseSync } from "node:sqlite"
import { setTimeout } from "node:timers/promises"
import { expect, it, onTestFinished } from "vitest"
import { auditOf } from "../support/log.ts"
import { begin, spend } from "../support/steps.ts"
import { emptySqlite } from "../support/stores.ts"

const BUSY = `
  import { createShield } from "breakwater/promise"
  const work = async (session) => {
    await session.step(() => console.log("started"), { maxUsd: 0.01 })
    while (true) await session.step(() => {}, { maxUsd: 0.01 })
  }
  const shield = createShield({ store: process.argv[1], storeTimeout: "1 minute" })
  await shield.session({ agent: "a" }, work).catch((stop) => process.exit(stop.reason._tag === "Killed" ? 7 : 1))`

const isLocked = (store) => {
  const database = new DatabaseSync(store)
  try {
    database.prepare("SELECT * FROM breakwater_format").all()
    return !database.prepare("BEGIN IMMEDIATE").run()
  } catch {
    return true
  } finally {
    database.close()
  }
}

const freezeInCommit = async (store) => {
  const args = ["--disable-warning=ExperimentalWarning", "--input-type=module", "--eval", BUSY, store]
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] })
  onTestFinished(() => void child.kill("SIGKILL"))
  await once(child.stdout, "data")
  do {
    child.kill("SIGCONT")
    await setTimeout(5)
    child.kill("SIGSTOP")
    await setTimeout(50)
  } while (!isLocked(store))
  return child
}

it.skipIf(process.platform === "win32").each([
  ["a", "SIGCONT"],
  ["--all", "SIGCONT"],
  ["a", "SIGKILL"]
])("kill %s takes effect at once, and is written once after %s", async (target, signal) => {
  const { store, open } = await emptySqlite()
  const { cli, verified } = auditOf(store)
  const [shield, other] = [open(), open({ storeTimeout: "1 second" })]
  const running = await begin(other, "a", 1)
  const child = await freezeInCommit(store)

  expect(await cli("kill", target, "--reason", "stuck", "--wait", "0")).toMatchObject({ code: 0, stderr: "" })
  expect(await shield.status()).toMatchObject([{ state: "killed", kill: { reason: "stuck" } }])
  await expect.poll(() => running.signal.aborted).toBe(true)
  const [file] = readdirSync(`${store}-kills`).map((name) => `${store}-kills/${name}`)
  const waiting = readFileSync(file)

  child.kill(signal)
  expect((await once(child, "exit"))[0]).toBe(signal === "SIGCONT" ? 7 : null)
  await running.finish()
  expect(await spend(shield, "a", 1)).toBe("StepBlocked Killed")
  await (target === "a" ? shield.revive("a") : shield.reviveAll())
  // As if its writer had crashed before deleting it.
  writeFileSync(file, waiting)
  expect([await shield.isAlive("a"), await spend(shield, "a", 1)]).toEqual([true, "ok"])
  expect(readdirSync(`${store}-kills`)).toEqual([])
  expect((await verified()).filter(({ type }) => type === "kill")).toMatchObject([
    { note: "stuck", by: expect.any(String) }
  ])
})
