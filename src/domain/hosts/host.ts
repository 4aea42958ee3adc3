/** What a host adds to a wire format: whose prices apply, what bounds an answer, and what it charges for. */
import * as Check from "../options/validation.ts"
import { type Prices, pricesField } from "../price.ts"
import { type JsonObject, objectsOf } from "../wire/json.ts"
import { normalizeModel, stemsOf } from "../wire/modelName.ts"
import { addressMatcher } from "./address.ts"

export const hostNames = [
  "openai",
  "anthropic",
  "chatgpt",
  "azure",
  "bedrock",
  "vertex",
  "gemini",
  "openrouter",
  "vercel",
  "xai",
  "deepseek",
  "groq",
  "mistral",
  "perplexity",
  "together",
  "huggingface",
  "ollama"
] as const

export type HostName = (typeof hostNames)[number]

/** What you can say of a host. What is left out comes from the built-in description of its address, if there is one. */
export interface HostDescription {
  /** The built-in host that it is, or that it forwards to. */
  readonly like?: HostName | undefined
  /** Nothing on it costs money. Its tokens still count. */
  readonly free?: boolean | undefined
  /** Its own prices, which come before all others. */
  readonly prices?: Prices | undefined
  /** Request fields, input items and tool types that add nothing to a call's cost. */
  readonly harmless?: ReadonlyArray<string> | undefined
  /** A model's name does not fix its price, as with a deployment or a router. So the first call to each goes alone. */
  readonly pricesVary?: boolean | undefined
  /** Where a reply has the call's cost in dollars, such as `"usage.cost"`. */
  readonly costAt?: string | undefined
  /** The output limits of Chat Completions that it obeys. The guard writes the first into a request that has none. */
  readonly limitFields?: ReadonlyArray<"max_tokens" | "max_completion_tokens"> | undefined
  /** It can bill more output than a request's limit, so only the context window bounds an answer. */
  readonly exceedsOutputLimit?: boolean | undefined
  /** Whether a Chat Completions stream has usage that nobody asked for. The guard asks unless it is `"always"`. */
  readonly streamsUsage?: "always" | "sometimes" | undefined
  /** It stops generating a stream when the connection closes. Otherwise it is taken to go on, and to bill it all. */
  readonly stopsOnHangUp?: boolean | undefined
  /** The error statuses that it charges for. */
  readonly billedStatuses?: ReadonlyArray<number> | undefined
}

/** Descriptions by address: a host name, with a port or the start of a path if they matter. `*.` stands for subdomains. */
export type HostDescriptions = Readonly<Record<string, HostDescription>>

/** A description, with what only the built-in ones need. */
export interface Host extends HostDescription {
  /** The provider's id in the table of list prices. By default the table goes by the address. */
  readonly priceList?: string
  /** Its id at models.dev, if that is not a part of its host name. */
  readonly limitList?: string
  /** Its `gen_ai.provider.name` in OpenTelemetry's conventions. */
  readonly telemetryName?: string
  /** What the list price is multiplied by. */
  readonly markup?: (model: string, url: URL) => number
  /** Like `costAt`, for a cost that is not one number of dollars. */
  readonly costIn?: (reply: JsonObject) => number | undefined
  /** It takes no output limit. The guard reserves for the one that it would have written, and an answer can pass that. */
  readonly refusesOutputLimit?: boolean
  readonly freeModels?: RegExp
  /** Models that run tools by themselves. */
  readonly agentModels?: RegExp
  /** The paths of request fields that choose among providers, each of which has its own price. */
  readonly routedBy?: ReadonlyArray<string>
}

export const reportsCost = (host: Host): boolean => (host.costAt ?? host.costIn) !== undefined

/** Its owner chooses each model's name, so only a reply says what runs behind one. */
export const hasDeployments = (host: Host): boolean => host.pricesVary === true && !reportsCost(host)

/** A price that the user gave for this host is final. */
export const markupOf = ({ markup, prices = {} }: Host, model: string, url: URL): number =>
  !markup || stemsOf(normalizeModel(model)).some((name) => name in prices) ? 1 : markup(model, url)

/** xAI's limit covers neither reasoning nor function calls, and any other host can only pass a limit on to it. */
export const exceedsOutputLimit = (host: Host, model: string, request: JsonObject): boolean =>
  host.exceedsOutputLimit ??
  (/\bgrok/i.test(model) &&
    (!/non-reasoning|grok-[23](?!-mini)/i.test(model) || objectsOf(request["tools"]).length > 0))

/** Only its maker sells such a model, so a host's price follows the maker's. Open models cost what each host likes. */
const closedModel = /^(openai\/(?!gpt-oss)|anthropic\/|google\/gemini|x-?ai\/)/i

/** For `maker/model`, the name under which its maker's price is listed, if that price says anything of this host's. */
export const makersName = (host: Host, model: string): string | undefined =>
  closedModel.test(model) || reportsCost(host) ? /^[\w-]+\/([^/]+)$/.exec(model)?.[1] : undefined

const listOf = (expected: string, test: (item: unknown) => boolean) =>
  Check.option(expected, (list) => Array.isArray(list) && list.length > 0 && list.every(test))

const oneOf = (values: ReadonlyArray<unknown>) =>
  Check.option(`one of ${values.join(", ")}`, (value) => values.includes(value))

const problemInHost = Check.problemFinder({
  like: oneOf(hostNames),
  free: Check.flag,
  prices: pricesField,
  harmless: Check.names,
  pricesVary: Check.flag,
  costAt: Check.name,
  limitFields: listOf(
    "a list of max_tokens, max_completion_tokens or both",
    (field) => field === "max_tokens" || field === "max_completion_tokens"
  ),
  exceedsOutputLimit: Check.flag,
  streamsUsage: oneOf(["always", "sometimes"]),
  stopsOnHangUp: Check.flag,
  billedStatuses: listOf("a list of statuses from 400 to 599", (status) => Check.isCount(status, 400, 599))
})

/** The first mistake in a table of hosts. Its path starts with the address. */
export const problemInHosts = (hosts: unknown): Check.Problem | undefined => {
  if (!Check.isPlain(hosts)) return { path: [], message: "must be an object with a description for each address" }
  for (const [address, description] of Object.entries(hosts)) {
    if (!addressMatcher(address))
      return { path: [address], message: 'must be an address, such as "llm.example.com" or "localhost:8000/v1"' }
    const problem = problemInHost(description)
    if (problem) return { ...problem, path: [address, ...problem.path] }
  }
  return undefined
}
