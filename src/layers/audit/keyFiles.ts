/** Where signing keys are kept. */
import { createPrivateKey, hash, type KeyObject } from "node:crypto"
import { closeSync, fsyncSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { invalid } from "../../domain/options/validation.ts"
import { visible } from "../../domain/util/text.ts"
import { defaultKeyFolder, fromEnvironment, pemFrom } from "../environment.ts"
import type { Location } from "../store/location.ts"

export interface KeySources {
  /** Where generated keys are saved. With no folder, they last only as long as the process. */
  readonly folder: string | undefined
  readonly supplied: KeyObject | undefined
}

const HOW_TO_MAKE = "Make one with `openssl genpkey -algorithm ed25519`"

/** Throws `InvalidOptions`. No message repeats what was given, which may be the key itself. */
export const readKey = (given: string): KeyObject => {
  let key: KeyObject
  try {
    key = createPrivateKey(pemFrom(given))
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException
    const problem = syscall ? `its file cannot be read (${code})` : "it is not a private key in PEM with no passphrase"
    throw invalid("signing key", `${problem}. ${HOW_TO_MAKE}`)
  }
  if (key.asymmetricKeyType === "ed25519") return key
  throw invalid("signing key", `it is ${visible(String(key.asymmetricKeyType))}, and not Ed25519. ${HOW_TO_MAKE}`)
}

export const suppliedKey = (given = fromEnvironment("BREAKWATER_SIGNING_KEY")): KeyObject | undefined =>
  given === undefined ? undefined : readKey(given)

/** The keys of a SQLite store are kept beside it, so that a container's volume has both. */
export const keyFolderOf = (location: Location): string | undefined => {
  if (location.kind === "sqlite") return join(dirname(location.path), "breakwater-keys")
  return location.kind === "postgres" || location.kind === "provided" ? defaultKeyFolder() : undefined
}

export const keyPath = (folder: string, verifierKey: string): string =>
  join(folder, `${hash("sha256", verifierKey).slice(0, 16)}.pem`)

/** The key is flushed to disk before the first commit that it signs. */
export const saveKey = (path: string, key: KeyObject): void => {
  const folder = dirname(path)
  if (mkdirSync(folder, { recursive: true, mode: 0o700 })) writeFileSync(join(folder, ".gitignore"), "*\n")
  writeFileSync(path, key.export({ format: "pem", type: "pkcs8" }), { mode: 0o600, flush: true })
  if (process.platform === "win32") return
  const handle = openSync(folder, "r")
  fsyncSync(handle)
  closeSync(handle)
}

export const removeKey = (path: string): void => rmSync(path, { force: true })
