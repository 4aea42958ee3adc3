import { readFileSync, statSync } from "node:fs"

const causes: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8 text"
}

/** Reads a file that a person has named. What it throws has a message that completes "It cannot be read: …". */
export const readTextFile = (path: string, maxMiB: number, { orPipe = false } = {}): string => {
  try {
    const stats = statSync(path)
    if (!stats.isFile() && !(orPipe && stats.isFIFO())) throw new Error("it is not a file")
    if (stats.size > maxMiB * 2 ** 20) throw new Error(`it is over ${maxMiB} MiB`)
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path))
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException
    throw new Error(causes[code] ?? message, { cause: error })
  }
}

/** Changes whenever the file does. A `stat` takes microseconds. Unlike a watcher, it misses no rename, link or mount. */
export const versionOf = (path: string): string => {
  try {
    const stats = statSync(path, { throwIfNoEntry: false })
    return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "missing"
  } catch {
    return "unreadable"
  }
}
