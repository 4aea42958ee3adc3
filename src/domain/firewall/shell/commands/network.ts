/** Programs that make HTTP requests, or send their input elsewhere. */
import { actionsOfRequest, isLocal } from "../../actions/request.ts"
import { judgeWrite } from "../fileEffects.ts"
import { DOWNLOAD, TOKEN } from "../placeholders.ts"
import { judgeSent } from "../secrets.ts"
import { optionsOf } from "./options.ts"
import type { Call, Program, Programs } from "./program.ts"

interface Sent {
  readonly method: string | undefined
  readonly urls: ReadonlyArray<string>
  /** The parts of the body. `@path` stands for a file, and `@-` for the input. */
  readonly data: ReadonlyArray<string>
}

/** A single token in a request is how a client signs in, so only a file of secrets counts as sent. */
const judgeRequest = ({ method, urls, data }: Sent, { stdin, shell }: Call): string => {
  const paths = data.flatMap((part) => /^(?:[\w.[\]-]*=?)[@<]([^;]+)/.exec(part)?.[1] ?? [])
  const body = [...data, ...paths.map((path) => (/^[-.]$/.test(path) ? stdin : (shell.read(path) ?? "")))].join("\n")
  for (const url of urls.filter((each) => !isLocal(each))) {
    shell.addWork(body.length)
    for (const action of actionsOfRequest({ method: method ?? (body ? "POST" : "GET"), url, body })) shell.judge(action)
    judgeSent((url + body).replaceAll(TOKEN, ""), paths, shell)
  }
  return DOWNLOAD
}

const flagsIn = (flags: string) => flags.split(" ")

/** Makes the handler of a client from the flags that give each part of a request. */
const client =
  (flags: Record<"method" | "data" | "upload" | "output" | "other", string>): Program =>
  (call) => {
    const { operands, values } = optionsOf(call.args, Object.values(flags).join(" "))
    for (const path of values(...flagsIn(flags.output))) judgeWrite(path, call.shell, "replace")
    const data = [...values(...flagsIn(flags.data)), ...values(...flagsIn(flags.upload)).map((path) => `@${path}`)]
    const method = values(...flagsIn(flags.method)).at(-1)
    return judgeRequest({ method, urls: [...operands, ...values("--url")], data }, call)
  }

/** `gh api` and its like, whose URL is a path on the program's own service. */
export const serviceApi: Program = (call) => {
  const fields = "-f -F -d --field --raw-field --body --data"
  const { operands, values } = optionsOf(
    call.args,
    `-X -m -H -q -u --method --header --jq --input --url --uri ${fields}`
  )
  const [path = ""] = [...values("-u", "--url", "--uri"), ...operands.slice(1)]
  const urls = [path.includes("://") ? path : `api.${call.name}.com/${path}`]
  const data = [...values(...flagsIn(fields)), ...values("--input").map((file) => `@${file}`)]
  return judgeRequest({ method: values("-X", "-m", "--method").at(-1), urls, data }, call)
}

const httpie: Program = (call) => {
  const { operands } = optionsOf(call.args, "-a -A -o --auth --auth-type --output --session --cert --cert-key --verify")
  const method = /^(get|head|post|put|patch|delete)$/i.test(operands[0] ?? "") ? operands[0] : undefined
  const [url = "", ...items] = operands.slice(method ? 1 : 0)
  const data = [...items.filter((item) => !/^[\w-]+:(?!=)/.test(item)), ...(call.stdin ? ["@-"] : [])]
  return judgeRequest({ method, urls: [url], data }, call)
}

const powerShell: Program = (call) => {
  const after = (flag: RegExp) => call.args.filter((_, index) => flag.test(call.args[index - 1] ?? ""))
  const data = [...after(/^-Body$/i), ...after(/^-InFile$/i).map((path) => `@${path.replaceAll("\\", "/")}`)]
  const urls = call.args.filter((arg) => /^https?:/i.test(arg))
  return judgeRequest({ method: after(/^-Method$/i)[0], urls, data }, call)
}

export const network: Programs = {
  curl: client({
    method: "-X --request",
    data: "-d -F --data --data-raw --data-binary --data-ascii --data-urlencode --json --form",
    upload: "-T --upload-file",
    output: "-o --output",
    other: `-A -b -c -D -e -E -H -K -m -u -w -x --cacert --cert --config --connect-timeout --cookie --header --key --max-time --netrc-file --oauth2-bearer --proxy --resolve --retry --url --user --user-agent --write-out`
  }),
  wget: client({
    method: "--method",
    data: "--post-data --body-data",
    upload: "--post-file --body-file",
    output: "-O --output-document",
    other: "-o -P -t -T -U --header --password --user"
  }),
  "http https xh xhs": httpie,
  "iwr irm invoke-webrequest invoke-restmethod": powerShell,
  "fetch aria2c lynx": () => DOWNLOAD,
  "nc ncat netcat socat telnet": ({ args, stdin, shell }) => {
    if (!args.some(isLocal)) judgeSent(stdin, [], shell)
    return DOWNLOAD
  },
  "mail mailx mutt sendmail msmtp pastebinit gist wgetpaste": ({ args, stdin, shell }) =>
    judgeSent(stdin + args.join(" "), args, shell),
  scp: ({ args, shell }) => {
    const { operands } = optionsOf(args, "-c -F -i -J -l -o -P -S")
    if (operands.at(-1)?.includes(":")) judgeSent("", operands.slice(0, -1), shell)
  }
}
