/** The keys that an auditor trusts. They come from the command line, and never from the evidence. */
import { existsSync, realpathSync } from "node:fs"
import { sep } from "node:path"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { openCheckpoint, parseVerifier } from "../../domain/log/checkpoint.ts"
import { usage } from "../exit.ts"
import { optional } from "../root.ts"
import { readSmall } from "./files.ts"

export const trustFlags = {
  key: optional(Flag.String("key"), "KEY", "The verifier key from `breakwater audit key`, or a file that holds it"),
  since: optional(Flag.String("since"), "CHECKPOINT", "A checkpoint of the same log that you kept earlier"),
  sinceKey: optional(Flag.String("since-key"), "KEY", "The key of that checkpoint, if the log has had a new one since")
}

export type Trust = { readonly [Name in keyof typeof trustFlags]: string | undefined }

const FROM_ITS_OWNER = "Get it from the log's owner, apart from the files: `breakwater audit key` prints it."

const keysIn = Effect.fnUntraced(function* (given: string, evidence: string | undefined) {
  const isFile = !parseVerifier(given) && existsSync(given)
  if (isFile && evidence !== undefined && realpathSync(given).startsWith(realpathSync(evidence) + sep))
    return yield* usage(
      `A key that came with the files proves nothing, since a forger would have put it there. ${FROM_ITS_OWNER}`
    )
  const verifier = parseVerifier(isFile ? yield* readSmall(given) : given)
  if (verifier) return [verifier]
  return yield* usage(
    `The key is neither a verifier key, which reads name+id+base64, nor a file that holds one. ${FROM_ITS_OWNER}`
  )
})

/** A retired key is trusted for the earlier checkpoint alone, since it may have been retired for a leak. */
export const trustIn = Effect.fnUntraced(function* ({ key, since, sinceKey }: Trust, evidence?: string) {
  if (key === undefined) return yield* usage(`Give the verifier key with --key. ${FROM_ITS_OWNER}`)
  const trusted = yield* keysIn(key, evidence)
  if (since === undefined) return { trusted, earlier: undefined }
  const signers = sinceKey === undefined ? trusted : yield* keysIn(sinceKey, evidence)
  return { trusted, earlier: openCheckpoint(yield* readSmall(since), signers, "The earlier checkpoint") }
})
