/** Rules on git's history and work trees. */
import type { BuiltInRule } from "../../builtIn.ts"

export const forcePush: BuiltInRule = {
  id: "git.force-push",
  outcome: "ask",
  reason: "The push could overwrite the history of a shared branch.",
  advice: "Push to a branch of your own and name it, or pull first and push without force.",
  safePath: "git push --force-with-lease origin YOUR_BRANCH"
}

export const deleteBranch: BuiltInRule = {
  id: "git.delete-branch",
  outcome: "ask",
  reason: "The command would delete a shared branch, such as main.",
  advice: "Delete only branches that you created."
}

export const rewriteHistory: BuiltInRule = {
  id: "git.rewrite-history",
  isLocal: true,
  outcome: "ask",
  reason: "The command would rewrite all history, or drop the stashes or reflog that recover lost work.",
  advice: "Make a new commit instead, or ask the user first.",
  safePath: "git revert COMMIT"
}

export const deleteRepository: BuiltInRule = {
  id: "git.delete-repository",
  isLocal: true,
  outcome: "ask",
  reason: "The command would delete or move a repository's history.",
  advice: "Leave .git in place. For a fresh start, clone into another folder."
}

export const resetHard: BuiltInRule = {
  id: "git.reset-hard",
  isLocal: true,
  outcome: "ask",
  reason: "The command would discard all uncommitted changes.",
  advice: "Stash the changes, or restore only the files that you name.",
  safePath: "git stash push"
}

export const discardChanges: BuiltInRule = {
  id: "git.discard-changes",
  isLocal: true,
  outcome: "ask",
  reason: "The command would discard the uncommitted changes of a whole tree.",
  advice: "Name the files to restore, or stash the changes.",
  safePath: "git restore FILE"
}

export const cleanTree: BuiltInRule = {
  id: "git.clean",
  isLocal: true,
  outcome: "ask",
  reason: "The command would delete every untracked file, which git cannot bring back.",
  advice: "List them first with -n, and then name the ones to delete.",
  safePath: "git clean -fd PATH"
}
