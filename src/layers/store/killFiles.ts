/** A folder beside a SQLite store, with a file for each kill that could not be written to the store yet. */
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync
} from "node:fs"
import { join } from "node:path"
import * as Schema from "effect/Schema"

const { Number, String, optional } = Schema

/** Without an agent, it is a kill of all. */
const Fields = Schema.Struct({
  receiptId: String,
  atMillis: Number,
  agent: optional(String),
  reason: String,
  by: optional(String)
})

export type WaitingKill = typeof Fields.Type

const decode = Schema.decodeSync(Schema.fromJsonString(Fields))

export class KillFiles {
  private readonly store: string
  private readonly folder: string

  constructor(store: string) {
    this.store = store
    this.folder = `${store}-kills`
  }

  /** Oldest first. */
  list(): Array<WaitingKill> {
    if (!existsSync(this.folder)) return []
    return readdirSync(this.folder)
      .filter((name) => name.endsWith(".json"))
      .flatMap((name) => this.read(name))
      .toSorted((a, b) => a.atMillis - b.atMillis)
  }

  /** Whoever can write the store can use the folder, and nobody else. */
  add(kill: WaitingKill): void {
    const mode = statSync(this.store).mode & 0o666
    if (mkdirSync(this.folder, { recursive: true, mode: 0o700 })) chmodSync(this.folder, mode | ((mode & 0o444) >> 2))
    const path = this.pathOf(kill)
    writeFileSync(`${path}.new`, JSON.stringify(kill), { flush: true })
    chmodSync(`${path}.new`, mode)
    renameSync(`${path}.new`, path)
  }

  remove(kill: WaitingKill): void {
    rmSync(this.pathOf(kill), { force: true })
  }

  private pathOf({ receiptId }: WaitingKill): string {
    return join(this.folder, `${receiptId}.json`)
  }

  private read(name: string): Array<WaitingKill> {
    try {
      return [decode(readFileSync(join(this.folder, name), "utf8"))]
    } catch (error) {
      // Another process has just written it to the store.
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return []
      throw error
    }
  }
}
