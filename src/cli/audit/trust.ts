/** The keys that an auditor trusts. They come from the command line, and never from the evidence. */
import { existsSync, realpathSync } from "node:fs"
import { sep } from "node:path"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { openCheckpoint, parseVerifier } from "../../domain/log/checkpoint.ts"
import { usage } from "../exit.ts"
import { optional } from "../flags.ts"
import { readSmall } from "./files.ts"

export const trustFlags = {
  key: optional(Flag.String("key"), "KEY", "The verifier key from `breakwater audit key`, or a file that holds it"),
  since: optional(Flag.String("since"), "CHECKPOINT", "A checkpoint of the same log that you kept earlier"),
  sinceKey: optional(Flag.String("since-key"), "KEY", "The key of that checkpoint, if the log has had a new one since")
}

export type Trust = { readonly [Name in keyof typeof trustFlags]: string | undefined }

const KEY_HINT = "Get it from the log's owner, apart from the files: `breakwater audit key` prints it."

const readVerifierKeys = Effect.fnUntraced(function* (given: string, exportFolder: string | undefined) {
  const isFile = !parseVerifier(given) && existsSync(given)
  if (isFile && exportFolder !== undefined && realpathSync(given).startsWith(realpathSync(exportFolder) + sep))
    return yield* usage(
      `A key that came with the files proves nothing, since a forger would have put it there. ${KEY_HINT}`
    )
  const verifier = parseVerifier(isFile ? yield* readSmall(given) : given)
  if (verifier) return [verifier]
  return yield* usage(
    `The key is neither a verifier key, which reads name+id+base64, nor a file that holds one. ${KEY_HINT}`
  )
})

/** The `--since-key` key is trusted only for the earlier checkpoint, because it may have been retired after a leak. */
export const readTrustFlags = Effect.fnUntraced(function* ({ key, since, sinceKey }: Trust, exportFolder?: string) {
  if (key === undefined) return yield* usage(`Give the verifier key with --key. ${KEY_HINT}`)
  const trusted = yield* readVerifierKeys(key, exportFolder)
  if (since === undefined) return { trusted, earlier: undefined }
  const signers = sinceKey === undefined ? trusted : yield* readVerifierKeys(sinceKey, exportFolder)
  return { trusted, earlier: openCheckpoint(yield* readSmall(since), signers, "The earlier checkpoint") }
})
