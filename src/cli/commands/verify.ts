import { existsSync, statSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { styleText } from "node:util"
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Checkpoint, Verifier } from "../../domain/log/checkpoint.ts"
import { AuditFailed, failed } from "../../domain/log/errors.ts"
import { CHECKPOINT, HASHES, LEFT_OUT, RECEIPTS } from "../../domain/log/exportFiles.ts"
import { verifyProof } from "../../domain/log/proof.ts"
import { type Verified, verifyLog } from "../../domain/log/verify.ts"
import { inQuotes, visible } from "../../domain/util/text.ts"
import { linesIn, readSmall } from "../audit/files.ts"
import { trustFlags, readTrustFlags } from "../audit/trust.ts"
import { usage } from "../exit.ts"
import { count, plural } from "../output/format.ts"
import { progressBar } from "../output/progress.ts"
import { receiptInFull } from "../output/receipts.ts"
import { print, toJson } from "../root.ts"

const verified = styleText(["bold", "green"], "Verified")

const ROLLBACK =
  "This cannot show a rollback: whoever has the signing key could have cut or rewritten the log, and signed it again. Only an earlier checkpoint, kept elsewhere, can show that. Keep this one, and give it to --since next time."

const summaryOf = (
  { origin, size, pruned, since, signedLate, dropped, unvouchedKeys }: Verified,
  unsigned: number
): string =>
  [
    `${verified} ${plural(size - pruned, "receipt")} of ${visible(origin)}.`,
    unsigned > 0 &&
      `Left out of this export: ${plural(unsigned, "newer receipt")}, not signed yet when it was made. Export again with the signing key.`,
    pruned > 0 && `The ${count(pruned)} before them were pruned, as the log itself records. Their hashes are verified.`,
    signedLate > 0 &&
      `Signed late: ${plural(signedLate, "receipt")}, written without the key. Anybody who could write the store could have added those.`,
    dropped > 0 && `Dropped in an outage: ${plural(dropped, "receipt")} of stopped steps.`,
    unvouchedKeys > 0 &&
      "The key was changed without the old one, so the new one vouches only for what the store held by then.",
    since === null
      ? ROLLBACK
      : `The log extends the earlier checkpoint, of ${plural(since, "receipt")}. Only a later one, kept elsewhere, can show a rollback of the rest.`
  ]
    .filter(Boolean)
    .join("\n")

const decodeLeftOut = Schema.decodeEffect(Schema.fromJsonString(Schema.Struct({ unsigned: Schema.Int })))

/** No signature covers this file, so it is the exporter's own word. */
const unsignedIn = (path: string) =>
  existsSync(path)
    ? Effect.mapBoth(Effect.flatMap(readSmall(path), decodeLeftOut), {
        onSuccess: ({ unsigned }) => unsigned,
        onFailure: () => failed(`Its ${LEFT_OUT} is damaged.`)
      })
    : Effect.succeed(0)

const verifyFolder = Effect.fnUntraced(function* (
  folder: string,
  trusted: ReadonlyArray<Verifier>,
  earlier: Checkpoint | undefined
) {
  const [checkpoint, receipts, hashes] = [join(folder, CHECKPOINT), join(folder, RECEIPTS), join(folder, HASHES)]
  const missing = [checkpoint, receipts].find((path) => !existsSync(path))
  if (missing) return yield* failed(`${inQuotes(folder)} has no file called ${basename(missing)}.`)
  const note = yield* Effect.mapError(readSmall(checkpoint), ({ message }) => failed(message))

  const result = yield* Effect.tryPromise({
    try: async () => {
      using bar = progressBar("Verifying", statSync(receipts).size)
      const exported = {
        checkpoint: note,
        receipts: linesIn(receipts, bar.advance),
        hashes: existsSync(hashes) ? linesIn(hashes) : undefined
      }
      return await verifyLog(exported, trusted, earlier)
    },
    catch: (error) =>
      error instanceof AuditFailed ? error : failed(`The files cannot be read: ${visible((error as Error).message)}.`)
  })
  const unsigned = yield* unsignedIn(join(folder, LEFT_OUT))
  yield* print({ verified: true, ...result, unsigned }, () => summaryOf(result, unsigned))
})

const verifyOne = Effect.fnUntraced(function* (path: string, trusted: ReadonlyArray<Verifier>) {
  const proven = verifyProof(yield* readSmall(path), trusted)
  const { receipt, checkpoint, args } = proven
  yield* print({ verified: true, ...proven }, () =>
    [
      `${verified} receipt ${receipt.index} of the ${count(checkpoint.size)} in ${visible(checkpoint.origin)}.`,
      receiptInFull(receipt),
      ...(args === undefined ? [] : [`Its arguments were ${toJson(args)}`]),
      "A proof cannot show that a receipt was signed late, or a rollback. That takes an export, and an earlier checkpoint kept elsewhere."
    ].join("\n")
  )
})

export const verify = Command.make(
  "verify",
  {
    path: Argument.String("path").pipe(
      Argument.withDescription("A folder from `audit export`, or a file from `audit prove`")
    ),
    ...trustFlags
  },
  Effect.fnUntraced(
    function* ({ path: given, ...trust }) {
      if (!existsSync(given)) return yield* usage(`There is no ${inQuotes(given)}.`)
      if (/\.zip$/i.test(given))
        return yield* usage(`Unzip ${inQuotes(given)} first, and give the folder that it makes.`)
      const path = [RECEIPTS, CHECKPOINT].includes(basename(given)) && statSync(given).isFile() ? dirname(given) : given
      const isFolder = statSync(path).isDirectory()
      const { trusted, earlier } = yield* readTrustFlags(trust, isFolder ? path : undefined)
      if (isFolder) return yield* verifyFolder(path, trusted, earlier)
      if (earlier) return yield* usage("--since needs a whole export, and this is one receipt's proof.")
      yield* verifyOne(path, trusted)
    },
    Effect.catchDefect((defect) => (defect instanceof AuditFailed ? Effect.fail(defect) : Effect.die(defect))),
    Effect.catchTag("AuditFailed", ({ message }) => Effect.fail(failed(`Not verified. ${message}`)))
  )
).pipe(
  Command.withDescription("Verify exported receipts, with no store and no network"),
  Command.withExamples([{ command: "breakwater verify ./receipts --key KEY --since ./last-month/checkpoint" }])
)
