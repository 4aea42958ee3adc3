import { isOwnFile } from "../ownFiles.ts"
import { isWithin, emptiedFolder } from "../paths.ts"
import { hasUnknowns, TOKEN, UNKNOWN } from "../placeholders.ts"
import * as rules from "../rules.ts"
import { judgeSent, secretAt } from "../secrets.ts"
import type { Shell } from "../shell.ts"
import { judgePatch } from "./files.ts"
import { leadingOptionsOf, type Options, optionsOf } from "./options.ts"
import type { Program } from "./program.ts"

const sharedBranch =
  /^(refs\/heads\/)?(main|master|trunk|default|dev|develop(ment)?|prod(uction)?|staging|stable|live|release([/-].*)?|\*)$/

/** Whether a pathspec covers a whole work tree. `.` always does, because any folder may be a repository's root. */
const isWholeTree = (path: string, shell: Shell): boolean => {
  if (/^:(\/|\(top\))[.*]?$/.test(path)) return true
  const folder = emptiedFolder(shell.resolve(path))
  return path !== "" && (isWithin(shell.cwd, folder) || isWithin(shell.analysis.project, folder))
}

const deleteLocalBranch = { ...rules.deleteBranch, isLocal: true } as const

const looksLikeFile = (operand: string): boolean => /\.[a-z]\w*$|\/$/i.test(operand)

const push = ({ operands: [, ...refspecs], has }: Options, shell: Shell): void => {
  if (has("-n", "--dry-run")) return
  const isForced = has("-f", "--force")
  if (has("--mirror") || (isForced && refspecs.length === 0)) shell.flag(rules.forcePush)
  for (const refspec of refspecs) {
    const branch = refspec.slice(refspec.indexOf(":") + 1).replace(/^\+/, "")
    const overwrites = isForced || refspec.startsWith("+")
    if (!sharedBranch.test(branch)) {
      if (overwrites && (branch === "HEAD" || hasUnknowns(branch.charAt(0)))) shell.flag(rules.forcePush)
    } else if (has("-d", "--delete") || /^\+?:/.test(refspec)) shell.flag(rules.deleteBranch)
    else if (overwrites || has("--force-with-lease")) shell.flag(rules.forcePush)
  }
}

const discardPaths = (paths: ReadonlyArray<string>, shell: Shell): void => {
  if (paths.some((path) => isWholeTree(path, shell))) shell.flag(rules.discardChanges)
  if (paths.some((path) => !path.endsWith("*") && isOwnFile(shell.resolve(path), shell.analysis)))
    shell.flag(rules.ownFiles)
}

const rewrites = ({ has }: Options, shell: Shell): void => {
  if (!has("--analyze", "--dry-run")) shell.flag(rules.rewriteHistory)
}

const commands = new Map<string, (options: Options, shell: Shell) => void>(
  Object.entries({
    push,
    // What is committed goes out with the next push.
    add: ({ operands, has }, shell) => !has("-n", "--dry-run") && judgeSent("", operands, shell),
    reset: ({ has }, shell) => has("--hard") && shell.flag(rules.resetHard),
    checkout: ({ operands, has }, shell) => {
      if (has("-f", "--force") && operands.length <= 1 && !operands.some(looksLikeFile))
        shell.flag(rules.discardChanges)
      if (!has("-p", "--patch", "--ours", "--theirs")) discardPaths(operands, shell)
    },
    switch: ({ has }, shell) => has("-f", "--force", "--discard-changes") && shell.flag(rules.discardChanges),
    restore: ({ operands, has }, shell) => {
      const changesFiles = has("-W", "--worktree") || !has("-S", "--staged")
      if (changesFiles && !has("-p", "--patch")) discardPaths(operands, shell)
    },
    rm: ({ operands, has }, shell) => !has("--cached", "-n", "--dry-run") && discardPaths(operands, shell),
    mv: ({ operands }, shell) => void shell.run(["mv", "--", ...operands]),
    clean: ({ operands, has }, shell) => {
      if (has("-n", "--dry-run", "-i", "--interactive") || !has("-f", "--force", "-d", "-x")) return
      // With -X, git removes the whole ignored folder above a path.
      const reachesFurther = (path: string) => isWholeTree(path, shell) || (has("-X") && /\w\/./.test(path))
      if (operands.length === 0 || operands.some(reachesFurther)) shell.flag(rules.cleanTree)
    },
    stash: ({ operands }, shell) => operands[0] === "clear" && shell.flag(rules.rewriteHistory),
    branch: ({ operands, has }, shell) => {
      const isForced = has("-D") || (has("-d", "--delete") && has("-f", "--force"))
      if (isForced && operands.some((name) => sharedBranch.test(name))) shell.flag(deleteLocalBranch)
    },
    "update-ref": ({ operands: [name = ""], has }, shell) => {
      if (has("-d") && (name === "HEAD" || sharedBranch.test(name))) shell.flag(deleteLocalBranch)
      if (has("-d") && name === "refs/stash") shell.flag(rules.rewriteHistory)
    },
    reflog: (options, shell) => {
      const forgetsAll = options.values("--expire", "--expire-unreachable").some((age) => /^(now|all|0)$/.test(age))
      if (forgetsAll) rewrites(options, shell)
    },
    "filter-branch": rewrites,
    "filter-repo": rewrites
  } satisfies Record<string, (options: Options, shell: Shell) => unknown>)
)

const summaryFlags = "--stat --numstat --shortstat --name-only --name-status --quiet --check -s --no-patch".split(" ")

const printsContent = (name: string, { has }: Options): boolean => {
  if (name === "cat-file") return !has("-e", "-t", "-s")
  if (has("-p", "-u", "--patch")) return /^(log|show|diff)$/.test(name)
  return /^(blame|annotate)$/.test(name) || (/^(show|diff)$/.test(name) && !has(...summaryFlags))
}

/** The placeholders of the secrets that a command prints. A file is named by a pathspec, or as in `HEAD:.env`. */
const secretsPrinted = (name: string, args: ReadonlyArray<string>, shell: Shell): string => {
  if (name === "grep") return shell.run([name, ...args])
  if (name === "credential") return args[0] === "fill" ? TOKEN : ""
  const options = optionsOf(args, "-S -G --grep")
  const paths = printsContent(name, options) ? options.operands.filter((path) => !/^:([!^]|\(exclude)/.test(path)) : []
  return paths.map((path) => secretAt(path.slice(path.lastIndexOf(":") + 1), shell)).join("")
}

export const git: Program = ({ args, stdin, shell }) => {
  const global = leadingOptionsOf(args, "-C -c --git-dir --work-tree --namespace")
  const [name = "", ...rest] = global.operands
  if (name === "rev-parse" && rest.includes("--show-toplevel")) return shell.analysis.project
  const inRepository = shell.forkIn(global.values("-C").at(-1))
  if (name === "submodule" && rest.includes("foreach"))
    inRepository.runSource(leadingOptionsOf(rest.slice(rest.indexOf("foreach") + 1)).operands.join(" "))
  if (name === "apply") judgePatch(stdin, inRepository)
  const valueFlags = `-b -B -e -o -s --exclude --push-option --source --expire${name === "switch" ? " -c -C" : ""}`
  commands.get(name)?.(optionsOf(rest, valueFlags), inRepository)
  return secretsPrinted(name, rest, inRepository) || UNKNOWN
}
