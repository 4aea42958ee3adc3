/** Harmless programs whose output can become a path or a command. */
import { baseName, parentOf } from "../paths.ts"
import { FILE, hasUnknowns, UNKNOWN } from "../placeholders.ts"
import { secretAt } from "../secrets.ts"
import { valueOf } from "../variables.ts"
import { optionsOf } from "./options.ts"
import type { Program, Programs } from "./program.ts"
import { readers } from "./readers.ts"

const setupTools =
  /^(ssh-agent|gpg-agent|keychain|dircolors|lesspipe|dbus-launch|resize|path_helper|register-python-.*)$/
const setupWords =
  /^(--)?(init|hook|env|shellenv|activate|completions?|docker-env|signin|export(-credentials)?|bash|zsh|alias|shell\..*)$/

/** Matches the last step of loading a file of settings, as in `sed 's/^/export /'`. */
const loadsSettings = /(^|\/)\.env(\.\w+)?$|^s.\^.export /

/** Whether the call prints shell setup code, of the kind that people pass to `eval "$(…)"`. */
export const printsSetup = (name: string, args: ReadonlyArray<string>): boolean =>
  setupTools.test(name) || args.some((arg) => (readers.has(name) ? loadsSettings : setupWords).test(arg))

const unescape = (text: string): string =>
  /\\(x[\da-f]|[0-7]{2})/i.test(text) ? UNKNOWN : text.replace(/\\[n0]/g, "\n").replaceAll("\\t", " ")

const printf: Program = ({ args, shell }) => {
  const [variable, [format = "", ...values]] = args[0] === "-v" ? [args[1], args.slice(2)] : [undefined, args]
  let output = ""
  for (let used = 0, before = -1; used > before && (before < 0 || used < values.length);) {
    before = used
    shell.addWork(format.length)
    output += unescape(format).replace(/%[-\d.]{0,9}[a-z]/g, () => values[used++] ?? "")
  }
  if (variable === undefined) return output
  shell.set(variable, output)
  return ""
}

const lastOperand = (args: ReadonlyArray<string>): string => optionsOf(args).operands.at(-1) ?? UNKNOWN

export const outputs: Programs = {
  echo: ({ args }) => {
    const [first = ""] = args
    const hasFlags = /^-[neE]+$/.test(first)
    const text = `${args.slice(hasFlags ? 1 : 0).join(" ")}\n`
    return hasFlags && first.includes("e") ? unescape(text) : text
  },
  printf,
  cat: ({ args, stdin, shell }) => {
    const paths = args.filter((arg) => !/^-./.test(arg))
    const contents = paths.map((path) => (path === "-" ? stdin : (shell.read(path) ?? (secretAt(path, shell) || FILE))))
    for (const content of contents) shell.addWork(content.length)
    return paths.length === 0 ? stdin : contents.join("\n")
  },
  "svn hg": ({ args: [verb, ...rest], shell }) => (verb === "cat" ? shell.run([verb, ...rest]) : undefined),
  "sort uniq tac pv envsubst dos2unix": ({ stdin }) => stdin || UNKNOWN,
  ls: ({ args }) => {
    const { operands, has } = optionsOf(args)
    if (has("-d")) return operands.join("\n")
    return operands.some((path) => path !== "*" && /[*?]|.\.\w+$/.test(path)) ? UNKNOWN : "*\n"
  },
  pwd: ({ shell }) => shell.cwd,
  whoami: ({ shell }) => valueOf("USER", shell),
  mktemp: ({ shell }) => {
    shell.write(`/tmp/tmp.${UNKNOWN}`, "")
    return `/tmp/tmp.${UNKNOWN}`
  },
  mkdir: ({ args, shell }) => {
    for (const path of optionsOf(args, "-m").operands) shell.write(path, "")
    return ""
  },
  "realpath readlink": ({ args, shell }) => shell.resolve(lastOperand(args)),
  dirname: ({ args }) => {
    const path = lastOperand(args)
    return path.includes("/") ? parentOf(path) : hasUnknowns(path) ? UNKNOWN : "."
  },
  which: ({ args }) => `/usr/bin/${baseName(lastOperand(args))}`,
  "[ test": ({ args, shell }) => {
    const path = args[args.findIndex((arg) => /^-[efs]$/.test(arg)) + 1]
    if (path) (shell.analysis.tested ??= new Set()).add(shell.resolve(path))
    return ""
  },
  "true false : sleep exit": () => ""
}
