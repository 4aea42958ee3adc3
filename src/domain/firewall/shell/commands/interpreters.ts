/** Interpreters of other languages. */
import { judgeSource } from "../code.ts"
import { judgeWrite } from "../fileEffects.ts"
import { DOWNLOAD } from "../placeholders.ts"
import { runDownload } from "../rules.ts"
import { leadingOptionsOf } from "./options.ts"
import type { Program, Programs } from "./program.ts"
import { scriptAt } from "./shells.ts"

const evaluatesInput = /\b(exec|eval)\s?\((sys\.stdin|open\(0|STDIN|.{0,30}readFileSync\(0)/

const interpreter =
  (codeFlags: string, otherValueFlags: string): Program =>
  ({ name, args, stdin, shell }) => {
    const module = name.startsWith("py") ? args.slice(0, 3).indexOf("-m") : -1
    if (module >= 0) return shell.fork().run(args.slice(module + 1), stdin)
    const { operands, values, has } = leadingOptionsOf(args, `${codeFlags} ${otherValueFlags}`)
    const inline = values(...codeFlags.split(" ")).join("\n")
    const source = inline || scriptAt(operands[0], stdin, shell)
    if (source?.trimStart().startsWith(DOWNLOAD) || (stdin.includes(DOWNLOAD) && evaluatesInput.test(inline)))
      shell.flag(runDownload)
    if (source) {
      shell.addWork(source.length)
      judgeSource(has("-p", "-pe", "--print") ? `print(${source})` : source, shell)
    }
    if (inline && has("-i")) for (const path of operands) judgeWrite(path, shell, "edit")
    // As in `python manage.py flush` and `node node_modules/.bin/prisma migrate reset`.
    if (!inline && /(manage\.py|artisan|bin\/\w+)$/.test(operands[0] ?? "") && !source)
      shell.fork().run(operands, stdin)
    if (!inline && /\bbreakwater\/dist\//.test(operands[0] ?? "")) shell.run(["breakwater", ...operands.slice(1)])
    if (/^(perl|ruby)$/.test(name) && has("-p") && !has("-i"))
      return shell.run(["sed", "-e", inline, ...operands], stdin)
    return undefined
  }

export const interpreters: Programs = {
  "python pypy py ipython": interpreter("-c", "-W -X"),
  "node nodejs tsx bun": interpreter("-e -p -pe --eval --print", "-r --require --import"),
  "perl ruby": interpreter("-e -E", "-I -M -r"),
  php: interpreter("-r", "-d"),
  "awk gawk mawk": ({ args, shell }) => {
    for (const arg of args) if (arg.includes("system(")) judgeSource(arg, shell)
  }
}
