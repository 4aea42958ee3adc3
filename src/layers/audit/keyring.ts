/**
 * Finds the key with which this process may sign a log. A process with no key still appends, and another signs for it
 * later.
 */
import { generateKeyPairSync, type KeyObject, randomBytes } from "node:crypto"
import type { Head } from "../../domain/log/appender.ts"
import { openCheckpoint, type Signer, signerOf } from "../../domain/log/checkpoint.ts"
import { isHash, rootOf } from "../../domain/log/merkle.ts"
import { subtreesOf } from "../../domain/log/treeShape.ts"
import { visible } from "../../domain/util/text.ts"
import { keyPath, type KeySources, readKey, removeKey, saveKey } from "./keyFiles.ts"

/** Each new log gets a random name, so that a log which was wiped cannot pass for the old one. */
const newOrigin = (): string => `breakwater/${randomBytes(8).toString("hex")}`

const originOf = (verifierKey: string): string => verifierKey.slice(0, verifierKey.indexOf("+"))

/** How long to wait before looking for a missing key again. */
const RETRY_MILLIS = 1000

export class Keyring {
  private readonly sources: KeySources
  private readonly warn: (message: string) => void
  private readonly signers = new Map<string, Signer>()
  private readonly warned = new Set<string>()
  private missing: { readonly key: string | null; readonly problem: string; readonly at: number } | undefined
  /** The key that was made for a new log. It is kept in case the first commit fails. */
  private first: Signer | undefined
  /** The head that this process last signed, which it need not verify again. */
  private sealed: Head | undefined

  constructor(sources: KeySources, warn: (message: string) => void) {
    this.sources = sources
    this.warn = warn
  }

  signersFor(head: Head): ReadonlyArray<Signer> {
    const signer = this.signerFor(head)
    if (typeof signer !== "string") {
      this.sealed = head
      return [signer]
    }
    if (!this.warned.has(signer)) this.warn(`Receipts are written, but this process cannot sign them. ${signer}`)
    this.warned.add(signer)
    return []
  }

  /** If this process may not sign, returns the reason. */
  signerFor(head: Head): Signer | string {
    const signer = this.find(head.key)
    if (typeof signer === "string" || (head.key === null && head.signedSize === 0) || this.hasSigned(head, signer))
      return signer
    return "The log is not as its key last signed it, so the store was changed. See `breakwater audit export`."
  }

  /** Returns a log's next key. A generated one is saved at once. */
  successor(key: string | null, given: KeyObject | undefined): Signer {
    const signer = signerOf(
      key === null ? newOrigin() : originOf(key),
      given ?? generateKeyPairSync("ed25519").privateKey
    )
    if (!given && this.sources.folder) saveKey(keyPath(this.sources.folder, signer.text), signer.privateKey)
    this.signers.set(signer.text, signer)
    return signer
  }

  retire(verifierKey: string): void {
    this.signers.delete(verifierKey)
    if (this.sources.folder) removeKey(keyPath(this.sources.folder, verifierKey))
  }

  private find(key: string | null): Signer | string {
    const known = key === null ? this.first : this.signers.get(key)
    if (known && key !== null) this.first = undefined
    if (known) return known
    if (this.missing?.key === key && performance.now() - this.missing.at < RETRY_MILLIS) return this.missing.problem
    const found = key === null ? this.make() : this.load(key)
    if (typeof found === "string") this.missing = { key, problem: found, at: performance.now() }
    else this.signers.set(found.text, found)
    return found
  }

  private make(): Signer | string {
    try {
      return (this.first = this.successor(null, this.sources.supplied))
    } catch (error) {
      return `A key could not be saved: ${visible((error as Error).message)}. Supply one in BREAKWATER_SIGNING_KEY.`
    }
  }

  private load(key: string): Signer | string {
    const { supplied, folder } = this.sources
    const fitting = (privateKey: KeyObject | undefined) =>
      [privateKey && signerOf(originOf(key), privateKey)].find((signer) => signer?.text === key)
    const saved = () => {
      try {
        return folder === undefined ? undefined : readKey(keyPath(folder, key))
      } catch {
        return undefined
      }
    }
    const signer = fitting(supplied)
    if (signer) return signer
    const unused =
      "The key that was supplied is not the log's. To change to it, run `breakwater audit rotate --to FILE`."
    const own = fitting(saved())
    if (own && supplied) this.warn(unused)
    if (own || supplied) return own ?? unused
    return "It does not have the log's key. Supply that in BREAKWATER_SIGNING_KEY, or if it is gone, run `breakwater audit rotate --lost`."
  }

  private hasSigned({ checkpoint, signedSize, peaks }: Head, signer: Signer): boolean {
    const { sealed } = this
    if (sealed?.checkpoint === checkpoint && sealed.signedSize === signedSize && sealed.peaks.join() === peaks.join())
      return true
    try {
      const { size, root } = openCheckpoint(checkpoint ?? "", [signer])
      return (
        size === signedSize &&
        peaks.length === subtreesOf({ from: 0, to: size }).length &&
        peaks.every(isHash) &&
        root === rootOf(peaks)
      )
    } catch {
      return false
    }
  }
}
