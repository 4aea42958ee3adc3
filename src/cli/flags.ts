/** The flags and arguments that several commands have. */
import * as Argument from "effect/cli/Argument"
import * as Flag from "effect/cli/Flag"
import * as Option from "effect/Option"
import { isTimeZone } from "../domain/fleet/options.ts"

/** A flag that may be left out. */
export const optional = <A>(flag: Flag.Flag<A>, metavar: string, description: string): Flag.Flag<A | undefined> =>
  flag.pipe(
    Flag.withMetavar(metavar),
    Flag.withDescription(description),
    Flag.optional,
    Flag.map(Option.getOrUndefined)
  )

export const optionalArgument = <A>(argument: Argument.Argument<A>): Argument.Argument<A | undefined> =>
  argument.pipe(Argument.optional, Argument.map(Option.getOrUndefined))

export const optionalText = (name: string, description: string) =>
  optionalArgument(Argument.withDescription(Argument.String(name), description))

export const toggle = (name: string, description: string): Flag.Flag<boolean> =>
  Flag.Boolean(name).pipe(Flag.withoutNegation, Flag.withDescription(description), Flag.withDefault(false))

export const agentArgument = Argument.String("agent").pipe(Argument.withDescription("An agent or a shared account"))

export const optionalAgent = optionalArgument(agentArgument)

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
