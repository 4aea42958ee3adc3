/** Follows secrets through a command. Reading one is allowed, and printing or sending it is not. */
import { sensitiveFileAt } from "../actions/sensitiveFiles.ts"
import { isWithin, parentOf } from "./paths.ts"
import { CREDENTIALS, ENV_FILE, ENVIRONMENT, FOLDER, TOKEN } from "./placeholders.ts"
import type { Shell } from "./shell.ts"

const secretPlaceholders = [CREDENTIALS, ENV_FILE, ENVIRONMENT, TOKEN]

export const secretsIn = (text: string): string => secretPlaceholders.filter((each) => text.includes(each)).join("")

export const isSecretVariable = (name: string): boolean =>
  /^[A-Z\d_]*(_TOKEN|SECRET|PASSWORD|_PASS(WD)?|(_|API)KEY)$/.test(name) &&
  !/(^|_)(MAX|NEXT|PAGE|PAD|EOS|CACHE|PUBLIC|PUBLISHABLE|SSH|GPG|SORT|PRIMARY|PARTITION|S3|OBJECT|ISSUE|PROJECT)_[A-Z]+$/.test(
    name
  )

/** A command may run in a subfolder of the project. Where the project is unknown, any folder but a home may be it. */
const isInProject = (folder: string, { analysis: { project, home } }: Shell): boolean =>
  folder === project ||
  (folder !== home && (project.includes(FOLDER) || isWithin(folder, project) || isWithin(project, folder)))

/** The placeholder for a file's content if that is secret, or else "". */
export const secretAt = (path: string, shell: Shell): string => {
  const written = shell.read(path)
  if (written) return secretsIn(written)
  const target = shell.resolve(path)
  const kind = sensitiveFileAt(target)
  if (kind === "envFile" && isInProject(parentOf(target), shell)) return ENV_FILE
  return kind === "envFile" || kind === "credentials" ? CREDENTIALS : ""
}

/** Judges the output that goes back to the model. */
export const judgeShown = (output: string, shell: Shell): void => {
  for (const secret of secretsIn(output))
    shell.judge({ verb: "show", object: secret === ENV_FILE ? "envFile" : "secret" })
}

/** Judges the text and the files that leave the machine. */
export const judgeSent = (text: string, paths: ReadonlyArray<string>, shell: Shell): void => {
  if (secretsIn(text) || paths.some((path) => secretAt(path, shell))) shell.judge({ verb: "send", object: "secret" })
}
