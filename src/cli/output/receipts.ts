import { styleText } from "node:util"
import { linesOf } from "../../domain/approvals/lines.ts"
import type { ApprovalRequest } from "../../domain/approvals/request.ts"
import { describe, headlineOf } from "../../domain/log/describe.ts"
import type { Receipt } from "../../domain/log/receipt.ts"
import { inQuotes, visible } from "../../domain/util/text.ts"
import { time } from "./format.ts"
import { fields, table } from "./table.ts"

const colourOf = (headline: string) =>
  /^(deny|block|kill|rejected|interrupted)$/.test(headline)
    ? "red"
    : /^(ask|expired|lapse|late|gap)$/.test(headline)
      ? "yellow"
      : "reset"

export const receiptsTable = (receipts: ReadonlyArray<Receipt>): string =>
  table<Receipt>(
    [
      { title: "#", cell: ({ index }) => String(Number(index)), align: "right" },
      { title: "TIME", cell: ({ at }) => visible(time(at)) },
      { title: "AGENT", cell: ({ agent = "" }) => visible(agent) },
      { title: "WHAT", cell: (receipt) => styleText(colourOf(headlineOf(receipt)), visible(headlineOf(receipt))) },
      { title: "", cell: (receipt) => visible(describe(receipt)) }
    ],
    receipts
  )

export const receiptInFull = (receipt: Receipt): string =>
  fields(Object.entries(receipt).map(([field, value]) => [visible(field), visible([value].flat().join(", "))]))

/** Formats an approval request. Each line of arguments starts with a bar, so it cannot imitate Breakwater's output. */
export const requestInFull = (
  { id, agent = "", accounts, runId, tool, args, cwd, rule, reason, expiresAt }: ApprovalRequest,
  isOpen = true
): string => {
  const bar = `  ${styleText("dim", "│")} `
  const argumentLines = linesOf(args).flatMap(([label, text]) =>
    text
      .split("\n")
      .map((line, index) => bar + (index === 0 ? `${styleText("dim", `${visible(label)}:`)} ` : "  ") + visible(line))
  )
  const pairs = [
    ["Why", visible(`${reason} (${rule})`)],
    ...(accounts ? [["For", accounts.map((name) => inQuotes(name)).join(", ")] as const] : []),
    ...(runId ? [["Run", visible(runId)] as const] : []),
    ...(cwd ? [["In", visible(cwd)] as const] : []),
    ...(isOpen ? [["Expires", time(expiresAt)] as const] : [])
  ] as const
  return [
    `${styleText("bold", id)}  ${inQuotes(agent)} asks to call ${inQuotes(tool)}`,
    ...argumentLines,
    fields(pairs)
  ].join("\n")
}
