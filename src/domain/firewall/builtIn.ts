/** A rule that comes with Breakwater. Its texts are fixed, since errors and events must not hold a call's arguments. */
export interface BuiltInRule {
  /** In the form `family.what`, such as `shell.delete-home`. Policy files refer to it, so it never changes. */
  readonly id: string
  /** `deny` for a call that is never wanted, and `ask` for a destructive call that may be intended. */
  readonly outcome: "deny" | "ask"
  /** One sentence on what the call would do. */
  readonly reason: string
  /** One or two sentences that tell the model how to revise the call. */
  readonly advice: string
  /** A safe call that does the usual job. Words in capitals are placeholders. */
  readonly safePath?: string
  /** The id of a broader rule. An exception to that one lifts this one too. */
  readonly partOf?: string
  /** The harm stays on the machine that runs the call, so a sandbox lifts the rule. */
  readonly isLocal?: true
}

/** What is known about the place where a call would run. */
export interface Surroundings {
  /** An absolute path. Without it, the call is assumed to run in a project folder. */
  readonly cwd?: string | undefined
  /** The absolute path that `~` stands for. */
  readonly home?: string | undefined
  /** The absolute paths of the store and the policy file that are in use. */
  readonly ownFiles?: ReadonlyArray<string> | undefined
  /** The machine is thrown away afterwards. */
  readonly isSandbox?: boolean | undefined
}
