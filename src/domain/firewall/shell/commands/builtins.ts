/** The commands that change the shell's own state. */
import { isWithin } from "../paths.ts"
import { SEPARATOR, derivedFrom, ENVIRONMENT, FILE, hasUnknowns, UNKNOWN } from "../placeholders.ts"
import { secretsIn } from "../secrets.ts"
import { setArguments, valueOf } from "../variables.ts"
import { optionsOf } from "./options.ts"
import type { Program, Programs } from "./program.ts"

const cd: Program = ({ args, shell }) => {
  const [operand = valueOf("HOME", shell)] = optionsOf(args).operands
  const from = shell.cwd
  const to = shell.resolve(operand === "-" ? valueOf("OLDPWD", shell) : operand)
  const isSure = shell.exitsOnError || isWithin(from, to) || to === "/tmp" || shell.read(to) !== undefined
  if (!isSure) shell.cwdOnFailure ??= from
  if (to === shell.cwdOnFailure || (isSure && operand.startsWith("/"))) shell.cwdOnFailure = undefined
  shell.set("OLDPWD", from)
  shell.cwd = to
  return ""
}

const FOLDER_STACK = "(folders)"

export const builtins: Programs = {
  "cd chdir set-location": cd,
  pushd: (call) => {
    call.shell.set(FOLDER_STACK, `${call.shell.get(FOLDER_STACK) ?? ""}${SEPARATOR}${call.shell.cwd}`)
    return cd(call)
  },
  popd: (call) => {
    const stack = call.shell.get(FOLDER_STACK) ?? ""
    call.shell.addWork(stack.length)
    call.shell.set(FOLDER_STACK, stack.slice(0, Math.max(0, stack.lastIndexOf(SEPARATOR))))
    return cd({ ...call, args: [stack.slice(stack.lastIndexOf(SEPARATOR) + 1) || UNKNOWN] })
  },
  set: ({ args, shell }) => {
    if (args.length === 0) return ENVIRONMENT
    const options = optionsOf(args, "-o")
    shell.exitsOnError = options.has("-e") || options.values("-o").includes("errexit") || shell.exitsOnError
    shell.refusesUnset = options.has("-u") || options.values("-o").includes("nounset") || shell.refusesUnset
    if (args.includes("+e")) shell.exitsOnError = false
    if (args.includes("+u")) shell.refusesUnset = false
    if (args[0] === "--") setArguments(args.slice(1), shell)
    return ""
  },
  shift: ({ args: [count = "1"], shell }) => {
    const all = valueOf("@", shell)
    shell.addWork(all.length)
    if (all.includes(SEPARATOR) || !hasUnknowns(all)) setArguments(all.split(SEPARATOR).slice(Number(count)), shell)
    return ""
  },
  unset: ({ args, shell }) => {
    for (const name of optionsOf(args).operands) shell.set(name, "")
    return ""
  },
  "read mapfile readarray": ({ args, stdin, shell }) => {
    const names = optionsOf(args, "-d -n -N -p -u").operands
    const line = stdin.trim()
    const isKnown = names.length === 1 && line !== "" && !line.includes("\n") && !line.includes(FILE)
    for (const name of names) shell.set(name, isKnown ? line : derivedFrom(stdin))
    // The last name gets the rest of the line, which in `KEY=value` is the value.
    if (names.length > 1 && secretsIn(stdin)) shell.set(names.at(-1)!, secretsIn(stdin))
    return ""
  }
}
