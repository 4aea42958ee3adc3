/**
 * The batches in which receipts wait for their place in the log.
 *
 * Whoever can write to the store can add a batch, and a sequencer must not sign that as the key's own word. So a writer
 * that has the key authenticates its batch, and any other is marked as signed late.
 */
import { createHmac } from "node:crypto"
import * as Predicate from "effect/Predicate"
import { objectOf, parseJson } from "../wire/json.ts"
import type { Signer } from "./checkpoint.ts"
import type { Draft } from "./receipt.ts"
import { isReceiptId, newReceiptId } from "./receiptId.ts"

/** One commit's receipts. Ids grow in the order in which batches were added. */
export interface QueuedBatch {
  readonly id: number
  readonly text: string
}

export interface ReceiptBatch {
  /** When it was committed. */
  readonly atMillis: number
  readonly drafts: ReadonlyArray<Draft>
}

const secrets = new WeakMap<Signer, Buffer>()

const macOf = (body: string, signer: Signer): string => {
  if (!secrets.has(signer)) {
    const seed = signer.privateKey.export({ format: "jwk" }).d!
    secrets.set(signer, createHmac("sha256", seed).update(`${signer.name} queue`).digest())
  }
  return createHmac("sha256", secrets.get(signer)!).update(body).digest("base64")
}

export const encodeBatch = (batch: ReceiptBatch, signer: Signer | undefined): string => {
  const body = JSON.stringify(batch)
  return `${signer ? macOf(body, signer) : ""}\n${body}`
}

const isDraft = (draft: unknown): boolean => {
  const { id, agent = "", follows = [], salt } = objectOf(draft)
  const areIds = [id, salt ?? id].every((each) => Predicate.isString(each) && isReceiptId(each))
  return areIds && Predicate.isString(agent) && Array.isArray(follows) && follows.every(Predicate.isString)
}

/** A damaged batch must not hold up those behind it, so it becomes the receipt of a gap. */
const readWithCare = (body: string, nowMillis: number): ReceiptBatch => {
  const { atMillis, drafts } = objectOf(parseJson(body))
  const isTime = Predicate.isNumber(atMillis) && !Number.isNaN(new Date(atMillis).getTime())
  if (isTime && Array.isArray(drafts) && drafts.every(isDraft)) return { atMillis, drafts }
  return { atMillis: nowMillis, drafts: [{ type: "gap", id: newReceiptId(), count: 1 }] }
}

export const decodeBatch = (text: string, signers: ReadonlyArray<Signer>, nowMillis: number) => {
  const split = text.indexOf("\n")
  const [mac, body] = [text.slice(0, Math.max(0, split)), text.slice(split + 1)]
  const isAuthentic = signers.some((signer) => macOf(body, signer) === mac)
  const batch: ReceiptBatch = isAuthentic ? JSON.parse(body) : readWithCare(body, nowMillis)
  return { ...batch, isAuthentic, hasMac: mac !== "" }
}
