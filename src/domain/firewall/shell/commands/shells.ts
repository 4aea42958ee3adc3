/** Programs that run shell source code. */
import { ENVIRONMENT, hasUnknowns, UNKNOWN } from "../placeholders.ts"
import type { Shell } from "../shell.ts"
import { setArguments } from "../variables.ts"
import { leadingOptionsOf } from "./options.ts"
import type { Program, Programs } from "./program.ts"

/**
 * Returns a script's text, if the command itself pipes or writes it. Returns `undefined` for any other file, including
 * a saved download or generated output, because scripts on disk are not analysed.
 */
export const scriptAt = (path: string | undefined, stdin: string, shell: Shell): string | undefined => {
  if (path === undefined || path === "-" || path === "/dev/stdin") return stdin
  const text = shell.read(path)
  const isOpaque = text !== undefined && hasUnknowns(text.trimStart().charAt(0))
  return isOpaque && !path.startsWith("/dev/fd/") ? undefined : text
}

/** Analyses a call such as `./x.sh`, if the command wrote that file earlier. */
export const runScriptFile = (path: string, args: ReadonlyArray<string>, shell: Shell): void => {
  const text = scriptAt(path, "", shell)
  if (!text) return
  const interpreter = /^#!(?:\S*\/env )?\s*(\S+)/.exec(text.slice(0, 100))?.[1] ?? "sh"
  shell.run([interpreter, path, ...args])
}

const sh: Program = ({ args, stdin, shell }) => {
  const { operands, has } = leadingOptionsOf(
    args.filter((arg) => !/^\+[a-np-z]+$/.test(arg)),
    "-o -O --rcfile --init-file"
  )
  if (has("-n", "--version", "--help")) return undefined
  const child = shell.fork()
  child.exitsOnError = has("-e")
  child.refusesUnset = has("-u")
  const [first, ...rest] = operands
  if (has("-c")) {
    setArguments(rest.slice(1), child)
    child.set("0", rest[0] ?? "sh")
    return child.runSource(first ?? "", stdin)
  }
  setArguments(has("-s") ? operands : rest.length > 0 ? rest : [UNKNOWN], child)
  const source = scriptAt(has("-s") ? undefined : first, stdin, shell)
  return source ? child.runSource(source) : undefined
}

export const shells: Programs = {
  "sh bash zsh dash ksh ash mksh fish csh tcsh": sh,
  eval: ({ args, stdin, shell }) => shell.runSource(args.slice(args[0] === "--" ? 1 : 0).join(" "), stdin),
  "source .": ({ args: [path = ""], stdin, shell }) => shell.runSource(scriptAt(path, stdin, shell) ?? ""),
  trap: ({ args, shell }) => {
    const [source = "", ...signals] = leadingOptionsOf(args).operands
    // A trap runs later, so assume that its variables are set by then.
    if (signals.length > 0) Object.assign(shell.fork(), { refusesUnset: true }).runSource(source)
    return ""
  },
  tmux: ({ args: [verb = "", ...rest], shell }) => {
    if (/^show-?env/.test(verb) && leadingOptionsOf(rest, "-t").operands.length === 0) return ENVIRONMENT
    if (!/^(new|split|send|run)/.test(verb)) return undefined
    const words = leadingOptionsOf(rest, "-s -t -n -c").operands.filter((word) => word !== "Enter" && word !== "C-m")
    shell.forkSpeculative().runSource(words.join(" "))
    return undefined
  },
  "at batch": ({ stdin, shell }) => shell.fork().runSource(stdin)
}
