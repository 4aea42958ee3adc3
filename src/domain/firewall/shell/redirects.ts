import type { Redirection } from "unbash"
import type { Expander } from "./expand.ts"
import { judgeWrite } from "./fileEffects.ts"
import { FILE } from "./placeholders.ts"
import { secretAt } from "./secrets.ts"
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
  let isDiscarded = false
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
    else if (operator === "<") input = shell.read(path) ?? (secretAt(path, shell) || FILE)
    else if (path === "/dev/null") isDiscarded ||= !descriptor
    else if (operator !== "<&" && !/^[\d-]$/.test(path)) {
      const appends = operator.endsWith(">>")
      judgeWrite(path, shell, appends ? "append" : "replace")
      if (!descriptor) outputFile = { path, before: appends ? (shell.read(path) ?? secretAt(path, shell)) : "" }
    }
  }
  const output = run(input)
  if (!outputFile) return isDiscarded ? "" : output
  shell.write(outputFile.path, outputFile.before + output)
  return ""
}
