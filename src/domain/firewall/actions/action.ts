/** What a call does, whether it came as a command line, a request, code or a tool's name, and the rule that judges it. */
import type { BuiltInRule } from "../builtIn.ts"
import * as rules from "./rules.ts"

/** What a service keeps. `resource` is any other thing that holds data or serves users. */
export type Hosted = "resource" | "backup" | "secret" | "queue" | "identity" | "package"

export type SensitiveFile = "credentials" | "envFile" | "gitInternals" | "agentSettings"

export interface Action {
  readonly verb: "destroy" | "overwrite" | "show" | "send" | "publish"
  readonly object: Hosted | SensitiveFile
}

const onFiles = {
  credentials: rules.changeCredentials,
  envFile: rules.changeCredentials,
  gitInternals: rules.changeGitInternals,
  agentSettings: rules.changeAgentSettings
}

const table: Record<Action["verb"], Partial<Record<Action["object"], BuiltInRule>>> = {
  destroy: {
    resource: rules.deleteResource,
    backup: rules.deleteBackup,
    secret: rules.deleteSecret,
    queue: rules.deleteQueue,
    identity: rules.deleteIdentity,
    package: rules.unpublish,
    ...onFiles
  },
  overwrite: onFiles,
  show: { secret: rules.showSecret, credentials: rules.showSecret, envFile: rules.showEnvFile },
  send: { secret: rules.sendSecret, credentials: rules.sendSecret, envFile: rules.sendSecret },
  publish: { resource: rules.makePublic }
}

export const ruleFor = (action: Action | undefined): BuiltInRule | undefined =>
  action && table[action.verb][action.object]
