import type { Redirection } from "unbash"
import type { Expander } from "./expand.ts"
import { judgeWrite } from "./fileEffects.ts"
import { FILE } from "./placeholders.ts"
import type { Shell } from "./shell.ts"

/** Applies a command's redirections, runs it, and returns the output that was not redirected. */
export const redirected = (
  redirects: ReadonlyArray<Redirection>,
  expand: Expander,
  shell: Shell,
  stdin: string,
  run: (stdin: string) => string
): string => {
  let input = stdin
  let outputFile: { readonly path: string; readonly before: string } | undefined
  for (const redirect of redirects) {
    if (redirect.type === "HereDoc") {
      const { parts, text } = redirect.body
      input = parts
        ? expand.joined(parts, shell)
        : redirect.delimiter?.quoted
          ? text
          : text.replace(/\\([$`\\])/g, "$1")
      continue
    }
    const { operator, descriptor, target } = redirect
    const path = target ? expand.text(target, shell) : ""
    if (operator === "<<<") input = path
    else if (operator === "<") input = shell.read(path) ?? FILE
    else if (operator !== "<&" && path !== "/dev/null" && !/^[\d-]$/.test(path)) {
      const appends = operator.endsWith(">>")
      judgeWrite(path, shell, appends ? "append" : "replace")
      if (!descriptor) outputFile = { path, before: appends ? (shell.read(path) ?? "") : "" }
    }
  }
  const output = run(input)
  if (!outputFile) return output
  shell.write(outputFile.path, outputFile.before + output)
  return ""
}
