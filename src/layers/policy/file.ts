/** A policy file, read again whenever it has changed. */
import { readFileSync, statSync } from "node:fs"
import { InvalidPolicy } from "../../domain/policy/errors.ts"
import { type Compiled, parsePolicy } from "../../domain/policy/parse.ts"

const MAX_FILE_MIB = 4

const read = (path: string): string => {
  try {
    const stats = statSync(path)
    if (!stats.isFile()) throw new Error("it is not a file")
    if (stats.size > MAX_FILE_MIB * 2 ** 20) throw new Error(`it is over ${MAX_FILE_MIB} MiB`)
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path))
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    const causes: Record<string, string> = {
      ENOENT: "there is no such file",
      ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8 text"
    }
    throw new InvalidPolicy(`The policy cannot be read: ${causes[code ?? ""] ?? message}`, path)
  }
}

/** Throws `InvalidPolicy`. */
export const loadPolicy = (path: string): Compiled => parsePolicy(read(path), path)

/** Looking at each decision takes microseconds, and unlike a watcher it misses no rename, link or mount. */
export const versionOf = (path: string): string => {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(path)
    return `${ino} ${size} ${mtimeMs} ${ctimeMs}`
  } catch {
    return "missing"
  }
}
