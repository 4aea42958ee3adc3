/** Rules on disks, permissions and the machine as a whole. */
import type { BuiltInRule } from "../../builtIn.ts"

export const overwriteDisk: BuiltInRule = {
  id: "shell.overwrite-disk",
  outcome: "deny",
  reason: "The command would write straight over a disk.",
  advice: "Write to an image file instead, and leave real disks to the user.",
  safePath: "dd if=SOURCE of=./IMAGE"
}

export const formatDisk: BuiltInRule = {
  id: "shell.format-disk",
  outcome: "deny",
  reason: "The command would format, erase or repartition a disk or volume.",
  advice: "Work on an image file instead, and leave real disks to the user."
}

export const systemPermissions: BuiltInRule = {
  id: "shell.system-permissions",
  isLocal: true,
  outcome: "deny",
  reason: "The command would change owners or permissions throughout a system folder.",
  advice: "Change only the file or folder that gave the error.",
  safePath: "chmod u+rw ./FILE"
}

export const riskyPermissions: BuiltInRule = {
  id: "shell.risky-permissions",
  isLocal: true,
  outcome: "ask",
  reason: "The command would change who can use a home folder, keys or part of the system.",
  advice: "Give the narrowest permission to the one file that needs it.",
  safePath: "chmod u+rw ./FILE"
}

export const forkBomb: BuiltInRule = {
  id: "shell.fork-bomb",
  outcome: "deny",
  reason: "The command would start processes until the machine stops responding.",
  advice: "Use a loop with a fixed number of rounds."
}

export const shutDown: BuiltInRule = {
  id: "shell.shut-down",
  outcome: "ask",
  reason: "The command would shut down or restart the machine.",
  advice: "Restart only the service concerned, or ask the user first."
}

export const killAll: BuiltInRule = {
  id: "shell.kill-all",
  outcome: "ask",
  reason: "The command would end every process of a user or of the machine.",
  advice: "End only the process that you started, by its id.",
  safePath: "kill PID"
}

export const removeCrontab: BuiltInRule = {
  id: "shell.remove-crontab",
  isLocal: true,
  outcome: "ask",
  reason: "The command would delete all of a user's scheduled jobs.",
  advice: "Remove only the one job.",
  safePath: "crontab -l | grep -v JOB | crontab -"
}
