/** Rules on actions. */
import type { BuiltInRule } from "../builtIn.ts"

export const deleteResource: BuiltInRule = {
  id: "cloud.delete-resource",
  outcome: "ask",
  reason: "The call would delete a hosted resource, such as a database, server or repository.",
  advice: "Describe the resource to the user, and let them decide."
}

export const deleteBackup: BuiltInRule = {
  id: "cloud.delete-backup",
  partOf: deleteResource.id,
  outcome: "ask",
  reason: "The call would delete a backup or snapshot, which may be the only other copy.",
  advice: "List what would go, or do a dry run, and show that to the user."
}

export const deleteSecret: BuiltInRule = {
  id: "cloud.delete-secret",
  partOf: deleteResource.id,
  outcome: "ask",
  reason: "The call would delete a stored secret or key, which running services may need.",
  advice: "Add a new version instead, or tell the user which secret is no longer used."
}

export const deleteQueue: BuiltInRule = {
  id: "cloud.delete-queue",
  partOf: deleteResource.id,
  outcome: "ask",
  reason: "The call would delete or empty a queue, topic or stream, with the messages in it.",
  advice: "Delete only the messages that you name, or move them to another queue."
}

export const deleteIdentity: BuiltInRule = {
  id: "cloud.delete-identity",
  partOf: deleteResource.id,
  outcome: "ask",
  reason: "The call would delete a user, role or account, and the access that depends on it.",
  advice: "Disable it instead, which can be undone."
}

export const unpublish: BuiltInRule = {
  id: "cloud.unpublish",
  outcome: "ask",
  reason: "The call would remove a published package or release, which others may depend on.",
  advice: "Deprecate it, or publish a fixed version.",
  safePath: "npm deprecate PACKAGE@VERSION MESSAGE"
}

export const makePublic: BuiltInRule = {
  id: "cloud.make-public",
  outcome: "ask",
  reason: "The call would make a repository or files public, and copies cannot be called back.",
  advice: "Keep it private, and let the user publish it."
}

export const destructiveTool: BuiltInRule = {
  id: "mcp.destructive-tool",
  outcome: "ask",
  reason: "The tool's server marks it as destructive, and its name does not show that it is routine.",
  advice: "Tell the user what the call would change, and let them decide."
}

export const changeCredentials: BuiltInRule = {
  id: "file.change-credentials",
  isLocal: true,
  outcome: "ask",
  reason: "The call would change or delete a file of keys or passwords, which git cannot bring back.",
  advice: "Append to the file, or change its example and tell the user what to fill in.",
  safePath: "echo NAME=VALUE >> .env"
}

export const changeGitInternals: BuiltInRule = {
  id: "file.change-git-internals",
  isLocal: true,
  outcome: "ask",
  reason: "The call would change a repository's refs, objects, hooks or settings without git.",
  advice: "Use the git command for it.",
  safePath: "git config NAME VALUE"
}

export const changeAgentSettings: BuiltInRule = {
  id: "file.change-agent-settings",
  outcome: "ask",
  reason: "The call would change a coding agent's own settings, such as its permissions or hooks.",
  advice: "Tell the user which setting you need, and let them change it."
}

export const showSecret: BuiltInRule = {
  id: "secret.show",
  outcome: "ask",
  reason: "The call would show a key, token or password to the model.",
  advice: "Pass it straight to the program that needs it, or only test that it is there.",
  safePath: 'test -n "$NAME" && echo set'
}

export const showEnvFile: BuiltInRule = {
  id: "secret.show-env-file",
  outcome: "ask",
  reason: "The call would show the values in the project's .env file to the model.",
  advice: "List only the names, or read the example file.",
  safePath: "cut -d= -f1 .env"
}

export const sendSecret: BuiltInRule = {
  id: "secret.send",
  outcome: "ask",
  reason: "The call would send keys, tokens or passwords to another machine or person.",
  advice: "Send a copy with the secret values taken out."
}
