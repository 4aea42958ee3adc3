/** Signs a webhook as https://www.standardwebhooks.com describes. */
import { createHmac, randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import type { Batch } from "../fleet/batch.ts"
import type { StoreAccess } from "../fleet/storeAccess.ts"

const PREFIX = "whsec_"
const ITEM = "webhook secret"

export const SECRET_FORM = `${PREFIX} and 24 or more bytes in base64`

/** Several secrets, with spaces between them, all sign. That lets a receiver change to a new one. */
export const isWebhookSecret = (given: string): boolean => /^(whsec_[\da-z+/]{32,}={0,2}(\s+|$))+$/i.test(given)

export const signatureHeaders = (secrets: string | undefined, id: string, body: string) => {
  const timestamp = String(Math.floor(Date.now() / 1000))
  const sign = (secret: string) =>
    createHmac("sha256", Buffer.from(secret.slice(PREFIX.length), "base64"))
      .update(`${id}.${timestamp}.${body}`)
      .digest("base64")
  const signatures = secrets?.match(/\S+/g)?.map((secret) => `v1,${sign(secret)}`)
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    ...(signatures && { "webhook-signature": signatures.join(" ") })
  }
}

/** The secret that a whole fleet signs with unless it is given one. It is made at first use. */
export const storedWebhookSecret = Effect.fnUntraced(function* ({
  access,
  batch
}: {
  access: StoreAccess
  batch: Batch
}) {
  const known = yield* access.read([], ({ items }) => items.get(ITEM), { names: [ITEM] })
  if (known !== undefined) return known
  return yield* batch.run({ names: [ITEM] }, ({ items }) => {
    if (items.get(ITEM) === undefined) items.put(ITEM, PREFIX + randomBytes(32).toString("base64"))
    return items.get(ITEM)!
  })
})
