import { readFileSync, statSync } from "node:fs"
import { readdir, realpath, stat } from "node:fs/promises"
import { basename, join } from "node:path"
import { type Finding, languageOf } from "../../domain/scan/finding.ts"
import { scanSource } from "../../domain/scan/scanSource.ts"
import { isIgnored, relativePath, type Rules, rulesAround, rulesIn } from "./ignoreRules.ts"

export type { Finding }

export interface Scan {
  /** Sorted by file and line. */
  readonly findings: ReadonlyArray<Finding>
  /** How many source files were read. */
  readonly files: number
  readonly skipped: ReadonlyArray<{ readonly file: string; readonly why: string }>
}

const MAX_FILE_MIB = 2
const neverScanned = new Set(["node_modules", ".git", "site-packages"])
/** A Python virtual environment can have any name, so it is recognised by the files that venv and conda create. */
const virtualEnvMarkers = new Set(["pyvenv.cfg", "conda-meta"])

const byFile = (a: { file: string }, b: { file: string }) => Number(a.file > b.file) - Number(a.file < b.file)

/** Scans a folder or one file. The given path is scanned even if it is ignored or is a symbolic link. */
export const scanFolder = async (path: string): Promise<Scan> => {
  const stats = await stat(path)
  const root = await realpath(path)
  const findings: Array<Finding> = []
  const skipped: Array<Scan["skipped"][number]> = []
  let files = 0

  const skip = (file: string, why: string) => void skipped.push({ file, why })
  const unreadable = (file: string) => (error: NodeJS.ErrnoException) => skip(file, `cannot be read (${error.code})`)

  // An asynchronous read would take longer than the scan of most files.
  const bytesOf = (location: string, file: string) => {
    try {
      const isTooLarge = statSync(location).size > MAX_FILE_MIB * 2 ** 20
      return isTooLarge ? skip(file, `larger than ${MAX_FILE_MIB} MiB`) : readFileSync(location)
    } catch (error) {
      return unreadable(file)(error as NodeJS.ErrnoException)
    }
  }

  const scanFile = (location: string, file: string) => {
    const language = languageOf(file)
    if (!language) return
    const bytes = bytesOf(location, file)
    if (!bytes) return
    // Report a UTF-16 file as skipped. Otherwise it would appear to have no findings.
    if (bytes.subarray(0, 16).includes(0)) return skip(file, "not UTF-8 text")
    files++
    for (const finding of scanSource(new TextDecoder().decode(bytes), language)) findings.push({ file, ...finding })
  }

  const walk = async (folder: string, outer: Rules): Promise<void> => {
    const entries = await readdir(folder, { withFileTypes: true }).catch(unreadable(relativePath(root, folder) || "."))
    if (!entries || (folder !== root && entries.some(({ name }) => virtualEnvMarkers.has(name)))) return
    const rules = await rulesIn(folder, outer)
    for (const entry of entries) {
      const location = join(folder, entry.name)
      if (neverScanned.has(entry.name) || isIgnored(rules, location, entry.isDirectory())) continue
      if (entry.isDirectory()) await walk(location, rules)
      else if (entry.isFile()) scanFile(location, relativePath(root, location))
    }
  }

  if (stats.isDirectory()) await walk(root, await rulesAround(root))
  else if (stats.isFile() && languageOf(path)) scanFile(root, basename(path))
  else skip(basename(path), "not a JavaScript, TypeScript or Python source")
  return { findings: findings.toSorted(byFile), files, skipped: skipped.toSorted(byFile) }
}
