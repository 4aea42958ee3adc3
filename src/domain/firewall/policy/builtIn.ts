/** A rule that comes with Breakwater. Its texts are fixed, since errors and events must not hold a call's arguments. */
export interface BuiltInRule {
  /** As `family.what`, such as `shell.delete-home`. Policy files name it, so it never changes. */
  readonly id: string
  /** `deny` for what is never wanted, and `ask` for what is destructive but can be meant. */
  readonly outcome: "deny" | "ask"
  /** One sentence on what the call would do. */
  readonly reason: string
  /** One or two sentences that tell the model how to revise the call. */
  readonly advice: string
  /** A call that gets the usual job done safely, with capitals for what is to be filled in. */
  readonly safePath?: string
}

/** What is known of where a call would run. */
export interface Surroundings {
  /** An absolute path. Without it, the call is taken to run in some project's folder. */
  readonly cwd?: string | undefined
  /** The absolute path that `~` stands for. */
  readonly home?: string | undefined
  /** The absolute paths of the store and the policy file that are in use. */
  readonly ownFiles?: ReadonlyArray<string> | undefined
}
