/** Summarises a receipt for a table or a page. The caller must escape the text. */
import { formatUsd } from "../money.ts"
import type { Receipt } from "./receipt.ts"

const words = (...parts: ReadonlyArray<string | false | undefined>): string => parts.filter(Boolean).join(" ")

const quoted = (note: string | undefined) => note && JSON.stringify(note)

/** What happened, in one word. */
export const headlineOf = (receipt: Receipt): string => ("outcome" in receipt ? receipt.outcome : receipt.type)

const detailsOf = (receipt: Receipt): string => {
  switch (receipt.type) {
    case "decision": {
      const { outcome, check, tool, name, model, rule, reason, holdUsd, approvalId, shadow } = receipt
      const why = outcome === "block" ? reason : approvalId && outcome !== "ask" ? (reason ?? "approved") : rule
      return words(
        check && "check of",
        tool ?? name ?? model ?? "step",
        why && why !== "default" && `(${why})`,
        !!holdUsd && `holds ${formatUsd(holdUsd)}`,
        shadow && `(in shadow: ${shadow})`
      )
    }
    case "outcome":
      return words(
        formatUsd(receipt.costUsd),
        !receipt.confirmed && "unconfirmed",
        receipt.model,
        receipt.reason && `(${receipt.reason})`
      )
    case "lapse":
      return `${formatUsd(Math.abs(receipt.costUsd))} ${receipt.costUsd < 0 ? "taken back" : "charged"} for a silent process`
    case "approval":
      return words(receipt.tool, `(${receipt.approvalId})`, quoted(receipt.note))
    case "kill":
    case "revive":
      return words(quoted(receipt.note))
    case "budget": {
      const { change, usd, per, also, mode, spentUsd, spentBeforeUsd } = receipt
      const spent = spentUsd !== spentBeforeUsd && `(spent ${formatUsd(spentBeforeUsd)} → ${formatUsd(spentUsd)})`
      return words(
        `${change}:`,
        usd === undefined ? "no dollar limit" : formatUsd(usd),
        per !== "life" && `per ${per}`,
        also && `and ${also.join(" and ")}`,
        mode === "shadow" && "in shadow mode",
        spent
      )
    }
    case "removal":
      return `with the history of ${formatUsd(receipt.lifetimeUsd)}`
    case "access":
      return words(receipt.role, "key", receipt.keyId, quoted(receipt.name), `${receipt.change}d`)
    case "late":
      return `receipts from ${receipt.from} on were written without the key`
    case "gap":
      return `${receipt.count} receipts of stops were dropped in an outage`
    case "prune":
      return `receipts before ${receipt.before}`
    case "key":
      return receipt.vouched ? "changed" : "changed without the old key"
  }
}

export const describe = (receipt: Receipt): string => words(detailsOf(receipt), receipt.by && `by ${receipt.by}`)
