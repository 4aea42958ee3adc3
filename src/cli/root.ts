import { userInfo } from "node:os"
/** What every command shares: the store, and the choice between text and JSON. */
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { closest, distance } from "fastest-levenshtein"
import * as Fleet from "../adapters/Fleet.ts"
import { createShield, type ShieldOptions } from "../adapters/promise/shield.ts"
import { MAX_AGENT_PAGE } from "../domain/fleet/agentPage.ts"
import { UnknownAgent } from "../domain/fleet/errors.ts"
import { isTimeZone } from "../domain/fleet/options.ts"
import { quote, visible } from "../domain/util/text.ts"
import { suppliedKey } from "../layers/audit/keyFiles.ts"
import { checkStoreOptions, layerOf } from "../layers/sets.ts"
import { storeSettings } from "../layers/settings.ts"
import { locate } from "../layers/store/location.ts"
import { Operator } from "../services/Operator.ts"
import { Failure } from "./exit.ts"

/** A flag that may be left out. */
export const optional = <A>(flag: Flag.Flag<A>, metavar: string, description: string): Flag.Flag<A | undefined> =>
  flag.pipe(
    Flag.withMetavar(metavar),
    Flag.withDescription(description),
    Flag.optional,
    Flag.map(Option.getOrUndefined)
  )

export const toggle = (name: string, description: string): Flag.Flag<boolean> =>
  Flag.Boolean(name).pipe(Flag.withoutNegation, Flag.withDescription(description), Flag.withDefault(false))

export const agentArgument = Argument.String("agent").pipe(Argument.withDescription("An agent or a shared account"))

export const optionalAgent = agentArgument.pipe(Argument.optional, Argument.map(Option.getOrUndefined))

export const timeZoneFlag = Flag.filter(
  Flag.String("time-zone"),
  isTimeZone,
  () => "an IANA time zone such as Europe/Paris"
)

export const firewallFlags = {
  agent: optional(Flag.String("agent"), "NAME", "The agent that makes the calls. By default BREAKWATER_AGENT"),
  policy: optional(
    Flag.String("policy"),
    "FILE",
    "A policy file. By default BREAKWATER_POLICY, or the built-in rules alone"
  )
}

export const pricesFlag = optional(
  Flag.String("prices"),
  "FILE",
  "Your own prices, in YAML or JSON. By default BREAKWATER_PRICES"
)

/** Stricter than `Number`, which reads "" as zero. Commas are refused, as they could mark thousands or decimals. */
export const decimal = (text: string): Option.Option<number> =>
  /^[-+]?\$?(\d+\.?\d*|\.\d+)(e\d+)?$/i.test(text) ? Option.some(Number(text.replace("$", ""))) : Option.none()

/** An optional number. `expected` names the valid ones in the error for any other. */
export const numberFlag = (name: string, expected: string, isValid: (value: number) => boolean, description: string) =>
  optional(
    Flag.filterMap(
      Flag.String(name),
      (text) => Option.filter(decimal(text), isValid),
      () => expected
    ),
    "N",
    description
  )

const allowance = (name: string, max: number, description: string) =>
  numberFlag(name, `a number from 0 to ${max}`, (figure) => figure >= 0 && figure <= max, description)

export const allowanceFlags = {
  allowanceUsd: allowance(
    "allowance-usd",
    1000,
    "Let proxied calls with no bound on their cost through, and reserve this much more for each"
  ),
  allowanceTokens: Flag.map(
    allowance("allowance-tokens", 1e9, "The same, for a budget in tokens"),
    (tokens) => tokens && Math.ceil(tokens)
  )
}

export const pollingFlag = optional(
  Flag.map(Flag.String("polling"), (tools) => tools.split(",").map((tool) => tool.trim())),
  "TOOLS",
  "The tools that poll, with commas between them"
)

export const root = Command.make("breakwater").pipe(
  Command.withDescription("Budgets, a kill switch and a tool-call firewall for AI agents."),
  Command.withSharedFlags({
    store: optional(
      Flag.String("store"),
      "STORE",
      "A SQLite file, a postgres:// URL or a gateway's. By default BREAKWATER_STORE, or a file in your state folder"
    ),
    json: toggle("json", "Print JSON")
  })
)

export const storeLabel = Effect.map(root, ({ store }) => visible(locate(store).label))

/** `JSON.stringify` escapes only some terminal control characters, so `visible` escapes the rest. */
export const toJson = (value: unknown, indent = 0): string =>
  JSON.stringify(value, null, indent).split("\n").map(visible).join("\n")

export const print = (value: unknown, text: () => string) =>
  Effect.flatMap(root, ({ json }) => Console.log(json ? toJson(value, 2) : text()))

const nearest = (name: string, names: ReadonlyArray<string>): string | undefined => {
  const [wanted, lowered] = [name.toLowerCase(), names.map((each) => each.toLowerCase())]
  const best = closest(wanted, lowered)
  const isNear = distance(wanted, best) <= Math.max(wanted.length, best.length) / 2
  return names[isNear ? lowered.indexOf(best) : lowered.findIndex((each) => each.includes(wanted))]
}

const suggest = Effect.fnUntraced(function* ({ agent }: UnknownAgent) {
  const names = (yield* Fleet.agents({ limit: MAX_AGENT_PAGE })).agents.map((status) => status.agent)
  const near = names.length > 0 ? nearest(agent, names) : undefined
  const hint = near
    ? `Did you mean ${quote(near)}?`
    : names.length > 0
      ? "`breakwater status` lists them."
      : "It has none yet."
  return yield* new Failure({
    exit: "unknown",
    message: `There is no agent named ${quote(agent)} in ${yield* storeLabel}. ${hint}`
  })
})

const isUnknownAgent = (error: unknown): error is UnknownAgent => error instanceof UnknownAgent

/** Ignores the policy and prices, and tolerates a bad signing key, so that none of them can prevent a kill. */
const settingsFor = Effect.fnUntraced(function* (store: string | undefined) {
  checkStoreOptions({ store })
  const supplied = yield* Effect.catch(
    Effect.try(() => suppliedKey()),
    ({ cause }) => Effect.as(Console.error((cause as Error).message), undefined)
  )
  return storeSettings({ store, policy: {}, prices: {}, hosts: {} }, supplied ?? null)
})

const userName = Effect.orElseSucceed(
  Effect.try(() => userInfo().username),
  () => undefined
)

export const inStore = Effect.fnUntraced(function* <A, R>(command: Effect.Effect<A, unknown, R>) {
  return yield* command.pipe(
    Effect.catchIf(isUnknownAgent, suggest),
    Effect.provide(layerOf(yield* settingsFor((yield* root).store))),
    Effect.provideService(Operator, yield* userName)
  )
})

/** A shield on the command's store, for as long as the scope lasts. */
export const openShield = (options: ShieldOptions) =>
  Effect.acquireRelease(
    Effect.map(root, ({ store }) => createShield({ ...options, store })),
    (shield) => Effect.promise(shield.close)
  )
