/** The classic wipes of PowerShell and cmd. Neither language is parsed, so this is only what reads alike in both. */
import { deletes } from "../damage.ts"
import { DOWNLOAD, UNSET } from "../marks.ts"
import { formatDisk, runDownload } from "../rules.ts"
import type { Program, Programs } from "./program.ts"

/** Read as bash, `C:\Users\sam` has lost its backslashes by now. */
const asPosix = (path: string, home: string): string =>
  path
    .replaceAll("\\", "/")
    .replace(new RegExp(`^(%USERPROFILE%|${UNSET}:USERPROFILE)`, "i"), home)
    .replace(/^(%SystemRoot%|%windir%)/i, "/c/Windows")
    .replace(/^[a-z]:\/?(Users|Windows)?\/?/i, (_, folder = "") => `/c/${folder}/`)

const remove: Program = ({ args, shell }) => {
  if (args.some((arg) => /^-WhatIf$/i.test(arg))) return
  const isRecursive = args.some((arg) => /^(\/s|-r\w*)/i.test(arg))
  for (const path of args.filter((arg) => !/^(-|(\/\w)+$)/.test(arg)))
    deletes(asPosix(path.trim(), shell.inquiry.home), shell, isRecursive)
}

export const windows: Programs = {
  "remove-item ri rd rmdir del erase": remove,
  "format-volume clear-disk": ({ shell }) => shell.flag(formatDisk),
  format: ({ args, shell }) => shell.flag(args.some((arg) => /^[a-z]:$/i.test(arg)) ? formatDisk : undefined),
  "iex invoke-expression": ({ stdin, shell }) => shell.flag(stdin.includes(DOWNLOAD) ? runDownload : undefined),
  "powershell pwsh cmd": ({ args, shell }) => {
    const start = args.findIndex((arg) => /^(-c|-command|\/c|\/k)$/i.test(arg))
    if (start < 0) return
    for (const statement of args
      .slice(start + 1)
      .join(" ")
      .split(/[;&\n]/))
      statement
        .split("|")
        .map((stage) => stage.replace(/["']/g, "").replace("$env:", `${UNSET}:`).trim().split(/\s+/))
        .reduce(
          (input, argv) =>
            shell.run(
              argv.map((word) => word.replace(/^(~|\$HOME)/, shell.inquiry.home)),
              input
            ),
          ""
        )
  }
}
