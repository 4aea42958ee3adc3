import { versionOf } from "../textFile.ts"

/** A file's contents, read again when it has changed. If it cannot be read, the last good contents stay. */
export class WatchedFile<A> {
  readonly path: string
  value: A
  /** Why the file as it is now cannot be used. */
  error: Error | undefined
  private readonly read: (path: string) => A
  private version: string | undefined

  constructor(path: string, read: (path: string) => A, initial: A) {
    this.path = path
    this.read = read
    this.value = initial
  }

  /** Gives an error once, when it is new. */
  refresh(): Error | undefined {
    const version = versionOf(this.path)
    // A file that failed is tried again, since the cause may pass while the file stays the same.
    if (version === this.version && !this.error) return undefined
    const reported = version === this.version ? this.error?.message : undefined
    this.version = version
    try {
      this.value = this.read(this.path)
      return (this.error = undefined)
    } catch (error) {
      this.error = error as Error
      return this.error.message === reported ? undefined : this.error
    }
  }
}
