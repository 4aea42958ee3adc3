import type { KeyObject } from "node:crypto"
import * as Predicate from "effect/Predicate"
import { type ApprovalOptions, approvalsField } from "../domain/approvals/options.ts"
import type { PolicyDocument } from "../domain/firewall/policy/format.ts"
import type { AlertNotice, KillNotice } from "../domain/fleet/notices.ts"
import type { HostDescriptions } from "../domain/hosts/host.ts"
import * as Check from "../domain/options/validation.ts"
import type { Prices } from "../domain/price.ts"
import type { Policy } from "../services/Policy.ts"
import type { Store } from "../services/Store.ts"
import { keyFolderOf, type KeySources, suppliedKey } from "./audit/keyFiles.ts"
import { fromEnvironment } from "./environment.ts"
import { type GivenHosts, givenHosts } from "./givenHosts.ts"
import { isWebhookSecret, SECRET_FORM } from "./notices/webhookSecret.ts"
import { makePolicy } from "./policy/policy.ts"
import { type GivenPrices, givenPrices } from "./pricing/givenPrices.ts"
import { inMemory, locate, type Location } from "./store/location.ts"

export interface MemoryOptions {
  /** What happens to a tool call that needs a person. By default it is blocked at once, until it has been approved. */
  readonly approvals?: ApprovalOptions | undefined
  /** Your own prices, which come before the list prices, or the path of a file of them. By default `BREAKWATER_PRICES`. */
  readonly prices?: string | Prices | undefined
  /** Describes hosts by their address, such as `{ localhost: { free: true } }`, or names a file of them. By default `BREAKWATER_HOSTS`. */
  readonly hosts?: string | HostDescriptions | undefined
  /** The path of a policy file, or what one would hold. By default `BREAKWATER_POLICY`, or the built-in rules alone. */
  readonly policy?: string | PolicyDocument | undefined
  /** Called once in the whole fleet for each threshold and window, in the process whose spend reached it. */
  readonly onAlert?: ((alert: AlertNotice) => unknown) | undefined
  /** Called when an agent that this process runs is killed by hand, or is found by it to be exhausted. */
  readonly onKill?: ((kill: KillNotice) => unknown) | undefined
}

export interface StoreOptions extends MemoryOptions {
  /** `"memory"`, a SQLite file, a `postgres://` URL or a gateway's. By default `BREAKWATER_STORE`, or a file in the user's state folder. */
  readonly store?: string | undefined
  /** The key for a gateway. By default `BREAKWATER_API_KEY`. */
  readonly apiKey?: string | undefined
  /** The certificate to trust for a gateway: a PEM file's path or text. By default `BREAKWATER_CA`, or Node's own list. */
  readonly ca?: string | undefined
  /** A URL that is posted each alert, kill and request for approval, as JSON. By default `BREAKWATER_WEBHOOK`. */
  readonly webhook?: string | undefined
  /** The `whsec_…` secret that signs each post. By default `BREAKWATER_WEBHOOK_SECRET`, or one that the store keeps. */
  readonly webhookSecret?: string | undefined
  /** The Ed25519 key that signs receipts: a PEM file's path or text. By default `BREAKWATER_SIGNING_KEY`, or one made at first use. */
  readonly signingKey?: string | undefined
  /** How long a process may be silent before its holds are charged. By default 30 seconds. */
  readonly lease?: Check.TimeSpan | undefined
  /** How long a step waits for a store that does not answer before it is blocked. By default 5 seconds. */
  readonly storeTimeout?: Check.TimeSpan | undefined
}

export interface Settings<Where extends Location = Location> extends Omit<
  StoreOptions,
  "policy" | "prices" | "hosts" | "webhook"
> {
  readonly prices: GivenPrices
  readonly hosts: GivenHosts
  readonly policy: Policy["Service"]
  /** A policy was given, and these are not just the built-in rules. */
  readonly hasOwnPolicy: boolean
  readonly location: Where
  readonly keys: KeySources
  readonly webhook: { readonly url: string; readonly fetch: typeof fetch } | undefined
  readonly leaseMillis: number
  readonly timeoutMillis: number
}

