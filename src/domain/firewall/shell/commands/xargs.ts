/** Programs that run a command on each of a list of items. */
import { FILE, UNKNOWN } from "../placeholders.ts"
import { substituted } from "./find.ts"
import { leadingOptionsOf } from "./options.ts"
import type { Programs } from "./program.ts"

const itemsOf = (input: string, separator: RegExp): Array<string> =>
  (input.trim().replaceAll(FILE, UNKNOWN) || UNKNOWN).split(separator)

export const xargsAndParallel: Programs = {
  "xargs gxargs": ({ args, stdin, shell }) => {
    const { operands, values, has } = leadingOptionsOf(
      args,
      "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-lines"
    )
    // `-i {}` is a common slip for `-I {}`.
    const given = has("-i") && operands[0] === "{}" ? operands.slice(1) : operands
    const command = given.length > 0 ? given : ["echo"]
    const placeholder = values("-I", "-J", "--replace")[0] || (has("-i", "--replace") ? "{}" : undefined)
    if (placeholder === undefined) return shell.fork().run([...command, ...itemsOf(stdin, /\s+/)])
    return itemsOf(stdin, /\n/)
      .map((item) => shell.fork().run(substituted(command, placeholder, item, shell)))
      .join("")
  },
  parallel: ({ args, stdin, shell }) => {
    const { operands } = leadingOptionsOf(args, "-j -P -n -N -S -a -I --jobs --colsep --joblog --halt --timeout")
    const list = operands.findIndex((operand) => operand.startsWith(":::"))
    const command = (list < 0 ? operands : operands.slice(0, list)).join(" ")
    const template = command.includes("{}") ? command : `${command} {}`
    const items = list < 0 ? itemsOf(command ? stdin : stdin.replaceAll(FILE, ":"), /\n/) : operands.slice(list + 1)
    for (const item of items) shell.fork().runSource(substituted([template], "{}", item, shell).join(""))
  }
}
