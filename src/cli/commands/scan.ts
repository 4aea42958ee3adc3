import { statSync } from "node:fs"
import { join } from "node:path"
import { styleText } from "node:util"
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { visible } from "../../domain/util/text.ts"
import { Failure, usage } from "../exit.ts"
import { toggle } from "../flags.ts"
import { plural } from "../output/format.ts"
import { table } from "../output/table.ts"
import { print } from "../root.ts"
import { type Finding, type Scan, scanFolder } from "../scan/scanFolder.ts"

const render = ({ findings, files, skipped }: Scan, pathOf: (file: string) => string): string => {
  const [heading, ...rows] = table<Finding>(
    [
      { title: "WHERE", cell: ({ file, line }) => `${pathOf(file)}:${line}` },
      {
        title: "LOOKS",
        cell: ({ guarded }) => (guarded ? styleText("green", "guarded") : styleText("yellow", "unguarded"))
      },
      { title: "LIBRARY", cell: ({ library }) => visible(library) },
      { title: "FOUND", cell: ({ found }) => visible(found) }
    ],
    findings
  ).split("\n")
  const listed = findings.flatMap(({ fix }, index) =>
    fix ? [rows[index], styleText("cyan", `  ↳ ${visible(fix)}`)] : rows[index]
  )
  const unguarded = findings.filter(({ guarded }) => !guarded).length
  return [
    ...(findings.length > 0 ? [heading, ...listed, ""] : []),
    ...skipped.map(({ file, why }) => `Skipped ${pathOf(file)}: ${visible(why)}`),
    findings.length > 0
      ? `${plural(findings.length, "use")} in ${plural(files, "file")} read: ${unguarded} unguarded.`
      : `No model clients or agent frameworks in ${plural(files, "file")} read.`
  ].join("\n")
}

export const scan = Command.make(
  "scan",
  {
    dir: Argument.String("dir").pipe(
      Argument.withDescription("A folder or a file. By default this folder"),
      Argument.withDefault(".")
    ),
    check: toggle("check", "Exit with 5 if anything looks unguarded")
  },
  Effect.fnUntraced(function* ({ dir, check }) {
    const result = yield* Effect.tryPromise({
      try: () => scanFolder(dir),
      catch: (error) => usage(`Cannot scan: ${visible((error as Error).message)}`)
    })
    const isFile = statSync(dir).isFile()
    yield* print(result, () => render(result, (file) => visible(isFile ? dir : join(dir, file))))
    if (check && result.findings.some(({ guarded }) => !guarded))
      return yield* new Failure({ exit: "check", message: "" })
  })
).pipe(Command.withDescription("Find model clients in JS, TS and Python sources, and show how to guard them"))
