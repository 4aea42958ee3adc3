/** Says why something was stopped, with the flags and commands that a user of `breakwater run` has. */
import * as Duration from "effect/Duration"
import type { BudgetExceeded, Reason } from "../../domain/reasons.ts"
import { inQuotes, shellWord } from "../../domain/util/text.ts"
import { adviceAsFlags } from "../../domain/wire/bounds/allowance.ts"
import { formatRounded } from "../../domain/worstCase.ts"
import { defaultStore } from "../../layers/environment.ts"
import type { Location } from "../../layers/store/location.ts"
import { plural } from "../output/format.ts"

export const AT_LIST_PRICES = "Under a subscription, the dollars are list prices and not a bill."

export const flags = { usd: "--usd", tokens: "--tokens", modelCalls: "--model-calls", steps: "--steps" }

export const formatDuration = (millis: number): string =>
  Duration.format(Duration.millis(millis < 1000 ? Math.ceil(millis) : Math.round(millis / 1000) * 1000))

export const formatLimit = (limit: keyof typeof flags | "duration", figure: number): string => {
  if (limit === "duration") return formatDuration(figure)
  if (limit === "usd") return formatRounded("usd", figure)
  return plural(figure, { tokens: "token", modelCalls: "model call", steps: "step" }[limit])
}

/** Earlier versions of a model, newest first: `gpt-6.2-astra` to `gpt-6-astra` for `gpt-6.3-astra`. */
const earlierVersions = (model: string): ReadonlyArray<string> => {
  const [, before, dot, minor, after] = /^(.*\d)([.-])(\d{1,2})((?:-[a-z].*)?)$/.exec(model) ?? []
  if (minor === undefined) return []
  const lower = Array.from({ length: Number(minor) }, (_, n) => `${before}${dot}${Number(minor) - 1 - n}${after}`)
  return [...lower, `${before}${after}`]
}

export class Wording {
  /** The agent takes another prompt after a stop, so raising the cap lets it go on. */
  staysOpen = false
  isSubscription = false
  private readonly name: string
  private readonly location: Location
  readonly hasPrice: (model: string) => boolean

  constructor(name: string, location: Location, hasPrice: (model: string) => boolean) {
    this.name = name
    this.location = location
    this.hasPrice = hasPrice
  }

  /** A command to paste into another terminal. */
  command(words: string): string {
    const { location } = this
    const isElsewhere = location.kind === "sqlite" && location.path !== defaultStore()
    const store = isElsewhere ? ` --store ${/^[\w./-]+$/.test(location.path) ? location.path : "FILE"}` : ""
    return `\`breakwater ${words}${store}\``
  }

  raise({ limit, max, account = this.name }: Pick<BudgetExceeded, "limit" | "max" | "account">): string {
    return this.command(`budget set ${shellWord(account)} ${flags[limit]} ${Math.ceil(max * 2) || 1}`)
  }

  price(model: string): string {
    const like = earlierVersions(model).find(this.hasPrice)
    const how = like ? `--like ${shellWord(like)}` : "--input N --output N"
    return `Run \`breakwater prices update\` for the latest list, or \`breakwater prices set ${shellWord(model)} ${how}\`.`
  }

  cap({ limit, max, spent, needed, account, cutAtTokens }: BudgetExceeded): string {
    const whose = account === undefined || account === this.name ? "This run" : inQuotes(account)
    const used = cutAtTokens === undefined ? spent : spent + needed
    const figures = `${whose} has used ${formatLimit(limit, used)} of its cap of ${formatLimit(limit, max)}`
    if (cutAtTokens !== undefined)
      return `${figures}, and an answer was cut at ${plural(cutAtTokens, "token")} to keep it.`
    const isUsedUp = spent >= max || needed === 0
    return isUsedUp ? `${figures}.` : `${figures}, and the next call could take ${formatLimit(limit, needed)}.`
  }

  explain(reason: Reason, { hasEnded = false } = {}): string {
    switch (reason._tag) {
      case "BudgetExceeded": {
        if (reason.unknownMaximum)
          return `An answer was cut at ${plural(reason.cutAtTokens!, "token")}, because the model's longest is not known. Give it with \`breakwater prices set MODEL --input N --output N --max-output N\`.`
        const isOthers = reason.account !== undefined && reason.account !== this.name
        const canGoOn = reason.account !== undefined && this.staysOpen && !hasEnded
        const remedy =
          isOthers || canGoOn
            ? `To go on, raise it with ${this.raise(reason)}.`
            : `If the work needs more, give a higher ${flags[reason.limit]}.`
        return [this.cap(reason), remedy, ...(this.isSubscription && !hasEnded ? [AT_LIST_PRICES] : [])].join(" ")
      }
      case "BudgetContended":
        return `Calls in flight hold all that is left of the cap. Try again once they have ended.`
      case "UnpricedModel":
        return `The model ${inQuotes(reason.model)} has no known price, so the cap cannot be kept. ${this.price(reason.model)}`
      case "UnboundedCost":
        return `This call's cost has no upper bound, so the cap cannot be kept. ${adviceAsFlags(reason.detail, "the run")}`
      case "DurationLimitExceeded":
        return `This run has used its ${formatDuration(reason.maxMillis)}. If the work needs longer, give a longer --duration.`
      case "StepLimitExceeded":
        return `This run has taken its ${plural(reason.max, "step")}. If the work needs more, give a higher --steps.`
      case "LoopDetected":
        return `The agent is going round in circles, with ${plural(reason.staleSteps ?? reason.loops, "step")} that brought nothing new. If that is intended, add --polling TOOL or --allow-loops.`
      case "CircuitOpen":
        return `The agent was going round in circles. It can go on in ${formatDuration(reason.retryAfterMillis)}.`
      case "Killed":
        return reason.agent === this.name
          ? `This run was killed${reason.note && `: ${inQuotes(reason.note)}`}.`
          : reason.message
      case "SessionEnded":
        return "This run has ended."
      default:
        return reason.message
    }
  }
}
