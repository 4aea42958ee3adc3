import { appendFileSync, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { failed } from "../../domain/log/errors.ts"
import { CHECKPOINT, HASHES, LEFT_OUT, leftOutFile, linesFor, RECEIPTS } from "../../domain/log/exportFiles.ts"
import { inQuotes, visible } from "../../domain/util/text.ts"
import { Audit } from "../../services/Audit.ts"
import { usage } from "../exit.ts"
import { plural } from "../output/format.ts"
import { progressBar } from "../output/progress.ts"
import { print } from "../root.ts"
import { signedState } from "./state.ts"

const onDisk = (write: () => void) =>
  Effect.try({
    try: write,
    catch: (error) => usage(`The export cannot be written: ${visible((error as Error).message)}.`)
  })

/** Copies the log as stored and signs nothing again, so the export of a tampered store fails verification. */
export const exportLog = Effect.fnUntraced(function* (folder: string) {
  const audit = yield* Audit
  const { checkpoint, signedSize, size, pruned, problem } = yield* signedState()
  yield* onDisk(() => {
    // Never overwrite an earlier export: its checkpoint is needed to detect a rollback.
    if (existsSync(folder) && readdirSync(folder).length > 0)
      throw new Error(`${inQuotes(folder)} is not empty. Name a new folder`)
    mkdirSync(folder, { recursive: true })
    for (const file of [RECEIPTS, HASHES]) writeFileSync(join(folder, file), "")
  })

  using bar = progressBar("Exporting", signedSize)
  for (let from = 0; from < signedSize;) {
    const page = yield* audit.leaves({ from, to: signedSize })
    yield* onDisk(() => {
      const { receipts, hashes } = linesFor(page, pruned)
      appendFileSync(join(folder, HASHES), hashes)
      appendFileSync(join(folder, RECEIPTS), receipts)
    })
    bar.advance(page.length)
    from = (page.at(-1)?.index ?? signedSize) + 1
  }
  bar[Symbol.dispose]()
  if ((yield* audit.state()).pruned !== pruned)
    return yield* failed("The log was pruned during the export. Export it again.")
  if (size > signedSize) yield* onDisk(() => writeFileSync(join(folder, LEFT_OUT), leftOutFile(signedSize, size)))
  // Write the checkpoint last, so that an interrupted export has none.
  yield* onDisk(() => writeFileSync(join(folder, CHECKPOINT), checkpoint))

  const result = { folder, receipts: signedSize - pruned, pruned, unsigned: size - signedSize }
  const leftOut =
    result.unsigned > 0 ? `\nLeft out, since they are not signed yet: ${plural(result.unsigned, "newer receipt")}.` : ""
  if (leftOut && problem) yield* Console.error(problem)
  yield* print(
    result,
    () =>
      `Exported ${plural(result.receipts, "receipt")} to ${visible(folder)}.${leftOut}\nTo verify them: breakwater verify ${/^[\w./-]+$/.test(folder) ? folder : "DIR"} --key KEY`
  )
})
