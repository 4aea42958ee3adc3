/** Programs that print secrets from the environment, a key or a secret store. `readers.ts` has those that print files. */
import { CREDENTIALS, ENVIRONMENT, TOKEN, UNKNOWN } from "../placeholders.ts"
import { isSecretVariable, secretAt, secretsIn } from "../secrets.ts"
import { valueOf } from "../variables.ts"
import { optionsOf } from "./options.ts"
import type { Call, Program, Programs } from "./program.ts"

/** Command lines that print a secret, though no verb and object say so. */
const commandLines: ReadonlyArray<readonly [placeholder: string, line: RegExp]> = [
  [CREDENTIALS, /^(kubectl|oc|k) .*\bget secrets?\b.* (-o|--output)[ =]?(yaml|json|go-template)(?!.*metadata)/],
  [CREDENTIALS, /^(kubectl|oc|k) .*\bconfig view.* --(raw|flatten)/],
  [CREDENTIALS, /^sops (-d|--decrypt|decrypt)\b(?!.* (-i|--in-place|--output)( |$))|^ansible-vault view /],
  [
    CREDENTIALS,
    /^(heroku config|railway variables|(doppler|infisical) secrets( download)?)( (?!.*--(only-names|set))-|$)/
  ],
  [
    CREDENTIALS,
    /^getent g?shadow|^wg (showconf|show .*(private-key|preshared-keys|dump))|^security dump-keychain.* -d/
  ],
  [CREDENTIALS, /^rclone config (show|dump)|^(terraform|tofu) state pull/],
  [ENVIRONMENT, /^ps [afjluwx]*e[afjluwx]*( |$)/],
  [TOKEN, /^security find-\w+-password .*-[wg]\b|^secret-tool (lookup|search)|^docker-credential-\S+ get/],
  [TOKEN, /^aws .*(--with-decryption|configure (get \S*(secret|token)|export-cred)|sts get-\w+-token)/],
  [TOKEN, /^(kubectl|k) .*\bcreate token |^oc whoami (.* )?-t\b|^gh auth status (.* )?-t\b/],
  [TOKEN, /^(npm|pnpm|yarn) (config )?get \S*(_auth|_password|AuthToken)/]
]

/** Returns the placeholder of the secret that a command line prints, if it is one of those above. */
export const secretPrintedByLine = (line: string): string | undefined =>
  commandLines.find(([, pattern]) => pattern.test(line))?.[0]

/** Whether the client of any service is asked for a token, by a subcommand or a flag that many of them share. */
export const asksForToken = (line: string, args: ReadonlyArray<string>): boolean =>
  /\bauth[ :]token$|\bsecrets versions access /.test(line) ||
  args.some((arg) => /^--(show-(token|secrets?|passwords?)|reveal)$/.test(arg))

/** `export`, `declare` and `typeset` list the variables when they are given no name. */
const declare: Program = ({ args, shell }) => {
  const { operands, has } = optionsOf(args)
  if (operands.length === 0) return args.every((arg) => /^-[gpx-]+$/.test(arg)) ? ENVIRONMENT : undefined
  return has("-p") ? secretsIn(operands.map((name) => valueOf(name, shell)).join("")) || undefined : undefined
}

const printenv: Program = ({ args }) => {
  const { operands } = optionsOf(args)
  return operands.length === 0 ? ENVIRONMENT : operands.some(isSecretVariable) ? TOKEN : UNKNOWN
}

/** OpenSSL's flags are whole words after one dash, so they cannot be parsed as bundles. */
const secretFromOpenssl = ({ args: [command = "", ...args], stdin, shell }: Call): string => {
  const has = (...flags: ReadonlyArray<string>) => flags.some((flag) => args.includes(flag))
  const path = has("-in") ? args[args.indexOf("-in") + 1] : undefined
  const input = path === undefined ? secretsIn(stdin) : secretAt(path, shell)
  if (/^(base64|asn1parse)$/.test(command) || (command === "enc" && has("-base64", "-a"))) return input
  if (!/^(rsa|dsa|ec|pkey|pkcs8|pkcs12)$/.test(command) || has("-pubin", "-nokeys", "-export", "-help")) return ""
  // These commands read a private key, whatever its file is called.
  return has("-text") || !has("-noout", "-pubout", "-RSAPublicKey_out") ? CREDENTIALS : ""
}

const openssl: Program = (call) => {
  const { args, shell } = call
  const secret = secretFromOpenssl(call)
  if (!secret || !args.includes("-out")) return secret || undefined
  const path = args[args.indexOf("-out") + 1] ?? ""
  if (/^(-|\/dev\/(stdout|tty))$/.test(path)) return secret
  shell.write(path, secret)
  return ""
}

export const secretOutputs: Programs = { "export declare typeset": declare, printenv, openssl }
