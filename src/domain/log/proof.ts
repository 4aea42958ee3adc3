/**
 * Verifies one receipt's proof, in the format of c2sp.org/tlog-proof. The proof's extra data is the leaf, optionally
 * followed by a line that discloses the arguments and salt behind its digest.
 */

import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { normalizeNote, type Checkpoint, openCheckpoint, type Verifier } from "./checkpoint.ts"
import { digestOf } from "./digest.ts"
import { failed } from "./errors.ts"
import { PROOF_HEADER } from "./exportFiles.ts"
import { leafHash, provesInclusion } from "./merkle.ts"
import type { Receipt } from "./receipt.ts"

const Opening = Schema.Struct({ args: Schema.Json, salt: Schema.String })
export type Opening = typeof Opening.Type

export const matchesDigest = ({ args, salt }: Opening, receipt: Receipt): boolean =>
  receipt.type === "decision" && receipt.argsDigest === digestOf(args, salt)

export interface Proven {
  readonly checkpoint: Checkpoint
  readonly receipt: Receipt
  /** The call's arguments, if the proof discloses them. */
  readonly args?: Schema.Json
}

const decodeOpening = Schema.decodeOption(Schema.fromJsonString(Opening))

/** Throws `AuditFailed` unless the proof holds. */
export const verifyProof = (saved: string, trusted: ReadonlyArray<Verifier>): Proven => {
  const text = normalizeNote(saved)
  const split = text.indexOf("\n\n")
  const [header, extraLine = "", indexLine = "", ...hashes] = text.slice(0, split).split("\n")
  const [extra, index] = [/^extra (\S+)$/.exec(extraLine)?.[1], /^index (0|[1-9]\d*)$/.exec(indexLine)?.[1]]
  if (header !== PROOF_HEADER || !extra || !index)
    throw failed(`It is not a receipt's proof, which starts with the lines "${PROOF_HEADER}", "extra …" and "index …".`)

  const checkpoint = openCheckpoint(text.slice(split + 2), trusted)
  const [leaf = "", disclosed] = Buffer.from(extra, "base64").toString().split("\n")
  if (!provesInclusion(leafHash(leaf), Number(index), checkpoint, hashes))
    throw failed(`The receipt is not number ${index} of the signed log: it or its proof was changed.`)

  const receipt = JSON.parse(leaf) as Receipt
  if (disclosed === undefined) return { checkpoint, receipt }
  const opening = Option.getOrUndefined(decodeOpening(disclosed))
  if (!opening || !matchesDigest(opening, receipt))
    throw failed("The arguments in the proof are not those of its receipt.")
  return { checkpoint, receipt, args: opening.args }
}
