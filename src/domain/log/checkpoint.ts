/** Checkpoints and their keys, as in c2sp.org/tlog-checkpoint and c2sp.org/signed-note. */
import { createPublicKey, hash, type KeyObject, sign, verify } from "node:crypto"
import { inQuotes } from "../util/text.ts"
import { failed } from "./errors.ts"
import { isHash, type TreeHead } from "./merkle.ts"

const ED25519 = 1
const ID_BYTES = 4
const MAX_SIGNATURES = 100

export interface Verifier {
  /** The key's name. For Breakwater's keys, it is also the origin of the log. */
  readonly name: string
  readonly id: Buffer
  readonly publicKey: KeyObject
  /** The verifier key in its text form, `name+id+key`. */
  readonly text: string
}

export interface Signer extends Verifier {
  readonly privateKey: KeyObject
}

export interface Checkpoint extends TreeHead {
  readonly origin: string
}

const verifierOf = (name: string, publicKey: KeyObject): Verifier => {
  const typed = Buffer.concat([Buffer.of(ED25519), Buffer.from(publicKey.export({ format: "jwk" }).x!, "base64url")])
  const id = hash("sha256", Buffer.concat([Buffer.from(`${name}\n`), typed]), "buffer").subarray(0, ID_BYTES)
  return { name, id, publicKey, text: `${name}+${id.toString("hex")}+${typed.toString("base64")}` }
}

export const signerOf = (name: string, privateKey: KeyObject): Signer => ({
  ...verifierOf(name, createPublicKey(privateKey)),
  privateKey
})

/** Returns `undefined` if the text is not an Ed25519 verifier key, or if its id does not match its name and key. */
export const parseVerifier = (text: string): Verifier | undefined => {
  const [, name, id, key] = /^([^\s+]+)\+([\da-f]{8})\+([a-z\d+/]{44})$/i.exec(text.trim()) ?? []
  if (!name) return undefined
  const x = Buffer.from(key!, "base64").subarray(1).toString("base64url")
  const verifier = verifierOf(name, createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" }))
  return verifier.text === `${name}+${id!.toLowerCase()}+${key}` ? verifier : undefined
}

export const signCheckpoint = ({ origin, size, root }: Checkpoint, signers: ReadonlyArray<Signer>): string => {
  const text = `${origin}\n${size}\n${root}\n`
  const lineOf = ({ name, id, privateKey }: Signer) =>
    `— ${name} ${Buffer.concat([id, sign(null, Buffer.from(text), privateKey)]).toString("base64")}\n`
  return `${text}\n${signers.map(lineOf).join("")}`
}

/**
 * Undoes an editor's changes to line endings and whitespace. A signed note has no carriage return or trailing space.
 */
export const normalizeNote = (saved: string): string => `${saved.trim().replace(/[ \t]*\r?\n|\r/g, "\n")}\n`

const labelOf = ({ name, id }: Pick<Verifier, "name" | "id">): string => inQuotes(`${name}+${id.toString("hex")}`)

/**
 * Verifies and parses a checkpoint. Throws `AuditFailed` unless a trusted key signed it. `what` names it in messages.
 */
export const openCheckpoint = (
  saved: string,
  trusted: ReadonlyArray<Verifier>,
  what = "The checkpoint"
): Checkpoint => {
  const note = normalizeNote(saved)
  const split = note.lastIndexOf("\n\n")
  const text = note.slice(0, split + 1)
  const lines = note.slice(split + 2, -1).split("\n")
  const signatures = lines.flatMap((line) => {
    const [, name, encoded = ""] = /^— (\S+) (\S{8,})$/.exec(line) ?? []
    const bytes = Buffer.from(encoded, "base64")
    if (!name || bytes.toString("base64") !== encoded) return []
    return { name, id: bytes.subarray(0, ID_BYTES), bytes: bytes.subarray(ID_BYTES) }
  })
  if (split < 0 || signatures.length !== lines.length || lines.length > MAX_SIGNATURES)
    throw failed(`${what} is not a signed note: a text, a blank line, and up to ${MAX_SIGNATURES} signature lines.`)

  const known = signatures.flatMap(({ name, id, bytes }) =>
    trusted
      .filter((key) => key.name === name && key.id.equals(id))
      .map((key) => ({ key, isValid: verify(null, Buffer.from(text), key.publicKey, bytes) }))
  )
  if (known.length === 0) {
    throw failed(
      `${what} is not signed by the key given. It is signed as ${signatures.slice(0, 3).map(labelOf).join(" and ")}, and the key is ${trusted.map(labelOf).join(" or ")}.`
    )
  }
  if (known.some(({ isValid }) => !isValid)) throw failed(`${what} was changed: its signature does not match its text.`)

  const [origin = "", size = "", root = ""] = text.split("\n")
  if (!/^(0|[1-9]\d{0,14})$/.test(size) || !isHash(root)) throw failed(`${what} does not give a size and a root hash.`)
  if (!known.some(({ key }) => key.name === origin)) throw failed(`${what} is of another log, ${inQuotes(origin)}.`)
  return { origin, size: Number(size), root }
}
