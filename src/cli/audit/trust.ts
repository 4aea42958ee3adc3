/** The keys that an auditor trusts. They come from the command line, and never from the evidence. */
import { existsSync, realpathSync } from "node:fs"
import { sep } from "node:path"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { parseVerifier } from "../../domain/log/checkpoint.ts"
import { usage } from "../exit.ts"
import { readSmall } from "./files.ts"

const MAX_KEYS = 100

export const keysFlag = Flag.String("key").pipe(
  Flag.withMetavar("KEY"),
  Flag.withDescription("A verifier key from `breakwater audit key`, or a file that holds it. Repeat it for older keys"),
  Flag.atMost(MAX_KEYS)
)

const FROM_ITS_OWNER = "Get it from the log's owner, apart from the files: `breakwater audit key` prints it."

const keysIn = Effect.fnUntraced(function* (given: string, evidence: string | undefined) {
  const isFile = !parseVerifier(given) && existsSync(given)
  if (isFile && evidence !== undefined && realpathSync(given).startsWith(realpathSync(evidence) + sep))
    return yield* usage(
      `A key that came with the files proves nothing, since a forger would have put it there. ${FROM_ITS_OWNER}`
    )
  const keys = (isFile ? yield* readSmall(given) : given).trim().split(/\s+/).map(parseVerifier)
  if (keys.every((key) => key !== undefined)) return keys
  return yield* usage(
    `--key is neither a verifier key, which reads name+id+base64, nor a file that holds one. ${FROM_ITS_OWNER}`
  )
})

export const trustedKeys = Effect.fnUntraced(function* (given: ReadonlyArray<string>, evidence?: string) {
  if (given.length === 0) return yield* usage(`Give the verifier key with --key. ${FROM_ITS_OWNER}`)
  return (yield* Effect.forEach(given, (key) => keysIn(key, evidence))).flat()
})
