/** Reads `--proxy NAME` and `--proxy NAME=URL`, with each provider's key from its usual variable. */
import * as Effect from "effect/Effect"
import { inQuotes } from "../../domain/util/text.ts"
import type { Provider } from "../../gateway/proxy/providers.ts"
import { fromEnvironment } from "../../layers/environment.ts"
import { isLoopback } from "../../layers/store/location.ts"
import { usage } from "../exit.ts"

interface Maker {
  readonly url: string
  readonly urlVariable: string
  /** The variables that its SDK reads a key from, in order, each with the header that takes that key. */
  readonly keys: ReadonlyArray<readonly [variable: string, header: string]>
  /** By header, the variables that choose among its accounts. */
  readonly headers?: Readonly<Record<string, string>>
}

const makers = new Map<string, Maker>([
  [
    "openai",
    {
      url: "https://api.openai.com/v1",
      urlVariable: "OPENAI_BASE_URL",
      keys: [["OPENAI_API_KEY", "authorization"]],
      headers: { "openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID" }
    }
  ],
  [
    "anthropic",
    {
      url: "https://api.anthropic.com",
      urlVariable: "ANTHROPIC_BASE_URL",
      keys: [
        ["ANTHROPIC_API_KEY", "x-api-key"],
        ["ANTHROPIC_AUTH_TOKEN", "authorization"]
      ]
    }
  ],
  [
    "gemini",
    {
      url: "https://generativelanguage.googleapis.com",
      urlVariable: "GOOGLE_GEMINI_BASE_URL",
      keys: [
        ["GOOGLE_API_KEY", "x-goog-api-key"],
        ["GEMINI_API_KEY", "x-goog-api-key"]
      ]
    }
  ]
])

const providerOf = Effect.fnUntraced(function* (flag: string) {
  const [, given, givenUrl] = /^([a-z][\w-]{0,63})(?:=(.*))?$/i.exec(flag) ?? []
  const name = given?.toLowerCase() ?? ""
  const maker = makers.get(name)
  if (!given || (!maker && givenUrl === undefined))
    return yield* usage(`--proxy takes ${[...makers.keys()].join(", ")}, or NAME=URL for any other host.`)

  const url = URL.parse(givenUrl ?? fromEnvironment(maker!.urlVariable) ?? maker!.url)
  const source = givenUrl === undefined ? maker!.urlVariable : `The URL of ${inQuotes(name)}`
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    return yield* usage(`${source} must begin with https:// or http://, and have no user or password.`)

  const keys = maker?.keys ?? [[`${name.toUpperCase().replaceAll("-", "_")}_API_KEY`]]
  const [keyVariable, keyHeader] = keys.find(([variable]) => fromEnvironment(variable)) ?? keys[0]!
  const key = fromEnvironment(keyVariable)
  if (maker && key === undefined) return yield* usage(`--proxy ${name} needs the provider's key in ${keyVariable}.`)
  if (key?.startsWith("bw_"))
    return yield* usage(`${keyVariable} holds a Breakwater key, which is for agents. The gateway needs the provider's.`)
  if (key !== undefined && /[^!-~]/.test(key))
    return yield* usage(`${keyVariable} has a space or another character that no key has.`)
  if (key !== undefined && url.protocol === "http:" && !isLoopback(url.hostname))
    return yield* usage(`${source} must begin with https://, or ${keyVariable} would travel in the clear.`)

  const chosen = Object.entries(maker?.headers ?? {}).map(([header, variable]) => [header, fromEnvironment(variable)])
  const headers = Object.fromEntries(chosen.filter(([, value]) => value))
  // OpenAI's SDKs take a base URL to include the version, whatever it ends in.
  const hasVersion = /\/v\d\w*\/?$/.test(url.pathname) || (name === "openai" && givenUrl === undefined)
  return { name, url, keyVariable, key, keyHeader, headers, hasVersion } satisfies Provider
})

export const providersOf = Effect.fnUntraced(function* (flags: ReadonlyArray<string>) {
  const providers: Array<Provider> = yield* Effect.forEach(flags, providerOf)
  const twice = providers.find(({ name }, index) => providers.findIndex((each) => each.name === name) < index)
  return twice ? yield* usage(`--proxy names ${inQuotes(twice.name)} twice.`) : providers
})
