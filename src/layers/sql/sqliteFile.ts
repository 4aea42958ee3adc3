/** What must hold of a SQLite store's file, and of SQLite itself, before the file is opened. */
import { accessSync, chmodSync, constants, mkdirSync, statSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import { DatabaseSync } from "node:sqlite"
import * as Effect from "effect/Effect"
import { StoreError } from "../../services/Store.ts"

/** See https://sqlite.org/wal.html#walresetbug. The fix is in 3.51.3, and was backported to 3.50.7 and 3.44.6. */
export const hasWalResetFix = (version: string): boolean => {
  const [major = 0, minor = 0, patch = 0] = version.split(".").map(Number)
  const firstFixedPatch = { 44: 6, 50: 7, 51: 3 }[minor] ?? Infinity
  return major > 3 || minor > 51 || patch >= firstFixedPatch
}

/** It asks the library, since a distribution's Node may load another SQLite than it was built with. */
export const checkSqliteVersion = Effect.suspend(() => {
  const database = new DatabaseSync(":memory:")
  const version = String(database.prepare("SELECT sqlite_version() AS version").get()!.version)
  database.close()
  if (hasWalResetFix(version)) return Effect.void
  return new StoreError({
    problem: `was not opened: Node ${process.versions.node} has SQLite ${version}, which can corrupt a file that several processes write. Get Node 22.22.3, 24.15 or 25.9, or a later release of one of them, from https://nodejs.org`,
    transient: false
  })
})

const OWNER_ONLY = 0o600
const USUAL_DEFAULT = 0o644

/** SQLite gives its other files the mode of this one. */
const createPrivate = (path: string): void => {
  try {
    writeFileSync(path, "", { flag: "wx", mode: OWNER_ONLY })
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error
  }
}

export const prepareFile = (path: string) =>
  Effect.try({
    try: () => {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
      createPrivate(path)
      // Even a reader creates files beside the store, and the store's owner might not be able to write those.
      accessSync(path, constants.R_OK | constants.W_OK)
    },
    catch: (error) =>
      new StoreError({
        problem: `cannot be read and written by this user: ${(error as Error).message}`,
        transient: false
      })
  })

/** An older store is open to every user. Any other mode was somebody's choice, and stays. */
export const makePrivate = (path: string) =>
  Effect.try(() => {
    for (const file of [path, `${path}-wal`, `${path}-shm`]) {
      if ((statSync(file).mode & 0o777) === USUAL_DEFAULT) chmodSync(file, OWNER_ONLY)
    }
  }).pipe(Effect.ignore)
