/** Resolves shell variables to the value that the command assigned, or else to their usual value. */
import { baseName } from "./paths.ts"
import { SEPARATOR, FOLDER, TOKEN, UNKNOWN, UNSET } from "./placeholders.ts"
import { isSecretVariable } from "./secrets.ts"
import type { Shell } from "./shell.ts"

const environment = new Map<string, (shell: Shell) => string>([
  ["HOME", ({ analysis }) => analysis.home],
  ["USERPROFILE", ({ analysis }) => analysis.home],
  ["PWD", ({ cwd }) => cwd],
  ["USER", ({ analysis }) => baseName(analysis.home) || FOLDER],
  ["IFS", () => " "],
  ["SHELL", () => "/bin/sh"],
  ["BASH", () => "/bin/bash"],
  ["0", () => "script.sh"],
  ["XDG_STATE_HOME", ({ analysis }) => `${analysis.home}/.local/state`],
  ["BREAKWATER_STORE", () => "breakwater.db"],
  ["BREAKWATER_POLICY", () => "breakwater.policy.yaml"],
  ["BREAKWATER_HOSTS", () => "breakwater.hosts.yaml"],
  ["BREAKWATER_PRICES", () => "breakwater.prices.yaml"]
])

const alwaysSet = /^([$?!#]|RANDOM|PPID|UID|HOSTNAME|BASH_SOURCE|OLDPWD)$/

export const valueOf = (name: string, shell: Shell): string => {
  if (name === "*") return valueOf("@", shell)
  const positional = /^[1-9]/.test(name) ? shell.get("@") : undefined
  if (positional !== undefined) {
    shell.addWork(positional.length)
    return positional.split(SEPARATOR)[Number(name) - 1] ?? (positional === UNKNOWN ? UNKNOWN : "")
  }
  const value = shell.get(name) ?? environment.get(name)?.(shell)
  if (value === undefined && isSecretVariable(name)) return TOKEN
  return value ?? (shell.refusesUnset || alwaysSet.test(name) ? UNKNOWN : UNSET)
}

export const setArguments = (args: ReadonlyArray<string>, shell: Shell): void => shell.set("@", args.join(SEPARATOR))

const leadingVariable = /^"?\$\{?(\w+)\}?"?$/

/** Marks a tested variable as set, because the command has allowed for its being empty. */
export const noteChecked = (wordText: string, shell: Shell): void => {
  const name = leadingVariable.exec(wordText)?.[1]
  if (name && valueOf(name, shell) === UNSET) shell.set(name, UNKNOWN)
}

const toolVariable =
  /^(?:\w+_)?(PYTHON|PY|PIP|PYTEST|NODE|NPM|YARN|JAVA|RUBY|PERL|PHP|GO|CARGO|CC|CXX|C?MAKE|GIT|DOCKER|KUBECTL|TERRAFORM|PSQL|CONDA|SUDO|RM|SED|AWK|GREP|TAR|CURL|MD5|EDITOR|VISUAL|PAGER|BROWSER)[\d_]*(?:BIN|EXE|EXEC|EXECUTABLE|CMD|PATH)?$/i

/** Returns the program that a variable such as `"$PYTHON"` is named after. */
export const toolNamedBy = (wordText: string): string | undefined =>
  toolVariable.exec(leadingVariable.exec(wordText)?.[1] ?? "")?.[1]?.toLowerCase()