const DEFAULT_LEASE_MILLIS = 30_000
const DEFAULT_TIMEOUT_MILLIS = 5000
/** Holds in memory end with their process, so their lease never needs to run out. */
const ENDLESS_MILLIS = 2 ** 52

const webhook = Check.option(
  "an http:// or https:// URL with no password in it",
  (url) => Predicate.isString(url) && URL.canParse(url) && /^https?:\/\/[^/@]+(\/|$)/i.test(url)
)

const someText = Check.option("a text that is not empty", (text) => Predicate.isString(text) && text.trim() !== "")

const pathOrObject = Check.option("a path or an object", (given) =>
  Predicate.isString(given) ? given !== "" : Predicate.isObject(given)
)

export const memoryFields = {
  approvals: approvalsField,
  prices: pathOrObject,
  hosts: pathOrObject,
  policy: pathOrObject,
  onAlert: Check.callback,
  onKill: Check.callback
}

export const storeFields = {
  ...memoryFields,
  store: someText,
  webhook,
  webhookSecret: Check.option(SECRET_FORM, (given) => Predicate.isString(given) && isWebhookSecret(given)),
  apiKey: someText,
  ca: someText,
  signingKey: someText,
  lease: Check.timeSpanBetween("1 second", "1 day"),
  storeTimeout: Check.timeSpanBetween("100 millis", "1 hour")
}

export const memorySettings = (options: MemoryOptions): Settings => {
  const [prices, hosts] = [givenPrices(options.prices), givenHosts(options.hosts)]
  return {
    ...options,
    prices,
    hosts,
    policy: makePolicy(options.policy, prices.path, hosts.path),
    hasOwnPolicy: options.policy !== undefined,
    store: "memory",
    location: inMemory,
    keys: { folder: undefined, supplied: undefined },
    webhook: undefined,
    leaseMillis: ENDLESS_MILLIS,
    timeoutMillis: DEFAULT_TIMEOUT_MILLIS
  }
}

/** For a Store that was provided, in place of the default one. */
export const withStore = (settings: Settings, store: Store): Settings => {
  const location = { kind: "provided", label: store.label, store } as const
  const leaseMillis = Check.toMillis(settings.lease ?? DEFAULT_LEASE_MILLIS)
  return { ...settings, location, leaseMillis, keys: { ...settings.keys, folder: keyFolderOf(location) } }
}

export const storeSettings = (
  options: StoreOptions,
  key: KeyObject | null = suppliedKey(options.signingKey) ?? null
): Settings => {
  const location = locate(options.store)
  // A bad URL in the environment only fails each post, with a warning. It must not stop an agent or a kill.
  const url = options.webhook ?? fromEnvironment("BREAKWATER_WEBHOOK")
  const [prices, hosts] = [givenPrices(options.prices), givenHosts(options.hosts)]

  return {
    ...options,
    prices,
    hosts,
    policy: makePolicy(options.policy, location.kind === "sqlite" ? location.path : undefined, prices.path, hosts.path),
    hasOwnPolicy: (options.policy ?? fromEnvironment("BREAKWATER_POLICY")) !== undefined,
    location,
    keys: { folder: keyFolderOf(location), supplied: key ?? undefined },
    webhookSecret: options.webhookSecret ?? fromEnvironment("BREAKWATER_WEBHOOK_SECRET"),
    // `fetch` is captured now, since the program may later replace it with a guarded one.
    webhook: url === undefined ? undefined : { url, fetch },
    leaseMillis: location.kind === "memory" ? ENDLESS_MILLIS : Check.toMillis(options.lease ?? DEFAULT_LEASE_MILLIS),
    timeoutMillis: Check.toMillis(options.storeTimeout ?? DEFAULT_TIMEOUT_MILLIS)
  }
}
