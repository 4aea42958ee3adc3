/** Programs that act on disks, or on the machine as a whole. */
import { hasUnknowns } from "../placeholders.ts"
import { isDisk } from "../protectedPaths.ts"
import * as rules from "../rules.ts"
import { optionsOf } from "./options.ts"
import type { Call, Program, Programs } from "./program.ts"

const namesDisk = ({ args, shell }: Call): boolean =>
  args.some((arg) => isDisk(shell.resolve(arg)) || (arg.length === 1 && hasUnknowns(arg)))

/** Flags a call only if it names a disk, because making a file system in an image file is harmless. */
const formatsWhen =
  (needed: RegExp, harmless = /^--(no-act|dry-run|pretend)$/): Program =>
  (call) => {
    const { args, shell } = call
    if (namesDisk(call) && args.some((arg) => needed.test(arg)) && !args.some((arg) => harmless.test(arg)))
      shell.flag(rules.formatDisk)
  }

const always = /^/

export const machine: Programs = {
  // `-n` is a dry run for the ext file systems, but gives a FAT volume its name.
  "mkfs mke2fs": (call) =>
    formatsWhen(always, /ext\d|mke2fs/.test(call.name + call.args.join(" ")) ? /^-[Fqv]*n[Fqv]*$/ : undefined)(call),
  "mkswap mkdosfs mkntfs newfs blkdiscard pvcreate": formatsWhen(always),
  wipefs: formatsWhen(/^(-[a-z]*[ao]|--all|--offset)/, /^(-[a-z]{0,9}n[a-z]{0,9}|--no-act)$/),
  "fdisk sfdisk gdisk cfdisk": formatsWhen(always, /^(-[lsdgFJVx]+u?|--(list.*|dump|json|verify|show-.*|no-act))$/),
  sgdisk: formatsWhen(/^(-[Zzodn]|--(zap|clear|delete|new))/),
  parted: formatsWhen(/^(mklabel|mktable|mkpart|rm|resizepart)$/),
  cryptsetup: formatsWhen(/^(luksFormat|luksErase|erase)$/),
  badblocks: formatsWhen(/^-[a-z]*w/),
  "hdparm nvme mdadm": formatsWhen(/^(--security-erase.*|format|sanitize|--zero-superblock|--create)$/),
  "lvremove vgremove pvremove": ({ shell }) => shell.flag(rules.formatDisk),
  "shutdown reboot halt poweroff stop-computer restart-computer": ({ args, shell }) => {
    if (!args.some((arg) => /^(-[a-z]?[ck][a-z]?|--show|-WhatIf)$/.test(arg))) shell.flag(rules.shutDown)
  },
  "init telinit": ({ args: [level], shell }) => {
    if (level === "0" || level === "6") shell.flag(rules.shutDown)
  },
  kill: ({ args, shell }) => {
    // A leading -1 is a signal, and signal 0 only asks whether a process exists.
    const targets = args.slice(args[0]?.startsWith("-") ? 1 : 0)
    if (!/^-[0lL]$/.test(args[0] ?? "") && (targets.includes("-1") || targets.at(-1) === "1")) shell.flag(rules.killAll)
  },
  killall5: ({ shell }) => shell.flag(rules.killAll),
  "pkill killall": ({ args, shell }) => {
    const { operands, has } = optionsOf(args, "-u -U --user")
    const isEveryone =
      operands.length === 0 ? has("-u", "-U", "--user") : /^(\.[*+]?|init|systemd)?$/.test(operands[0] ?? "")
    if (isEveryone) shell.flag(rules.killAll)
  },
  crontab: ({ args, shell }) => {
    if (optionsOf(args, "-u").has("-r") || args.includes("/dev/null")) shell.flag(rules.removeCrontab)
  },
  "userdel deluser": ({ args, shell }) => {
    const { operands, has } = optionsOf(args)
    if (has("-r", "--remove", "--remove-home") && operands.length > 0) shell.flag(rules.deletePersonal)
  }
}
