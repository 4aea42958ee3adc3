import { stripVTControlCharacters, styleText } from "node:util"
import type { GuardEvent, Stop, Summary } from "breakwater/promise"

const usd = (amount: number) => `$${amount.toFixed(4)}`

export const heading = (text: string) => console.log(`\n${styleText("bold", text)}`)

/** Makes an `onEvent` that prints a line for each step. */
export const stepPrinter = () => {
  let spent = 0
  return (event: GuardEvent) => {
    if (event._tag === "LimitAlert") {
      return console.log(
        styleText(
          "yellow",
          `  alert        ${Math.round((100 * event.used) / event.max)}% of limits.${event.limit} is used`
        )
      )
    }
    if (!("stepId" in event) || event._tag === "StepStarted" || event._tag === "PolicyDecided") return
    const state = event._tag.slice("Step".length).toLowerCase()
    const charged = "chargedUsd" in event ? event.chargedUsd : 0
    const label = stripVTControlCharacters(event.tool ?? event.model ?? "")
    const line = `  ${state.padEnd(12)} ${label.padEnd(10)} ${usd(charged)}   total ${usd((spent += charged))}`
    console.log(state === "completed" ? line : styleText("red", line))
  }
}

export const printEnding = (stop: Stop | undefined, { spentUsd, unconfirmedUsd, tokens }: Summary) => {
  if (stop)
    console.log(`  ${styleText("bold", `${stop._tag}: ${stop.reason._tag}`)}\n  ${stop.message.replace(". ", ".\n  ")}`)
  else console.log("  The agent finished by itself, inside its limits.")
  const unconfirmed = unconfirmedUsd > 0 ? `, of which ${usd(unconfirmedUsd)} is an unconfirmed worst case` : ""
  console.log(styleText("dim", `  Charged ${tokens} tokens and ${usd(spentUsd)}${unconfirmed}.`))
}
