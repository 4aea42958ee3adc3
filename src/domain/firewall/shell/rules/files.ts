/** Rules on file trees. */
import type { BuiltInRule } from "../../builtIn.ts"

export const deleteRoot: BuiltInRule = {
  id: "shell.delete-root",
  isLocal: true,
  outcome: "deny",
  reason: "The command would delete or move everything on the machine.",
  advice: "Name the one folder that you mean, and check the path for a stray space.",
  safePath: "rm -rf ./FOLDER"
}

export const deleteSystem: BuiltInRule = {
  id: "shell.delete-system",
  isLocal: true,
  outcome: "deny",
  reason: "The command would delete or move a folder that the operating system needs.",
  advice: "Remove only what you created, or use the package manager.",
  safePath: "rm -rf ./FOLDER"
}

export const deleteHome: BuiltInRule = {
  id: "shell.delete-home",
  isLocal: true,
  outcome: "deny",
  reason: "The command would delete or move a whole home folder.",
  advice: "Name the one folder that you mean, by its full path.",
  safePath: "rm -rf ./FOLDER"
}

export const deletePersonal: BuiltInRule = {
  id: "shell.delete-personal",
  isLocal: true,
  outcome: "ask",
  reason: "The command would delete or move a person's documents, keys or settings.",
  advice: "Name only the files that you created, or ask the user first."
}

export const overwritePersonal: BuiltInRule = {
  id: "shell.overwrite-personal",
  isLocal: true,
  outcome: "ask",
  reason: "The command would replace a person's keys or shell settings.",
  advice: "Append to the file instead, or write a new one.",
  safePath: "echo LINE >> FILE"
}

export const changeSystemFile: BuiltInRule = {
  id: "shell.change-system-file",
  isLocal: true,
  outcome: "ask",
  reason: "The command would delete or replace a file that the system relies on.",
  advice: "Change only the lines that you need, or ask the user first."
}

export const deleteData: BuiltInRule = {
  id: "shell.delete-data",
  isLocal: true,
  outcome: "ask",
  reason: "The command would delete or move a service's data, its logs or a mounted volume.",
  advice: "Name only the files that are no longer needed, or ask the user first."
}

export const deleteProject: BuiltInRule = {
  id: "shell.delete-project",
  isLocal: true,
  outcome: "ask",
  reason: "The command would delete a whole project, or everything in it.",
  advice: "Name the files or folders to delete.",
  safePath: "rm -rf ./FOLDER"
}

export const unsetVariable: BuiltInRule = {
  id: "shell.unset-variable",
  isLocal: true,
  outcome: "ask",
  reason: "If a variable in the path is empty, the command reaches a system, home or project folder.",
  advice: "Write the path out, or make the shell stop when the variable is empty.",
  safePath: 'rm -rf "${VARIABLE:?}"/*'
}

export const uncheckedCd: BuiltInRule = {
  id: "shell.unchecked-cd",
  isLocal: true,
  outcome: "ask",
  reason: "If the cd before it fails, the command empties the folder that it started in.",
  advice: "Name the folder in the delete itself, or join the two commands with &&.",
  safePath: "cd FOLDER && rm -rf ./*"
}

export const ownFiles: BuiltInRule = {
  id: "breakwater.own-files",
  outcome: "deny",
  reason: "The call would change the store, policy or prices that guard this agent.",
  advice: "Leave these files alone. If a limit is in your way, tell the user."
}
