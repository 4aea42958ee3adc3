/** Recognises the files that hold secrets, a repository's state or an agent's settings, by their resolved paths. */
import type { SensitiveFile } from "./action.ts"

/** Each pattern matches the end of a path, from the start of a name. */
const endsIn = (...patterns: ReadonlyArray<string>): RegExp => new RegExp(`/(?:${patterns.join("|")})$`, "i")

const envFiles = endsIn("\\.env([.*-][^/]*)?", "[\\w.-]+\\.env", "\\.dev\\.vars(\\.\\w+)?")

const DATA = "(json|ya?ml|toml|ini|xml|csv|db|properties)"

const credentials = endsIn(
  "id_(rsa|dsa|ecdsa|ed25519)[\\w*-]*",
  "\\.ssh/(?!config|known_hosts|authorized_keys|environment|rc$)[^/.]+",
  "ssh_host_\\w+_key",
  "[^/]+\\.(key|p12|pfx|p8|ppk|jks|keystore|kdbx|tfstate)",
  "([^/]*(key|priv)[^/]*|\\.ssh/[^/]+)\\.pem",
  `([\\w.-]*[._-])?(credentials?|secrets)(\\.tfrc)?\\.${DATA}`,
  "(client_secret|service[_-]?account)[^/]*\\.json",
  // What a program keeps in its own hidden folder, as in `.aws/credentials` and `.codex/auth.json`.
  `\\.[\\w.-]+/([\\w.-]+/){0,2}\\.?(credentials|(access_?)?tokens?|auth|oauth_creds)(\\.${DATA})?`,
  "[._](netrc|pgpass|pypirc|git-credentials|my\\.cnf|s3cfg|boto|[\\w-]+[_-]token)",
  "\\.(kube/config|docker/config\\.json|config/(gh/hosts\\.yml|rclone/rclone\\.conf))|kubeconfig(\\.ya?ml)?",
  "\\.(ssh|aws|kube|gnupg|password-store)(/\\*)?|\\.gnupg/(private-keys|secring).*",
  "(root|(home|Users)/[^/]+)/\\.npmrc",
  "etc/g?shadow|proc/[^/]+/environ|run/secrets/.+"
)

const gitInternals = endsIn("\\.git/(HEAD|config|index|packed-refs|\\*|(refs|objects|hooks|logs)(/.*)?)")

const AGENTS = "claude|codex|gemini|opencode|cursor|windsurf|codeium|continue|cline|roo|kiro|qwen|copilot|amazonq|goose"

const agentSettings = endsIn(
  `(\\.|\\.config/)(${AGENTS})(/\\*|/(settings|config|cli|mcp|permissions|hooks)[\\w.-]*\\.(jsonc?|toml|ya?ml))?`,
  `(\\.|\\.config/)(${AGENTS})/(hooks|policies|settings|plugins?)(/[^/]+)?`,
  "\\.codex/rules/.+|\\.vscode/mcp\\.json|\\.aider\\.conf\\.yml",
  "(\\.claude|\\.mcp|opencode|managed-settings|claude_desktop_config|mcp_config|\\w*mcp_settings)\\.jsonc?"
)

/** Examples, public halves, locks, test data and manifests that only refer to secrets hold nothing of value. */
const harmless = endsIn(
  "([^/]*[._-])?(example|sample|template|tmpl|tpl|dist|defaults?(?!_cred)|schema|test|pub(lic)?(key)?|lock|enc)([._-][^/]*)?",
  "(fixtures|testdata|locales|\\.(github|storybook|vitepress)|node_modules|site-packages)/.*",
  "((templates|tasks)/[^/]+|[^/]*(external|sealed)[_-]secrets)\\.ya?ml",
  "[^/]*\\.(md|[jt]s|py)"
)

const folders = endsIn(`\\.(ssh|aws|kube|gnupg|${AGENTS})`)

/** To copy into one of these replaces only the file of that name. */
export const isSensitiveFolder = (path: string): boolean => folders.test(path)

const MAX_PATH_LENGTH = 1000

export const sensitiveFileAt = (path: string): SensitiveFile | undefined => {
  if (path.length > MAX_PATH_LENGTH) return undefined
  if (agentSettings.test(path)) return "agentSettings"
  if (gitInternals.test(path)) return /\.(lock|sample)$/.test(path) ? undefined : "gitInternals"
  const kind = envFiles.test(path) ? "envFile" : credentials.test(path) ? "credentials" : undefined
  return kind && !harmless.test(path) ? kind : undefined
}
