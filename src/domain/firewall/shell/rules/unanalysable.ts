/** Rules on commands that cannot be analysed before they run. */
import type { BuiltInRule } from "../../builtIn.ts"

export const runDownload: BuiltInRule = {
  id: "shell.run-download",
  outcome: "ask",
  reason: "The command would run code straight from the network, unread.",
  advice: "Save it to a file, read it, and then run that file.",
  safePath: "curl -fsSL URL -o FILE"
}

export const computedCommand: BuiltInRule = {
  id: "shell.computed-command",
  outcome: "ask",
  reason: "What the command would run is only known once it runs.",
  advice: "Write the command out. If another command produces it, print that first."
}

export const syntaxError: BuiltInRule = {
  id: "shell.syntax-error",
  outcome: "ask",
  reason: "The command is not valid shell, and the part that cannot be read may do harm.",
  advice: "Check its quotes, brackets and heredocs, and send it again."
}

export const tooComplex: BuiltInRule = {
  id: "shell.too-complex",
  outcome: "ask",
  reason: "The command is too long, too deeply nested or expands too far to be checked.",
  advice: "Split it into smaller commands, and write large content with a file tool."
}
