/** The classic wipes of PowerShell and cmd. Neither language is parsed: statements are only split into words. */
import { deletes } from "../damage.ts"
import { DOWNLOAD, UNSET } from "../marks.ts"
import { formatDisk, runDownload } from "../rules.ts"
import type { Program, Programs } from "./program.ts"

const homeNames = new RegExp(`^(~|\\$HOME|%USERPROFILE%|(\\$env|${UNSET}):USERPROFILE)(?=/|$)`, "i")

const asPosix = (path: string, home: string): string =>
  path
    .replaceAll("\\", "/")
    .replace(homeNames, () => home)
    .replace(/^(%SystemRoot%|%windir%)/i, "/c/Windows")
    .replace(/^[a-z]:(?=\/|$)/i, "/c")

const remove: Program = ({ name, args, shell }) => {
  const isRecursive = args.some((arg) => /^(\/s(\/\w)?|-r\w*)$/i.test(arg))
  if (args.some((arg) => /^-WhatIf$/i.test(arg)) || (name === "rmdir" && !isRecursive)) return
  for (const path of args.filter((arg) => !/^(-|(\/\w){1,5}$)/.test(arg)))
    deletes(asPosix(path.trim(), shell.inquiry.home), shell, isRecursive)
}

const wordsOf = (stage: string): Array<string> =>
  stage.match(/"[^"]*"|'[^']*'|[^\s()]+/g)?.map((word) => word.replace(/^["']|["']$/g, "")) ?? []

const interpreter: Program = ({ args, shell }) => {
  const start = args.findIndex((arg) => /^(-c|-command|\/c|\/k)$/i.test(arg))
  const source = start < 0 ? "" : args.slice(start + 1).join(" ")
  const child = shell.guessing()
  for (const statement of source.split(/[;&\n]/))
    statement.split("|").reduce((input, stage) => child.run(wordsOf(stage), input), "")
}

export const windows: Programs = {
  "powershell pwsh cmd": interpreter,
  "remove-item ri rd rmdir del erase": remove,
  "format-volume clear-disk": ({ shell }) => shell.flag(formatDisk),
  format: ({ args, shell }) => {
    if (args.some((arg) => /^[a-z]:$/i.test(arg))) shell.flag(formatDisk)
  },
  "iex invoke-expression": ({ args, stdin, shell }) => {
    if (stdin.includes(DOWNLOAD) || /\b(irm|iwr|invoke-(web|rest)|downloadstring)/i.test(args.join(" ")))
      shell.flag(runDownload)
  }
}
