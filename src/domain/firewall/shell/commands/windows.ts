/** Recognises well-known destructive commands of PowerShell and cmd. It splits words, and parses neither language. */
import { judgeDelete } from "../fileEffects.ts"
import { DOWNLOAD, ENVIRONMENT, TOKEN, UNKNOWN, UNSET } from "../placeholders.ts"
import { formatDisk, runDownload } from "../rules.ts"
import { isSecretVariable, judgeShown } from "../secrets.ts"
import type { Shell } from "../shell.ts"
import type { Program, Programs } from "./program.ts"

const homeNames = new RegExp(`^(~|\\$HOME|%USERPROFILE%|(\\$env|${UNSET}):USERPROFILE)(?=/|$)`, "i")

const asPosix = (path: string, home: string): string =>
  path
    .replaceAll("\\", "/")
    .replace(homeNames, () => home)
    .replace(/^(%SystemRoot%|%windir%)/i, "/c/Windows")
    .replace(/^[a-z]:(?=\/|$)/i, "/c")

const isRecursive = (args: ReadonlyArray<string>): boolean =>
  args.some((arg) => /^(\/s(\/\w)?|-f?r(f|e\w*)?|--recursive)$/i.test(arg))

/** Returns the paths among the arguments. With a filter, only some unknown files are affected. */
const pathsIn = (args: ReadonlyArray<string>, shell: Shell): ReadonlyArray<string> =>
  args.some((arg) => /^-(Include|Filter)$/i.test(arg))
    ? [UNKNOWN]
    : args.filter((arg) => !/^(-|(\/\w){1,5}$)/.test(arg)).map((path) => asPosix(path.trim(), shell.analysis.home))

const remove: Program = ({ name, args, stdin, shell }) => {
  if (args.some((arg) => /^-WhatIf$/i.test(arg)) || (name === "rmdir" && !isRecursive(args))) return
  const paths = pathsIn(args, shell)
  for (const path of paths.length > 0 ? paths : stdin.split("\n")) judgeDelete(path, shell, isRecursive(args))
}

const list: Program = ({ args, shell }) => {
  if (args.some((arg) => /^env:[\\*]*$/i.test(arg))) return ENVIRONMENT
  const [folder = ".", ...patterns] = pathsIn(args, shell)
  return patterns.length > 0 || folder === UNKNOWN ? UNKNOWN : folder.includes("*") ? folder : `${folder}/*`
}

/** A here-string, a comment, a separator or a word. */
const tokens =
  /@(["'])\r?\n[^]*?(?:\n\1@|$)|#.*|\|\||[;&|{}\n]|(?:"[^"]*"?|'[^']*'?|[$@]\{[\w:]{0,60}\}|[^\s(),;&|{}"'])+/g

const joinedPaths = /\(Join-Path ([^\s()]{1,200}) ([^\s()]{1,200})\)/gi

const wordOf = (token: string, { analysis, cwd }: Shell): string =>
  token
    .replace(/"([^"]*)"|'([^']*)'/g, "$1$2")
    .replace(/^(\$HOME\b|~)/i, () => analysis.home)
    .replace(/^\$PWD\b/i, () => cwd)
    .replace(/\$env:(\w+)$/i, (variable, name: string) => (isSecretVariable(name) ? TOKEN : variable))

/** Gives a command the name of the handler that models it. `cd` and `rm` take Windows paths here. */
const asCalled = (words: ReadonlyArray<string>, shell: Shell): ReadonlyArray<string> => {
  const [name = "", ...args] = words
  if (/^(cd|set-location)$/i.test(name)) return ["cd", ...pathsIn(args, shell)]
  if (/^write-(host|output)$/i.test(name)) return ["echo", ...args]
  if (/^(dir|ls)$/i.test(name) && /^env:/i.test(args[0] ?? "")) return ["get-childitem", ...args]
  return /^rm$/i.test(name) ? ["remove-item", ...args] : words
}

export const runPowerShell = (source: string, shell: Shell): void => {
  shell.addWork(source.length * 4)
  const child = shell.forkSpeculative()
  let words: Array<string> = []
  let input = ""
  for (const [token] of `${source.replace(joinedPaths, "$1/$2")}\n`.matchAll(tokens)) {
    if (/^[;&|{}\n]/.test(token)) {
      const output = child.run(asCalled(words, child), input)
      input = token === "|" ? output : ""
      if (token !== "|") judgeShown(output, child)
      words = []
    } else if (token === "=" && words.length === 1 && words[0]!.startsWith("$")) words = []
    else if (!token.startsWith("#")) words.push(wordOf(token, child))
  }
  // Run any words left over: an unclosed quote can swallow the final line break.
  child.run(asCalled(words, child), input)
}

/** Looks for `$env:` or a cmdlet in a position where a command could start. */
export const looksLikePowerShell = (source: string): boolean =>
  /(?:^|[;|({])[ \t]{0,40}(?:\$env:\w|(?:Get|Set|New|Remove|Test|Where|ForEach|Select|Write|Invoke)-[A-Z])/m.test(
    source
  )

const interpreter: Program = ({ args, shell }) => {
  const start = args.findIndex((arg) => /^(-c|-command|\/c|\/k)$/i.test(arg))
  if (start >= 0) runPowerShell(args.slice(start + 1).join(" "), shell)
}

export const windows: Programs = {
  "powershell pwsh cmd": interpreter,
  "remove-item ri rd rmdir del erase": remove,
  "get-childitem gci": list,
  "format-volume clear-disk": ({ shell }) => shell.flag(formatDisk),
  format: ({ args, shell }) => {
    if (args.some((arg) => /^[a-z]:$/i.test(arg))) shell.flag(formatDisk)
  },
  "iex invoke-expression": ({ args, stdin, shell }) => {
    if (stdin.includes(DOWNLOAD) || /\b(irm|iwr|invoke-(web|rest)|downloadstring)/i.test(args.join(" ")))
      shell.flag(runDownload)
  }
}
