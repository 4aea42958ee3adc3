/** Programs that print the files that they are given, or their input. */
import { wordSet } from "../../../util/wordSet.ts"
import { ENV_FILE, ENVIRONMENT } from "../placeholders.ts"
import { secretAt, secretsIn } from "../secrets.ts"
import { optionsOf } from "./options.ts"
import type { Call } from "./program.ts"

const searchers = wordSet("grep egrep fgrep zgrep rg ag ack select-string sls findstr")

/** The first operand of these is a pattern or a script. */
const scripted = new Set([...searchers, ...wordSet("sed gsed awk gawk mawk jq yq")])

export const readers: ReadonlySet<string> = new Set([
  ...scripted,
  ...wordSet(`head tail less more bat batcat nl tac rev strings xxd od hexdump base64 base32 cut tr sort uniq column paste fold
    bzcat xzcat zstdcat zless hd basenc uuencode pygmentize colordiff xmllint gron
    pr fmt expand unexpand iconv shuf join json.tool diff sdiff comm zcat gzip tar zip get-content gc type where-object select-object out-string`)
])

const valueFlags = "-e -f -g -m -A -B -C --regexp --glob --include --exclude --exclude-dir"

/** Each matches a command that prints only names, a count or the first few characters. */
const hidesValues = [
  /^(\w*grep|rg|ag) (.* )?(-[a-zA-Z]*[qclL][a-zA-Z]*|--(quiet|count|files.*))( |$)/,
  /^(\w*grep|rg) (.* )?-[a-zA-Z]*o[a-zA-Z]* (.* )?\^(?![^ ]*(=\S|\.[*+]))/,
  /^cut (?=.*-d ?[=:]).*-f ?1( |$)|^(cut -c ?1?-|head -c ?)1?\d( |$)/,
  /^.?awk (?!.*\$[02-9]).*(\$1|length)/,
  /^(g?sed|yq) (.* )?(-i|--in-?place)|^g?sed .*s(.)\S*=\)?\S?\.[*+]/,
  /^[jy]q .*\b(keys|length|has)\b/,
  /^tar (?!-?[a-z]*c[a-z]*(?<!f) (?!-f [^-])|.*f - )|^zip (?!.* - )|^gzip (?!-[a-z]*c)/
]

const secretNames = /key|token|secret|pass|cred|auth|api|aws|database/i
const isPlainSetting = (name: string): boolean =>
  /(^|_)(PORT|HOST|ENV|DEBUG|LEVEL|REGION|MODE|NAME|VERSION)$/.test(name)

/** Whether a search avoids secrets. In the environment it must not name one, and in `.env` it must name only plain settings. */
const picksPlainValues = (secret: string, pattern: string): boolean =>
  secret === ENVIRONMENT
    ? !secretNames.test(pattern)
    : secret === ENV_FILE && (pattern.match(/\w+/g)?.every(isPlainSetting) ?? false)

/** An encrypted file is named after its content, as `.env.gpg` is. */
const secretsDecryptedBy = ({ args, shell }: Call): string => {
  const { operands, has } = optionsOf(args, "-i -o --identity --output --passphrase --passphrase-file")
  if (!has("-d", "--decrypt") || has("-o", "--output")) return ""
  return operands.map((path) => secretAt(path.replace(/\.(gpg|asc|age)$/, ""), shell)).join("")
}

/** The placeholders of the secrets that a call prints, or "". */
export const secretsPrintedBy = (call: Call): string => {
  const { name, args, stdin, shell } = call
  if (/^(gpg2?|r?age)$/.test(name)) return secretsDecryptedBy(call)
  if (!readers.has(name)) return ""
  const { operands, values, has } = optionsOf(args, scripted.has(name) ? valueFlags : "--exclude")
  const hasScript = scripted.has(name) && !has("-e", "-f", "--regexp")
  const paths = operands.slice(hasScript ? 1 : 0).map((path) => path.replaceAll("\\", "/"))
  const printsEnvironment = /^[jy]q$/.test(name) && /^(env|\$ENV)$/.test(operands[0] ?? "")
  const input = printsEnvironment ? ENVIRONMENT : stdin
  const secrets = secretsIn(input + paths.map((path) => secretAt(path, shell)).join(""))
  const line = secrets && `${name} ${args.join(" ")}`.slice(0, 500)
  if (!secrets || hidesValues.some((pattern) => pattern.test(line))) return ""
  const pattern = (hasScript ? operands.slice(0, 1) : values("-e", "--regexp")).join("|").slice(0, 200)
  const isSearch = searchers.has(name) ? !has("-v") : /^g?sed$/.test(name) && has("-n") && /^\/.*\/ ?p$/.test(pattern)
  return isSearch && picksPlainValues(secrets, pattern) ? "" : secrets
}
