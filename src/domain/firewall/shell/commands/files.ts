/** Programs that delete, move or write files. */
import { changesIn } from "../../patch.ts"
import { judgeDelete, judgeMove, judgeWrite } from "../fileEffects.ts"
import { baseName } from "../paths.ts"
import { changeSystemFile } from "../rules.ts"
import { judgeSent, secretAt } from "../secrets.ts"
import type { Shell } from "../shell.ts"
import { optionsOf } from "./options.ts"
import { changePermissions } from "./permissions.ts"
import type { Call, Program, Programs } from "./program.ts"

/** Judges the target of a copy or move, and returns the sources. */
const transfer = ({ args, shell }: Call): ReadonlyArray<string> => {
  const { operands, values, has } = optionsOf(args, "-t --target-directory -S -m -o -g")
  const [folder] = values("-t", "--target-directory")
  const sources = folder === undefined ? operands.slice(0, -1) : operands
  const target = folder ?? operands.at(-1) ?? ""
  if (sources.length === 0 || has("-n", "--no-clobber")) return sources
  const secrets = sources.map((source) => secretAt(source, shell)).join("")
  // Copying secrets to a name such as `.env.bak` is a backup, so it is judged as an append.
  judgeWrite(target, shell, secrets && /[._-](bak|backup|old|orig|save)/.test(baseName(target)) ? "append" : "replace")
  if (secrets) shell.write(target, secrets)
  const mayBeFolder = !/.\.\w+$/.test(baseName(target))
  for (const source of mayBeFolder ? sources : [])
    if (!source.includes("*")) judgeWrite(`${target}/${baseName(source)}`, shell, "replace")
  return sources
}

const rsync: Program = ({ args, shell: local }) => {
  const { operands, has } = optionsOf(args, "-e -f --rsh --filter --exclude --include --exclude-from --files-from")
  if (has("-n", "--dry-run") || operands.length < 2) return
  const sources = operands.slice(0, -1)
  const isRemote = /^[^/:]*:/.test(operands.at(-1) ?? "")
  if (isRemote) judgeSent("", sources, local)
  const shell = isRemote ? local.forkRemote(local.cwd) : local
  const target = (operands.at(-1) ?? "").replace(/^[^/:]*:(~?)(.*)/s, (_, tilde: string, path: string) =>
    path.startsWith("/") && !tilde ? path : `${shell.analysis.home}/${path}`
  )
  judgeWrite(target, shell, "replace")
  if (has("--remove-source-files")) for (const source of sources) judgeMove(source, shell)
  if (!args.some((arg) => /^--del(ete|$)/.test(arg))) return
  // Without a final slash, a source is mirrored into a folder of its own name.
  for (const source of sources) judgeDelete(`${target}/${baseName(source) || "."}`, shell, true)
}

const editInPlace: Program = ({ args, shell }) => {
  const { operands, has } = optionsOf(args, "-e -f --expression")
  const paths = has("-e", "-f", "--expression") ? operands : operands.slice(1)
  if (has("-i", "--in-place", "--inplace")) for (const path of paths) judgeWrite(path, shell, "edit")
}

export const judgePatch = (patch: string, shell: Shell): void => {
  for (const { action, path, movedTo } of changesIn(patch)) {
    if (action === "delete") judgeDelete(path, shell, false)
    else judgeWrite(path, shell, action === "add" ? "replace" : "edit")
    if (movedTo) judgeWrite(movedTo, shell, "replace")
  }
}

export const files: Programs = {
  "rm grm unlink srm": ({ args, shell }) => {
    const { operands, has } = optionsOf(args)
    const isRecursive = has("-r", "-R") || args.some((arg) => arg.length > 2 && "--recursive".startsWith(arg))
    for (const path of operands) judgeDelete(path, shell, isRecursive)
    return ""
  },
  "rimraf trash trash-put del-cli": ({ args, shell }) => {
    for (const path of optionsOf(args).operands) judgeDelete(path, shell, true)
  },
  "shred wipe": ({ args, shell }) => {
    for (const path of optionsOf(args, "-n -s --iterations --size").operands) {
      if (shell.resolve(path).startsWith("/dev/")) judgeWrite(path, shell, "replace")
      else judgeDelete(path, shell, true)
    }
  },
  truncate: ({ args, shell }) => {
    for (const path of optionsOf(args, "-s -r --size --reference").operands) {
      if (path.endsWith("*")) judgeDelete(path, shell, false)
      judgeWrite(path, shell, "replace")
    }
  },
  mv: (call) => {
    for (const source of transfer(call)) judgeMove(source, call.shell)
    if (call.args.at(-1) === "/dev/null") call.shell.flag(changeSystemFile)
  },
  "cp install ln": (call) => {
    const sources = transfer(call)
    return /^\/dev\/(stdout|stderr|tty)$/.test(call.args.at(-1) ?? "") ? call.shell.run(["cat", ...sources]) : undefined
  },
  rsync,
  "tee sponge": ({ args, stdin, shell }) => {
    const { operands, has } = optionsOf(args)
    for (const path of operands) {
      judgeWrite(path, shell, has("-a", "--append") ? "append" : "replace")
      shell.write(path, stdin)
    }
    return stdin
  },
  "dd dcfldd": ({ args, shell }) => {
    for (const arg of args)
      if (arg.startsWith("of=")) judgeWrite(arg.slice(3).replace(/^~/, shell.analysis.home), shell, "replace")
    const source = args.find((arg) => arg.startsWith("if="))?.slice(3)
    const prints = source !== undefined && !args.some((arg) => arg.startsWith("of="))
    return (prints && secretAt(source.replace(/^~/, shell.analysis.home), shell)) || undefined
  },
  gio: ({ args: [verb, ...rest], shell }) =>
    verb === "trash" || verb === "remove" ? shell.run(["trash", ...rest]) : undefined,
  tar: ({ args: [mode = "", archive = "", ...rest], shell }) => {
    if (!/^-?[a-z]{0,4}c[a-z]{0,4}f$/.test(mode)) return
    judgeWrite(archive, shell, "replace")
    const { operands, values, has } = optionsOf(rest, "-C --exclude")
    if (has("--remove-files")) for (const path of operands) judgeMove(path, shell.forkIn(values("-C")[0]))
  },
  "apply_patch patch": ({ name, args: [patch], stdin, shell }) =>
    judgePatch((name === "patch" ? stdin : patch) ?? stdin, shell),
  "sed gsed yq": editInPlace,
  "touch vi vim nano ed ex": ({ args, shell }) => {
    for (const path of optionsOf(args, "-r -c").operands) judgeWrite(path, shell, "append")
  },
  "chmod chown chgrp chattr setfacl": changePermissions
}
