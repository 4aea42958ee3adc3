import { randomUUID } from "node:crypto"

let prefix = ""
let prefixMillis = 0

/** Returns a version 7 UUID. It starts with the time only so that inserts go to the end of a store's index. */
export const newReceiptId = (): string => {
  const nowMillis = Date.now()
  if (nowMillis !== prefixMillis) {
    const time = (prefixMillis = nowMillis).toString(16).padStart(12, "0")
    prefix = `${time.slice(0, 8)}-${time.slice(8)}-7`
  }
  return prefix + randomUUID().slice(prefix.length)
}

export const RECEIPT_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/

export const isReceiptId = (text: string): boolean => RECEIPT_ID.test(text)
