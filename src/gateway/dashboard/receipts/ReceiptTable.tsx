import type { ComponentChildren } from "preact"
import { describe, headlineOf } from "../../../domain/log/describe.ts"
import type { Receipt } from "../../../domain/log/receipt.ts"
import { formatTime } from "../format.ts"
import { linkTo } from "../route.ts"
import { Badge, Text } from "../ui/components.tsx"

export const ReceiptTable = ({
  receipts,
  current,
  markOf
}: {
  readonly receipts: ReadonlyArray<Receipt>
  readonly current?: number
  /** Says whether a receipt is verified. */
  readonly markOf?: (receipt: Receipt) => ComponentChildren
}) => (
  <table class="receipts rows">
    <thead>
      <tr>
        <th>Number</th>
        <th>Time</th>
        <th>Agent</th>
        <th>What</th>
        <th class="details">Details</th>
        {markOf && <th>Proof</th>}
      </tr>
    </thead>
    <tbody>
      {receipts.map((receipt) => (
        <tr key={receipt.index} aria-current={receipt.index === current}>
          <th scope="row">
            <a href={linkTo("receipt", { index: receipt.index })}>#{receipt.index}</a>
          </th>
          <td class="quiet">
            <time dateTime={receipt.at}>{formatTime(receipt.at)}</time>
          </td>
          <td class="name">
            <Text>{receipt.agent ?? ""}</Text>
          </td>
          <td>
            <Badge word={headlineOf(receipt)} />
          </td>
          <td class="details">
            <Text>{describe(receipt)}</Text>
          </td>
          {markOf && <td>{markOf(receipt)}</td>}
        </tr>
      ))}
    </tbody>
  </table>
)
