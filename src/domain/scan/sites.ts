/** Picks out the calls that make a model client, start a framework or reach a provider. */
import * as catalogue from "./catalogue.ts"
import type { Finding, Language } from "./finding.ts"
import type { OptionReader } from "./options.ts"
import { type Remedy, statusCheck, step } from "./remedies.ts"
import type { Call, Code } from "./values.ts"

export interface CallSite extends Call {
  readonly kind: Finding["kind"]
  readonly library: string
  /** The exported name, such as `new OpenAI`, even if the file imports it under an alias. */
  readonly name: string
  readonly remedy: Remedy
}

type Match = Omit<CallSite, keyof Call>

const compile = (rows: ReadonlyArray<catalogue.Row>) =>
  rows.map(([kind, packages, names, remedy = statusCheck]) => ({
    kind,
    remedy,
    defaultExport: /^[A-Z]\w+(?=\||$)/.exec(names)?.[0],
    pattern: new RegExp(`^(${packages})(?:(?:[./][\\w./-]*?)??[./](${names}))?$`)
  }))

const javascriptRows = compile(catalogue.javascript)
const pythonRows = compile(catalogue.python)

/** A word that a file must have, in an import or an address, to have any call site. Python can import `a.b` as `from a import b`. */
const clueOf = (rows: ReadonlyArray<catalogue.Row>) => {
  const packages = rows.map(([, names]) => names.replaceAll("\\.", "|"))
  const addresses = catalogue.hosts.map(([library]) => library)
  return new RegExp(`(?<![a-z])(?:${[...packages, ...addresses, "x\\.ai", "11434"].join("|")})`)
}

const [javascriptClue, pythonClue] = [clueOf(catalogue.javascript), clueOf(catalogue.python)]

/** Most files of a repository have nothing to do with models, and this finds that out without parsing them. */
export const mayHaveCallSites = (source: string, language: Language): boolean =>
  (language === "python" ? pythonClue : javascriptClue).test(source)

const httpFunction = /\b(fetch|post|request|Request|urlopen|stream|axios|got|ky|ofetch|(Async)?Client|ClientSession)$/
const addressOptions = ["url", "baseURL", "base_url", "prefixUrl", "hostname", "host"]

export const callSitesOf = (code: Code, option: OptionReader, language: Language): Array<CallSite> => {
  const { tokens, valueAt } = code
  const isPython = language === "python"

  const named = (callee: string): Match | undefined => {
    for (const { kind, remedy, defaultExport, pattern } of isPython ? pythonRows : javascriptRows) {
      const [, library, name = isPython ? undefined : defaultExport] = pattern.exec(callee) ?? []
      if (library && name) return { kind, library, name, remedy }
    }
    return undefined
  }

  const imported = ({ callee, start }: Call): Match | undefined => {
    const callees = callee.startsWith("?") ? code.wildcards.map((from) => `${from}.${callee.slice(1)}`) : [callee]
    const match = callees.map(named).find(Boolean)
    return match && tokens.text(start - 1) === "new" ? { ...match, name: `new ${match.name}` } : match
  }

  /** One boto3 function makes the client of every AWS service. */
  const bedrock = ({ callee, open }: Call): Match | undefined => {
    if (!/^(aio)?boto3\b.*\.client$/.test(callee)) return undefined
    const service = (option(open, "service_name") ?? valueAt(open + 1)).text ?? ""
    if (!/^bedrock(-agent)?-runtime$/.test(service)) return undefined
    return { kind: "client", library: "boto3", name: "boto3.client", remedy: statusCheck }
  }

  const request = ({ callee, open }: Call): Match | undefined => {
    const name = /^axios\.create$/.exec(callee)?.[0] ?? httpFunction.exec(callee || tokens.text(open - 1))?.[0]
    if (!name || (name === "Request" && !isPython)) return undefined
    const positional = tokens.items(open).slice(0, 2)
    for (const value of [
      ...positional.map((item) => valueAt(item)),
      ...addressOptions.map((key) => option(open, key))
    ]) {
      const host = /^(?:https?:\/\/)?([^/\s]*)/.exec(value?.text ?? "")?.[1] ?? ""
      const [library, , isMetered] = catalogue.hosts.find(([, pattern]) => pattern.test(host)) ?? []
      const viaFetch = { fix: 'await shield.fetch(url, { method: "POST", headers, body })' }
      if (library)
        return { kind: "client", library, name, remedy: isPython ? statusCheck : isMetered ? viaFetch : step }
    }
    return undefined
  }

  return [...code.calls.values()].flatMap((call) => {
    const match = imported(call) ?? bedrock(call) ?? request(call)
    return match ? [{ ...call, ...match }] : []
  })
}
