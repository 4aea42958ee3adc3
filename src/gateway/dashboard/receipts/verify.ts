/** Verifies a receipt's proof in the browser, with Web Crypto. */
import type { Proof } from "../../../domain/log/query.ts"
import { inclusionPath } from "../../../domain/log/treeShape.ts"

type Bytes = Uint8Array<ArrayBuffer>

const fromBase64 = (text: string): Bytes => Uint8Array.from(atob(text), (character) => character.charCodeAt(0))
const fromText = (text: string): Bytes => new TextEncoder().encode(text)

const sha256 = async (prefix: number, ...parts: ReadonlyArray<Bytes>): Promise<Bytes> =>
  new Uint8Array(await crypto.subtle.digest("SHA-256", await new Blob([Uint8Array.of(prefix), ...parts]).arrayBuffer()))

/** Resolves to the size of the signed log. Rejects with the reason if the leaf is not in that log. */
export const verifyInBrowser = async (
  { leaf, index, hashes, checkpoint }: Proof,
  verifierKey: string
): Promise<number> => {
  if (!crypto.subtle) throw new Error("This browser verifies only over HTTPS or on loopback.")
  const [, name, typed] = /^([^+]+)\+[\da-f]{8}\+(\S{44})$/.exec(verifierKey.trim()) ?? []
  if (!typed) throw new Error("That is not a verifier key.")
  const key = await crypto.subtle.importKey("raw", fromBase64(typed).slice(1), "Ed25519", false, ["verify"])

  const [text = "", signatures = ""] = checkpoint.split("\n\n")
  const [origin, size, root] = text.split("\n")
  const isSignedBy = (line: string) =>
    crypto.subtle.verify("Ed25519", key, fromBase64(line.split(" ")[2]!).slice(4), fromText(`${text}\n`))
  const checks = await Promise.all(signatures.trim().split("\n").map(isSignedBy))
  if (origin !== name || !checks.includes(true)) throw new Error("The checkpoint is not signed by this key.")

  const path = index < Number(size) ? inclusionPath(index, Number(size)) : undefined
  let node = await sha256(0, fromText(leaf))
  for (const [step, { from }] of (path ?? []).entries()) {
    const sibling = fromBase64(hashes[step] ?? "")
    node = await (from > index ? sha256(1, node, sibling) : sha256(1, sibling, node))
  }
  if (!path || btoa(String.fromCharCode(...node)) !== root) throw new Error("The receipt is not in the signed log.")
  return Number(size)
}
