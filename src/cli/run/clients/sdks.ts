/** The variables by which model SDKs, litellm and CrewAI find a provider. */
import { statSync } from "node:fs"
import { join } from "node:path"
import { parseEnv } from "node:util"
import { usage } from "../../exit.ts"
import type { Routes } from "../routes.ts"
import type { Client, Variables } from "./client.ts"
import { readSettings, textAt } from "./settings.ts"

interface Provider {
  /** Each variable, with what it adds to the provider's URL. One that is unset follows the first that is set. */
  readonly variables: Readonly<Record<string, string>>
  /** The maker's own. Without one, the variables are changed only if they are set. */
  readonly url?: string
}

const providers: ReadonlyArray<Provider> = [
  { variables: { ANTHROPIC_BASE_URL: "", ANTHROPIC_API_BASE: "" }, url: "https://api.anthropic.com" },
  { variables: { OPENAI_BASE_URL: "", OPENAI_API_BASE: "" }, url: "https://api.openai.com/v1" },
  {
    variables: { GOOGLE_GEMINI_BASE_URL: "", GEMINI_API_BASE: "/v1beta" },
    url: "https://generativelanguage.googleapis.com"
  },
  { variables: { GROQ_BASE_URL: "", GROQ_API_BASE: "/openai/v1" }, url: "https://api.groq.com" },
  { variables: { OPENROUTER_API_BASE: "" }, url: "https://openrouter.ai/api/v1" },
  { variables: { MISTRAL_API_BASE: "" }, url: "https://api.mistral.ai/v1" },
  { variables: { DEEPSEEK_API_BASE: "" }, url: "https://api.deepseek.com/beta" },
  { variables: { XAI_API_BASE: "" }, url: "https://api.x.ai/v1" },
  { variables: { AZURE_OPENAI_ENDPOINT: "", AZURE_API_BASE: "" } }
]

const variablesOf = ({ variables, url }: Provider, env: Variables, routes: Routes): Array<[string, string]> => {
  const entries = Object.entries(variables)
  const [first, firstEnding = ""] = entries.find(([name]) => textAt(env, name)) ?? []
  const shared = first ? textAt(env, first)!.replace(new RegExp(`(${firstEnding}|/v1/messages)?/*$`), "") : url
  return entries.flatMap(([name, ending]) => {
    const own = textAt(env, name)
    const upstream = own ?? (url && shared + ending)
    return upstream ? [[name, routes.add(upstream, own ? name : (first ?? name))]] : []
  })
}

/** A company's HTTP proxy cannot reach this machine's loopback. */
const notThroughHttpProxy = (env: Variables): Variables => {
  if (!Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name) && env[name])) return {}
  const before = textAt(env, "no_proxy") ?? textAt(env, "NO_PROXY")
  const hosts = before === "*" ? before : [before ?? [], "127.0.0.1"].flat().join(",")
  return { no_proxy: hosts, NO_PROXY: hosts }
}

/** Every child gets these, so that a script which a coding agent starts spends from the same cap. */
export const sdkVariables = (env: Variables, routes: Routes): Record<string, string | undefined> => ({
  ...Object.fromEntries(providers.flatMap((provider) => variablesOf(provider, env, routes))),
  ...notThroughHttpProxy(env)
})

export const dotenvAt = (path: string): Variables =>
  statSync(path, { throwIfNoEntry: false })?.isFile() ? (readSettings(path, parseEnv) as Variables) : {}

/**
 * The run's variable would win over the file's, and a key meant for that host would go to the maker. The file is not
 * followed either, since the program may not read it, and it may have come with someone else's repository.
 */
export const refuseUrlsIn = (path: string, env: Variables): void => {
  const inFile = dotenvAt(path)
  for (const { variables, url } of providers) {
    const names = Object.keys(variables)
    const name = names.find((each) => textAt(inFile, each) && textAt(inFile, each)!.replace(/\/+$/, "") !== url)
    if (name && !names.some((each) => textAt(env, each)))
      throw usage(`${path} sets ${name}, which the proxy must know to forward there. Export it, and run this again.`)
  }
}

/** CrewAI takes these for its provider before any other, but many programs use them for something else. */
const ambiguous = ["BASE_URL", "API_BASE"]

export const anyProgram: Client = ({ args, env, cwd, routes }) => {
  refuseUrlsIn(join(cwd, ".env"), env)
  const variables = sdkVariables(env, routes)
  const notes: Array<string> = []
  for (const name of ambiguous) {
    const url = textAt(env, name)
    if (url === undefined) continue
    if (routes.pairs.some(([upstream]) => `${url}/`.startsWith(`${upstream}/`))) variables[name] = routes.add(url, name)
    else notes.push(`${name} is left as it is. If it names a model provider, as for CrewAI, add --upstream "$${name}".`)
  }
  return { args, env: variables, notes }
}
